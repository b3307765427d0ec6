"""The HTTP server of `evenhand serve`."""

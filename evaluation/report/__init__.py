"""Plots, and HTML reports that need no network and run no script."""

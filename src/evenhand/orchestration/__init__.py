"""Runners, caching and the run directory."""

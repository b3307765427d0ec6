"""Presets, the classifier and its inference graph."""

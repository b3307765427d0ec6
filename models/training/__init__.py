"""Initialization, training data and the training loop."""

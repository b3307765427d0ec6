"""Locating and converting pretrained checkpoints."""

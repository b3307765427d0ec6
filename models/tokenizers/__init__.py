"""Tokenizers as TensorFlow ops."""

"""Encoders from token ids to vectors."""

"""Errors, atomic files, hashing and progress bars."""

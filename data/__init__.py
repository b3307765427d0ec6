"""Schemas, labels, splitting, augmentation and the data that ships with the package."""

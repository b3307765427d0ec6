"""Batch prediction for `evenhand predict`."""

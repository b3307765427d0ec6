"""Metrics, calibration, error analysis and the gate's checks."""

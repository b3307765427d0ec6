"""Multi-label calibration, metrics and checks. An unknown label counts in none of them."""

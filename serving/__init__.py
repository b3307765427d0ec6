"""Export, prediction and the model registry."""

"""The counterfactual bias audit."""

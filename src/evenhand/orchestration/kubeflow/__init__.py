"""The Kubeflow runner. It needs the `kubeflow` extra."""

"""Text cleaning and windowing as TensorFlow ops."""

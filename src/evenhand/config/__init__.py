"""Options, and the pipeline configuration derived from them."""

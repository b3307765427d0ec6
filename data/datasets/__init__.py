"""One entry for each data set."""

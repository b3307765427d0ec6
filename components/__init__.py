"""One module for each pipeline component.

Importing a component only declares it. TensorFlow, scikit-learn and Matplotlib are imported when it
runs, so that `--help` and errors in the data don't wait for them.
"""

"""Transformations of IR, one to a file, and the pipeline that runs them."""

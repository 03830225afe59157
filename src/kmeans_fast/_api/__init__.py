"""The public functions and their results: one file for each, over one pipeline."""

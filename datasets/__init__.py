"""Read, align, preprocess, generate and bundle data."""

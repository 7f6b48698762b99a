"""Studies: data sets × methods × parameters × seeds, run, scored and stored."""

"""The bridge to R: its environments, its worker process and the values that cross."""

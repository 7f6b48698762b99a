"""Users' own Python and R functions, as methods."""

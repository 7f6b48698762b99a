"""The algorithms behind the ``py:`` methods."""

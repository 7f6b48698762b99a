"""One module per method, named after it in lower case, with its engines in ``METHODS``."""

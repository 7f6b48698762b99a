"""One module for each family of file formats. ``sources.py`` chooses among them."""

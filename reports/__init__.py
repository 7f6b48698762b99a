"""Turn stored results into pages, figures and CI summaries."""

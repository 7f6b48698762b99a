"""Figures as Vega-Lite specifications, which the page and the exported files both draw."""

"""scikit-learn's estimators as methods, and methods as estimators."""

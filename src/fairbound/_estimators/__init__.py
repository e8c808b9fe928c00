"""The scikit-learn classes, kept thin."""

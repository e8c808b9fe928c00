"""The report on a model with several classes, or on a regressor."""

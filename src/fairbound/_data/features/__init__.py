"""A model's feature columns: their types, their clean-up, and the checks for copies of the label or the groups."""

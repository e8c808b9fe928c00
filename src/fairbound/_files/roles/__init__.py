"""Column roles: the label, the groups, the weights and the other columns that flags name, and the features."""

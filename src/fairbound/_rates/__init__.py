"""Groups, cells, constraints, counts and exact intervals: fairness as arithmetic on counts."""

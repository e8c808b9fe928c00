"""One solver for the two-sided cost-sensitive objective, over row blocks. It never hears of fairness."""

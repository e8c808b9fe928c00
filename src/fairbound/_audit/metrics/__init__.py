"""What an audit measures: rates, gaps and ratios with their intervals, by stratum and at every threshold."""

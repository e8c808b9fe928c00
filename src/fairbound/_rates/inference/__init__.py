"""What counts say about the population: confidence limits, verdicts and sequential tests."""

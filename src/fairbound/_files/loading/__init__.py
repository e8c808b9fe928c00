"""Loading a file for a task: training, auditing or prediction."""

"""fairbound and its peers, side by side. Run ``python -m benchmarks`` on a quiet machine."""

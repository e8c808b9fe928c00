"""Judging fitted models: the frontier of their trade-off, and their report."""

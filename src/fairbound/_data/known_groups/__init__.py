"""Estimated groups, when some rows also have a known group."""

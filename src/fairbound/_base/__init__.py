"""Errors, progress and safe writing: what every layer may use. Nothing here imports NumPy."""

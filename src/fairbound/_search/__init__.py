"""Searching the multiplier: a convex problem steers, and the counted gap judges."""

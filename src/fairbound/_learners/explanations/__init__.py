"""Reasons for decisions: each feature's contribution to a score, and its direction."""

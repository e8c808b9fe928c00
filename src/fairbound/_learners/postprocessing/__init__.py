"""Learners that start from a finished score: an existing model's, or any other learner's."""

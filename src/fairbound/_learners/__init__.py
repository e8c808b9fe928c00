"""What turns features into scores: the encoder, the built-in learners, and adapters for outside estimators."""

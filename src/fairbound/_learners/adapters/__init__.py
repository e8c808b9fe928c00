"""Making a scikit-learn estimator a learner, by adjusting its scores or by refitting it with weights."""

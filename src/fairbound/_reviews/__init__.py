"""Reviews that look at people's other attributes: differences after controls, and matched pairs.

Both take their rows, their counts of who was left out, and their report sections from the audit. Each is imported on
its own, since one needs statsmodels and the other scikit-learn.
"""

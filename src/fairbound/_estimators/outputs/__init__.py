"""Several classes and regression: an ordinary model's output, corrected by a model of the groups.

The rule follows Xian and Zhao, "A Unified Post-Processing Framework for Group Fairness in Classification".
"""

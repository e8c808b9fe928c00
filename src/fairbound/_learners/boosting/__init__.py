"""`Boosted`: gradient-boosted trees that are trained towards the bound."""

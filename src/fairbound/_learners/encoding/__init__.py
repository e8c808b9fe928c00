"""From raw columns to numbers: scaling, one-hot categories, missing values and outliers."""

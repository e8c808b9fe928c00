"""LightGBM's and XGBoost's trees: their text formats, their validation and their scores."""

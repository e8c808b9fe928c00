"""What a model's rates will be on new data, and the margin that keeps them within the bound there."""

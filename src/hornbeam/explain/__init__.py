"""What a fitted model has learned: Shapley values, importance and effects."""

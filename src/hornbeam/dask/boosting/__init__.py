"""Gradient boosting, with each histogram summed over the workers."""

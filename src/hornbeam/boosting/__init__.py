"""Gradient boosting: its estimators, their settings and their training loop."""

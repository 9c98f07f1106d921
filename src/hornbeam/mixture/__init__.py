"""A sparse mixture of experts: its estimators and its training."""

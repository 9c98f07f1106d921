"""What every estimator shares: parameter checks, reading its input, and saving."""

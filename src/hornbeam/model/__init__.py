"""A fitted model: all that prediction needs, and nothing of training or of scikit-learn."""

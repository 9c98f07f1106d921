"""Linear models, as scikit-learn estimators."""

from hornbeam.linear.classifier import LogisticRegression
from hornbeam.linear.regressors import LinearRegression, Ridge

__all__ = ["LinearRegression", "LogisticRegression", "Ridge"]

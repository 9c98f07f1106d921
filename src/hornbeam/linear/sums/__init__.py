"""The one pass over the rows, which gives a loss, its gradient and its curvature."""

"""Each loss for one row: its value, then its gradient and hessian with respect to the raw score.

A loss with no curvature gives a hessian of 1, so that its tree is a least-squares fit to the
gradient. `parameter` is the quantile, or Huber's threshold.
"""

from hornbeam.runtime.elementary import exp, log
from hornbeam.runtime.jit import inlined

Terms = tuple[float, float, float]

SQUARED, PINBALL, HUBER, POISSON, GAMMA, LOGISTIC = range(6)


@inlined
def squared(target: float, score: float, parameter: float) -> Terms:
    """The derivatives are those of half the squared error, so the gradient is −residual."""
    error = score - target
    return error * error, error, 1.0


@inlined
def pinball(target: float, score: float, parameter: float) -> Terms:
    slope = -parameter if score < target else 1 - parameter if score > target else 0.0
    return slope * (score - target), slope, 1.0


@inlined
def huber(target: float, score: float, parameter: float) -> Terms:
    """The threshold moves every round, so the value reported is the absolute error."""
    error = score - target
    return abs(error), min(max(error, -parameter), parameter), 1.0


@inlined
def poisson(target: float, score: float, parameter: float) -> Terms:
    """Half the deviance, where the score is the log of the mean."""
    mean = exp(score)
    return target * (log(max(target, 1e-300)) - score - 1) + mean, mean - target, mean


@inlined
def gamma(target: float, score: float, parameter: float) -> Terms:
    """Half the deviance, where the score is the log of the mean."""
    ratio = target * exp(-score)
    return ratio - 1 - log(ratio), 1 - ratio, ratio


@inlined
def logistic(target: float, score: float, parameter: float) -> Terms:
    """Log loss for a target of 0 or 1, where the score is the log-odds."""
    odds = exp(-abs(score))  # of the less likely class, so that neither tail loses digits
    likely = 1 / (1 + odds)
    unlikely = odds * likely
    gradient = (1 - target) - unlikely if score > 0 else unlikely - target
    return max(score, 0.0) - target * score + log(1 + odds), gradient, likely * unlikely

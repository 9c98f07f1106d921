"""Plain batch gradient descent on standardised columns: θ ← θ − α·Xᵀ(h(X) − y)/n."""

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.errors import InputError
from hornbeam.linear.problem import Point, Problem, Solution

_MOST_HALVINGS = 400  # enough for any rate that a user may set
_NOISE = 1e-13  # in an objective, as a share of it


def _after(problem: Problem, point: Point, rates: Floats) -> Floats:
    """The penalties shrink the result, as their own gradients could need a far lower rate."""
    intercept, gradient = problem.size.n_dense, point.gradient - problem.l2 * point.coefs
    coefs = point.coefs - rates * (gradient - problem.means * gradient[intercept])
    if len(problem.l1):
        coefs = np.sign(coefs) * np.maximum(np.abs(coefs) - rates * problem.l1, 0)
    coefs /= 1 + rates * problem.l2
    coefs[intercept] -= problem.means[:, 0] @ (coefs - point.coefs)
    return coefs


def descend(problem: Problem, coefs: Floats) -> Solution:
    """The rate is halved, for good, whenever a step would raise the objective."""
    settings, point = problem.settings, problem.at(coefs)
    # The table stays as it is. Scaling the step comes to the same as scaling the columns.
    scales = 1 / (problem.weight * np.where(problem.spreads > 0, problem.spreads, np.inf))
    rate, objectives = settings.learning_rate or 0.0, []
    # Steps in a score are judged against the target's own spread.
    unit = 1.0 if problem.is_log_loss else np.sqrt(2 * point.objective / problem.weight)
    for _ in range(settings.max_iter):
        for _ in range(_MOST_HALVINGS):
            after = problem.at(_after(problem, point, rate * scales))
            if after.objective <= point.objective * (1 + _NOISE):
                break
            rate /= 2
        else:
            raise InputError(f"learning_rate={settings.learning_rate} is too high. Lower it.")
        move = np.abs((after.coefs - point.coefs) * np.sqrt(problem.spreads)).max()
        point = after
        objectives.append(point.objective)
        if move <= rate * settings.tol * unit:
            return problem.solution(point.coefs, objectives)
    complaint = (
        f"Gradient descent stopped at max_iter={settings.max_iter}, short of the optimum. "
        "Raise max_iter or learning_rate, or use solver='auto'."
    )
    return problem.solution(point.coefs, objectives, complaint)

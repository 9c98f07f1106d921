"""Epochs of minibatch descent, until the loss of the held-out rows stops falling."""

import math
from dataclasses import dataclass, field

import numpy as np

from hornbeam.errors import InputError
from hornbeam.estimator.progress import progress_bar
from hornbeam.mixture.backward import new_learner
from hornbeam.mixture.blending import blend
from hornbeam.mixture.objective import Goal, new_scratch, total_loss
from hornbeam.mixture.settings import Settings
from hornbeam.mixture.steps import Job, Pace, take_steps
from hornbeam.model.mixture.networks import Indices, Inputs, Networks, copied
from hornbeam.model.mixture.routing import (
    Routed,
    new_batch,
    new_routed,
    rows_at_once,
    score_rows,
)
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.team import Team

DECAY = 0.12  # the share of each weight that an epoch takes away, at the first rate
PULL, PULL_POWER = 6.0, 1.0
AVERAGED_EPOCHS, MOST_AVERAGED_STEPS = 2, 400
GATE_RATE = 0.3
PROGRESS, LEAST_PROGRESS = 4e-3, 2e-5
CUT_EVERY, CUT = 2, 0.5
_WORK_BETWEEN_PAUSES = 2e9  # multiplications; Python hears Ctrl-C in each pause


@dataclass
class Curves:
    """The mean loss in each epoch."""

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)


def work_per_row(experts: Networks, inputs: Inputs, top_k: int) -> float:
    """About the multiplications in one row's forward pass."""
    n_entries = inputs.starts[-1] / len(inputs.dense)
    return top_k * float(experts.starts[-1] + n_entries * (experts.places[2] - experts.places[1]))


class Descent:
    def __init__(
        self,
        networks: tuple[Networks, Networks],  # the gate and the experts, which are changed
        inputs: Inputs,
        goal: Goal,
        settings: Settings,
        team: Team,
    ) -> None:
        self.networks, self.inputs, self.goal = networks, inputs, goal
        self.settings, self.team = settings, team
        self.averages = copied(networks[0]), copied(networks[1])
        self.n_steps = 0
        n_rows = min(rows_at_once(settings.n_experts, settings.top_k), len(inputs.dense))
        self._batches = [new_batch(*networks, settings.top_k, n_rows) for _ in range(team.size)]
        self._row_work = work_per_row(networks[1], inputs, settings.top_k)

    def run(
        self, training: Indices, held_out: Indices, rng: np.random.Generator
    ) -> tuple[tuple[Networks, Networks], Curves]:
        """The gate and the experts as they were after the best epoch.

        With no rows held out, the training rows are judged.
        """
        settings, curves = self.settings, Curves()
        n_batches = math.ceil(len(training) / settings.batch_size)
        job = self._new_job(math.ceil(len(training) / n_batches))
        judged = held_out if len(held_out) else training
        first_loss = self._judge(judged[:4096]) or 1.0
        best, lowest, mark, n_stalled, slowdown = self.networks, math.inf, math.inf, 0, 1.0

        with progress_bar(settings.verbose, "Epochs", None) as advance:
            for _ in range(settings.max_epochs):
                unexplained = min(lowest / first_loss, 1.0)
                loss = self._run_epoch(job, rng.permutation(training), slowdown, unexplained)
                curves.training.append(loss)
                if len(held_out):
                    curves.held_out.append(loss := self._judge(held_out))
                if not math.isfinite(loss):
                    raise InputError(
                        f"Training diverged at learning_rate={settings.learning_rate:g}. Lower it."
                    )
                advance(f"loss {loss:.4g}")
                if loss < lowest or not len(held_out):
                    best, lowest = (copied(self.averages[0]), copied(self.averages[1])), loss
                if loss < mark:
                    mark, n_stalled = loss - max(PROGRESS * loss, LEAST_PROGRESS), 0
                elif (n_stalled := n_stalled + 1) == settings.patience:
                    break
                elif n_stalled % CUT_EVERY == 0:
                    slowdown *= CUT
        return best, curves

    def _new_job(self, batch_size: int) -> Job:
        (gate, experts), n_seats = self.networks, self.team.size
        batch = new_batch(gate, experts, self.settings.top_k + self.goal.has_rivals, batch_size)
        return Job(
            self.inputs,
            self.goal,
            new_learner(gate, batch.gate_units, n_seats),
            new_learner(experts, batch.expert_units, n_seats),
            batch,
            new_scratch(n_seats, int(experts.widths[-1]), len(experts.weights), batch_size),
        )

    def _run_epoch(self, job: Job, order: Indices, slowdown: float, unexplained: float) -> float:
        """One pass over the rows in `order`. The noisier the target, the harder the pull."""
        board, batch_size = self.team.board, len(job.batch.chosen)
        n_batches, rate = math.ceil(len(order) / batch_size), slowdown * self.settings.learning_rate
        pace = Pace(batch_size, rate, GATE_RATE * rate, slowdown * DECAY / n_batches)
        step_work = 3 * batch_size * self._row_work
        # Blending reads every weight, which a step does not if there are many sparse inputs.
        period = max(
            np.clip(n_batches // 16, 4, 16), 100 * self.networks[1].weights.size / step_work
        )
        between_pauses = max(int(_WORK_BETWEEN_PAUSES / step_work), 1)
        horizon, total = min(AVERAGED_EPOCHS * n_batches, MOST_AVERAGED_STEPS), 0.0
        for first, last in spans(n_batches, int(period)):
            for start, stop in spans(last - first, between_pauses):
                rows = order[(first + start) * batch_size : (first + stop) * batch_size]
                total += take_steps(board, job, rows, pace, self.n_steps)
                self.n_steps += stop - start
            pull = (
                PULL
                * unexplained**PULL_POWER
                * (last - first)
                / n_batches
                * bool(self.settings.hidden)
            )
            share = (last - first) / min(horizon, self.n_steps)
            for networks, averages in zip(self.networks, self.averages, strict=True):
                blend(board, networks.weights, averages.weights, min(pull, 1.0), min(share, 1.0))
        return total / self.goal.weights[order].sum()

    def _judge(self, rows: Indices) -> float:
        scores = self.route(self.averages, rows).scores
        return total_loss(self.goal, rows, scores) / self.goal.weights[rows].sum()

    def route(self, networks: tuple[Networks, Networks], rows: Indices) -> Routed:
        out = new_routed(len(rows), int(networks[1].widths[-1]), self.settings.top_k)

        def score(span: tuple[int, int], seat: int) -> None:
            some = rows[span[0] : span[1]]
            score_rows(*networks, self.inputs, some, self._batches[seat], out.part(*span))

        share = math.ceil(len(rows) / self.team.size)
        size = int(np.clip(share, 256, max(_WORK_BETWEEN_PAUSES / self._row_work, 256)))
        self.team.map(score, spans(len(rows), size))
        return out

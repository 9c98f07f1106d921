"""Epochs of minibatch descent, until the loss of the held-out rows stops falling."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hornbeam.errors import InputError
from hornbeam.mixture.backward import new_learner
from hornbeam.mixture.blending import blend
from hornbeam.mixture.objective import Goal, new_scratch, total_loss
from hornbeam.mixture.recipes import Recipe
from hornbeam.mixture.settings import STEPS_IN_A_SMALL_EPOCH, Settings
from hornbeam.mixture.steps import Job, Pace, take_steps
from hornbeam.model.mixture.networks import Indices, Inputs, Networks, copied
from hornbeam.model.mixture.routing import Routed, new_batch, new_routed, rows_at_once, score_rows
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team

Pair = tuple[Networks, Networks]  # the gate and the experts

AVERAGED_EPOCHS, MOST_AVERAGED_STEPS = 2, 400
PROGRESS = 4e-3  # an epoch stalls unless it takes this share off the loss,
LEAST_PROGRESS = 2e-5  # and at least this much
STALLS_FOR_A_HALVING = 2  # of the rate
RIVALS_BALANCE = 10  # their loss is in units of the noise, so it pulls much harder on the gate
_WORK_TO_BLEND_A_WEIGHT = 100  # multiplications that steps must do, for blends to be a small part
_WORK_BETWEEN_PAUSES = 2e9  # multiplications; Python hears Ctrl-C in each pause


@dataclass
class Outcome:
    networks: Pair  # after the best epoch
    loss: float = math.inf  # by which that was judged
    training_losses: list[float] = field(default_factory=list)  # the mean in each epoch
    held_out_losses: list[float] = field(default_factory=list)


def work_per_row(experts: Networks, inputs: Inputs, top_k: int) -> float:
    """About the multiplications in one row's forward pass."""
    n_entries = inputs.starts[-1] / len(inputs.dense)
    return top_k * float(experts.starts[-1] + n_entries * (experts.places[2] - experts.places[1]))


class Descent:
    def __init__(
        self,
        networks: Pair,  # which it changes
        inputs: Inputs,
        goal: Goal,
        settings: Settings,
        recipe: Recipe,
        team: Team,
    ) -> None:
        self.networks, self.inputs, self.goal = networks, inputs, goal
        self.settings, self.recipe, self.team = settings, recipe, team
        self.averages = copied(networks[0]), copied(networks[1])
        self.n_steps = 0
        n_rows = min(rows_at_once(settings.n_experts, settings.top_k), len(inputs.dense))
        self._batches = [new_batch(*networks, settings.top_k, n_rows) for _ in range(team.size)]
        self._row_work = work_per_row(networks[1], inputs, settings.top_k)

    def run(self, training: Indices, held_out: Indices, report: Callable[[str], None]) -> Outcome:
        """With no rows held out, each epoch is judged by its own loss, and the last is kept."""
        settings, outcome = self.settings, Outcome(self.averages)
        rng = np.random.default_rng(seed_for(settings.seed, "order of rows"))
        job = self._new_job(len(training))
        first_loss = self._judge(training[:: len(training) // 1000 + 1].copy()) or 1.0
        loss_to_beat, n_stalls, slowdown = math.inf, 0, 1.0
        for _ in range(settings.max_epochs):
            unexplained = min(outcome.loss / first_loss, 1.0)
            job = job._replace(goal=self._goal_at(unexplained * first_loss))
            loss = self._run_epoch(job, rng.permutation(training), slowdown, unexplained)
            outcome.training_losses.append(loss)
            if len(held_out):
                outcome.held_out_losses.append(loss := self._judge(held_out))
            if not math.isfinite(loss):
                raise InputError("Training diverged. Lower learning_rate.")
            report(f"loss {loss:.4g}")

            if not len(held_out):
                outcome.loss = loss
            elif loss < outcome.loss:
                outcome.networks = copied(self.averages[0]), copied(self.averages[1])
                outcome.loss = loss
            if loss < loss_to_beat:
                loss_to_beat, n_stalls = loss - max(PROGRESS * loss, LEAST_PROGRESS), 0
            elif (n_stalls := n_stalls + 1) == settings.patience:
                break
            elif n_stalls % STALLS_FOR_A_HALVING == 0:
                slowdown /= 2
        return outcome

    def _new_job(self, n_rows: int) -> Job:
        (gate, experts), n_seats, settings = self.networks, self.team.size, self.settings
        n_batches = math.ceil(n_rows / settings.batch_size)
        batch_size = math.ceil(n_rows / n_batches)  # so that the last is not short
        n_choices = max(settings.top_k, 2) if self.recipe.tolerance else settings.top_k
        batch = new_batch(gate, experts, n_choices, batch_size)
        return Job(
            self.inputs,
            self.goal,
            new_learner(gate, batch.gate_units, n_seats),
            new_learner(experts, batch.expert_units, n_seats),
            batch,
            new_scratch(n_seats, int(experts.widths[-1]), settings.n_experts, batch_size),
        )

    def _goal_at(self, loss: float) -> Goal:
        """Rivals grow keener as the errors shrink. For classes, a noise of 1 is the true one."""
        goal, tolerance = self.goal, self.recipe.tolerance
        if not tolerance:
            return goal
        noise = tolerance * max(2 * loss, LEAST_PROGRESS) if goal.is_regression else 1.0
        return goal._replace(noise=noise, load_balance=RIVALS_BALANCE * goal.load_balance)

    def _run_epoch(self, job: Job, order: Indices, slowdown: float, unexplained: float) -> float:
        """One pass over the rows in `order`. Return their mean loss.

        The more of the first loss is still `unexplained`, the more the experts are pulled together.
        """
        recipe, batch_size = self.recipe, len(job.batch.chosen)
        n_batches = math.ceil(len(order) / batch_size)
        rate = slowdown * (self.settings.learning_rate or recipe.rate)
        decay = slowdown * recipe.decay / max(n_batches, STEPS_IN_A_SMALL_EPOCH)
        pace = Pace(batch_size, rate, recipe.gate_speed * rate, 1 - decay)

        step_work = 3 * batch_size * self._row_work
        between_pauses = max(int(_WORK_BETWEEN_PAUSES / step_work), 1)
        # Blending reads every weight, which a step does not if there are many sparse inputs.
        worth_a_blend = int(_WORK_TO_BLEND_A_WEIGHT * self.networks[1].weights.size / step_work)
        between_blends = max(min(max(n_batches // 16, 4), 16), worth_a_blend)
        total = 0.0
        for first, last in spans(n_batches, between_blends):
            for start, stop in spans(last - first, between_pauses):
                rows = order[(first + start) * batch_size : (first + stop) * batch_size]
                total += take_steps(self.team.board, job, rows, pace, self.n_steps)
                self.n_steps += stop - start
            self._blend(last - first, n_batches, slowdown * unexplained)
        return total / self.goal.weights[order].sum()

    def _blend(self, n_steps: int, steps_in_an_epoch: int, strength: float) -> None:
        n_epochs = n_steps / max(steps_in_an_epoch, STEPS_IN_A_SMALL_EPOCH)
        pull = min(strength * self.recipe.pull * n_epochs, 1.0)
        horizon = min(AVERAGED_EPOCHS * steps_in_an_epoch, MOST_AVERAGED_STEPS, self.n_steps)
        share = min(n_steps / horizon, 1.0)
        for networks, averages in zip(self.networks, self.averages, strict=True):
            blend(self.team.board, networks.weights, averages.weights, pull, share)

    def _judge(self, rows: Indices) -> float:
        scores = self.route(self.averages, rows).scores
        return total_loss(self.goal, rows, scores) / self.goal.weights[rows].sum()

    def route(self, networks: Pair, rows: Indices) -> Routed:
        out = new_routed(len(rows), int(networks[1].widths[-1]), self.settings.top_k)

        def score(span: tuple[int, int], seat: int) -> None:
            some = rows[span[0] : span[1]]
            score_rows(*networks, self.inputs, some, self._batches[seat], out.part(*span))

        size = min(math.ceil(len(rows) / self.team.size), _WORK_BETWEEN_PAUSES // self._row_work)
        self.team.map(score, spans(len(rows), max(int(size), 256)))
        return out

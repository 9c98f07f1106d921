"""One plain booster, wherever its rows are: how many rounds it tries, and how many it keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hornbeam.boosting.rounds import Booster, gains_by_column
from hornbeam.boosting.settings import PLAIN_ROUNDS, BoostingSettings
from hornbeam.boosting.sprint import Stretch
from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.schema import Schema
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.evaluation import Floats
from hornbeam.model.member import Member
from hornbeam.tree.format import join
from hornbeam.validation.held_out import HeldOut

MIN_IMPROVEMENT = 1e-5  # as a share of the held-out loss, for a round to count as better


@dataclass(frozen=True)
class Fit:
    member: Member
    gains: Floats  # of the new trees, by the schema's columns
    training_losses: list[float]
    held_out_losses: list[float]  # empty if no rows were held out
    held_out: HeldOut | None = None
    choices: dict[str, Any] = field(default_factory=dict)


class PlainTraining(ABC):
    schema: Schema
    feature_map: FeatureMap
    settings: BoostingSettings
    can_hold_out: bool
    has_validation: bool  # the held-out rows are the user's, and never learned from
    earlier: Member | None = None  # to continue from

    @abstractmethod
    def _new_booster(self, holds_out: bool) -> tuple[Floats, Booster]:
        """The model's starting constant, and a booster that is yet to add a round."""

    def run(self) -> Fit:
        settings, holds_out = self.settings, self.can_hold_out
        patience = settings.patience if holds_out else None
        first = self.earlier.n_rounds if self.earlier else 0
        stop = settings.n_rounds or first + (settings.search_limit if patience else PLAIN_ROUNDS)
        baseline, added = self._boost(range(first, stop), holds_out, patience)
        held_out_losses = _losses(added)[:, 1].tolist() if holds_out else []
        if patience and settings.n_rounds is None and not self.has_validation:
            # The held-out rows have chosen the number of rounds. Now learn from them too.
            baseline, added = self._boost(range(first, first + len(held_out_losses)), False, None)

        trees = join([each.trees for each in (self.earlier, *added) if each])
        gains = gains_by_column(added, len(self.schema.fields) + self.feature_map.n_derived)
        return Fit(
            Member(self.schema, self.feature_map, baseline, trees),
            self.feature_map.share_out(gains),
            _losses(added)[:, 0].tolist(),
            held_out_losses,
        )

    def _boost(
        self, numbers: range, holds_out: bool, patience: int | None
    ) -> tuple[Floats, list[Stretch]]:
        """The baseline and the rounds. With `patience`, only those up to the best one."""
        baseline, booster = self._new_booster(holds_out)
        best_loss, n_best = booster.assess()[1], 1
        if not patience and not self.settings.verbose:  # nothing needs to see each round
            step = booster.longest_stretch
            return baseline, [
                booster.add_rounds(numbers[i : i + step]) for i in range(0, len(numbers), step)
            ]
        rounds: list[Stretch] = []
        title, total = ("Searching", None) if patience else ("Boosting", len(numbers))
        with progress_bar(self.settings.verbose, title, total) as show:
            for number in numbers:
                rounds.append(booster.add_rounds(range(number, number + 1)))
                training, held_out = rounds[-1].losses[0].tolist()
                show(f"loss {training:.5g}" + (f", held out {held_out:.5g}" if holds_out else ""))
                if held_out < best_loss - MIN_IMPROVEMENT * abs(best_loss):
                    best_loss, n_best = held_out, len(rounds)
                if patience and len(rounds) >= n_best + patience:
                    break
        return baseline, rounds[: max(n_best, self.settings.least_rounds)] if patience else rounds


def _losses(stretches: list[Stretch]) -> Floats:
    return np.concatenate([np.zeros((0, 2)), *(each.losses for each in stretches)])

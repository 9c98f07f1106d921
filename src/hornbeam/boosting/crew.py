"""Several boosters on one team of threads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.rounds import Booster, threads_per_tree
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.sprint import Stretch
from hornbeam.losses.evaluation import Floats
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset


@dataclass(frozen=True)
class Job:
    data: Dataset
    settings: BoostingSettings
    held_out: NDArray[np.bool_] = field(default_factory=lambda: NO_ROWS)


@dataclass(eq=False)
class Run:
    booster: Booster
    baseline: Floats
    first_held_out_loss: float
    n_rounds: int = 0
    stretches: list[Stretch] = field(default_factory=list)

    def extend_to(self, n_rounds: int) -> None:
        self.stretches.append(self.booster.add_rounds(range(self.n_rounds, n_rounds)))
        self.n_rounds = n_rounds

    def collect(self) -> list[Stretch]:
        """The rounds added since the last call."""
        stretches, self.stretches = self.stretches, []
        return stretches


class Crew:
    """A thread takes a whole booster, which needs no talk between threads.

    Only where a tree could use more threads than there are boosters do they take turns.
    """

    def __init__(self, goal: Goal, jobs: Sequence[Job], team: Team) -> None:
        most = max(threads_per_tree(each.data, each.settings, 1, team.size) for each in jobs)
        self._team, own = (Team(1), team) if most > len(jobs) else (team, None)
        self.runs = [self._start(goal, each, own or Team(1)) for each in jobs]
        self.longest_stretch = min(run.booster.longest_stretch for run in self.runs)

    @staticmethod
    def _start(goal: Goal, job: Job, team: Team) -> Run:
        objective = goal.objective(team.board, job.held_out)
        baseline, scores = goal.start(objective)
        booster = Booster(job.data, objective, scores, job.settings, team)
        return Run(booster, baseline, booster.assess()[1])

    def extend(self, lengths: dict[Run, int]) -> None:
        """Boost each of these runs until it has that many rounds."""

        def stretch(run: Run, seat: int) -> None:
            run.extend_to(min(lengths[run], run.n_rounds + self.longest_stretch))

        while short := [run for run, length in lengths.items() if run.n_rounds < length]:
            self._team.map(stretch, short)

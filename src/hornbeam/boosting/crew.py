"""Several boosters on one team of threads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.local import LocalBooster, threads_per_tree
from hornbeam.boosting.rounds import Booster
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
    def __init__(self, runs: list[Run], team: Team) -> None:
        self.runs, self._team = runs, team
        self.longest_stretch = min(run.booster.longest_stretch for run in runs)

    def extend(self, lengths: dict[Run, int]) -> None:
        """Boost each of these runs until it has that many rounds."""

        def stretch(run: Run, seat: int) -> None:
            run.extend_to(min(lengths[run], run.n_rounds + self.longest_stretch))

        while short := [run for run, length in lengths.items() if run.n_rounds < length]:
            self._team.map(stretch, short)


def local_crew(goal: Goal, jobs: Sequence[Job], team: Team) -> Crew:
    """A thread takes a whole booster, which needs no talk between threads.

    Only where a tree could use more threads than there are boosters do they take turns.
    """

    def start(job: Job, own: Team) -> Run:
        objective = goal.objective(own.board, job.held_out)
        baseline, scores = goal.start(objective)
        booster = LocalBooster(job.data, objective, scores, job.settings, own)
        return Run(booster, baseline, booster.assess()[1])

    if max(threads_per_tree(each.data, each.settings, 1, team.size) for each in jobs) > len(jobs):
        return Crew([start(each, team) for each in jobs], Team(1))
    return Crew([start(each, Team(1)) for each in jobs], team)

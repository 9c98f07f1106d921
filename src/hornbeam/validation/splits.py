"""Which rows to hold out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.random import uniforms

TIME_STEPS = 16  # a target statistic is brought up to date this many times
_GROUPS_TO_STRATIFY = 25  # fewer could not be shared evenly among the folds, class by class


def ranks_in_class(
    draws: NDArray[np.float64], classes: NDArray[np.intp] | None
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row's rank among the draws of its class, and the size of that class."""
    classes = np.zeros(len(draws), np.intp) if classes is None else classes
    counts, ranks = np.bincount(classes), np.empty(len(draws), np.intp)
    ranks[np.argsort(classes + draws / 2)] = np.arange(len(draws))
    return ranks - (np.cumsum(counts) - counts)[classes], counts[classes]


def _stratified_places(
    groups: NDArray[np.intp], classes: NDArray[np.intp], draws: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Spread from 0 to 1 the groups of each class, where a group counts for its rarest."""
    rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
    rarest = np.zeros(groups.max() + 1, np.intp)
    np.maximum.at(rarest, groups, rarity[classes])
    draws = draws[: len(rarest)]
    ranks, counts = ranks_in_class(draws, rarest)
    return ((ranks + draws) / counts)[groups]


def hold_out(
    n_rows: int, share: float, seed: int, classes: NDArray[np.intp] | None
) -> NDArray[np.bool_]:
    """Mark `share` of the rows, and of each class, at random. A class keeps a row to train on."""
    ranks, counts = ranks_in_class(uniforms(seed, "hold out", n_rows), classes)
    return ranks < np.minimum(np.round(share * counts), counts - 1)


def random_folds(n_rows: int, n_folds: int, seed: int) -> NDArray[np.intp]:
    return (uniforms(seed, "folds", n_rows) * n_folds).astype(np.intp)


@dataclass(frozen=True)
class Splitter:
    """Makes every split of one fit, so that none parts a group or looks into the future."""

    n_rows: int
    seed: int
    classes: NDArray[np.intp] | None = None
    groups: NDArray[np.intp] | None = None  # numbered from 0
    times: NDArray[np.intp] | None = None  # as ranks

    @property
    def is_ordered(self) -> bool:
        return self.times is not None

    @property
    def is_free(self) -> bool:
        return self.groups is None and self.times is None

    def hold_out(self, share: float) -> NDArray[np.bool_]:
        """About `share` of the rows: the latest, if they have times."""
        if self.is_free:
            return hold_out(self.n_rows, share, self.seed, self.classes)
        places = self._places("hold out")
        return (places >= min(1 - share, places.max())) & (places > places.min())

    def folds(self, n_folds: int, n_wanted: int) -> list[NDArray[np.bool_]]:
        """The held-out rows of the first few folds. Rows with times have one: the latest."""
        if self.is_ordered:
            return [self.hold_out(1 / n_folds)]
        numbers = (self._places("hold out") * n_folds).astype(np.intp)
        if self.groups is None and self.classes is not None:  # a class keeps a row to train on
            is_alone = np.bincount(self.classes)[self.classes] == 1
            numbers[is_alone & ~is_alone.all()] = -1
        folds = (numbers == number for number in range(n_folds))
        return [each for each in folds if 0 < each.sum() < self.n_rows][:n_wanted]

    def periods(self, n_periods: int, share: float) -> NDArray[np.intp]:
        """The latest `share` of the rows, cut into periods from 0 up. Earlier rows have -1."""
        is_late, places = self.hold_out(share), self._places("hold out")
        numbers = np.maximum((places - (1 - share)) / share * n_periods, 0).astype(np.intp)
        return np.where(is_late, numbers, -1)

    def parts(self, n_parts: int) -> NDArray[np.intp]:
        """For target statistics: each row's fold, or its step in time."""
        if self.is_free:
            return random_folds(self.n_rows, n_parts, self.seed)
        count = TIME_STEPS if self.is_ordered else n_parts
        return (self._places("folds") * count).astype(np.intp)

    def _places(self, purpose: str) -> NDArray[np.float64]:
        """Line the rows up from 0 to 1. Those that must stay together share a place."""
        draws = uniforms(self.seed, purpose, self.n_rows)
        if self.is_free:
            ranks, counts = ranks_in_class(draws, self.classes)
            return (ranks + draws) / counts
        keys: NDArray[Any] = draws if self.times is None else self.times
        if self.groups is not None and self.times is None:
            if self.classes is not None and self.groups.max() >= _GROUPS_TO_STRATIFY:
                return _stratified_places(self.groups, self.classes, draws)
            keys = draws[self.groups]
        elif self.groups is not None:  # a group is as late as its last row; draws settle ties
            latest = np.zeros(self.groups.max() + 1, np.intp)
            np.maximum.at(latest, self.groups, keys)
            keys = latest[self.groups] + draws[self.groups] / 2
        _, block, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return ((np.cumsum(sizes) - sizes / 2) / self.n_rows)[block]

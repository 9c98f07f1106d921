"""The tasks that grow one tree of a forest. Each depends only on the tree's number."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hornbeam.dask.forest.pools import Codebook, Codes, Piece, joined_codes
from hornbeam.dask.slabs import Floats
from hornbeam.forest.bagging import ForestSettings, bootstrap
from hornbeam.runtime.random import draw, uniform
from hornbeam.runtime.team import new_board
from hornbeam.tree.ranked.finishing import Grown
from hornbeam.tree.ranked.grower import RankedGrower
from hornbeam.tree.ranked.ranks import Ranks


class Drawn(NamedTuple):
    """What one partition gives to one tree."""

    codes: Codes
    targets: Floats
    in_bag: Floats
    judged_in_bag: Floats  # of the rows that the driver has; 0 for those that may judge the tree


@dataclass(frozen=True)
class Order:
    """For one tree."""

    settings: ForestSettings
    n_classes: int
    index: int
    is_pilot: bool
    is_judged: bool

    @property
    def bag_seed(self) -> int:
        return self.settings.bag_seed + self.index

    @property
    def is_bootstrapped(self) -> bool:
        return self.settings.n_draws > 0 and not self.is_pilot

    def weigh(self, piece: Piece, n_draws: int, seed: int) -> Floats:
        if self.is_bootstrapped:
            return bootstrap(piece.weights.cumsum(), len(piece.targets), n_draws, seed)
        return piece.weights_or_ones() * (piece.is_in_pilot if self.is_pilot else 1.0)

    def grow(self, ranks: Ranks, targets: Floats, in_bag: Floats) -> Grown:
        grower = RankedGrower(ranks, targets, self.n_classes, self.settings.tree, new_board(1))
        return grower.grow(in_bag[None], self.settings.seed + self.index, self.is_judged)


def grow_on_all(order: Order, pool: tuple[Piece, Ranks]) -> tuple[Grown, Floats]:
    """With the draws of one machine. Also gives the weights of the rows that the driver has."""
    whole, ranks = pool
    in_bag = order.weigh(whole, order.settings.n_draws, order.bag_seed)
    tree = order.grow(ranks, whole.targets, in_bag)
    judged = whole.judged[: len(whole.judged) * order.is_judged]
    return tree._replace(leaf_of_row=tree.leaf_of_row[:, judged].copy()), in_bag[None, judged]


def draw_rows(piece: Piece, n_draws: int, order: Order, share: float) -> Drawn:
    """Its part of a bootstrap; or, without one, a `share` of its rows."""
    in_bag = order.weigh(piece, n_draws, int(draw(order.bag_seed, np.array([piece.first_row]))[0]))
    is_drawn = in_bag > 0
    if not order.is_bootstrapped:
        is_drawn &= uniform(order.bag_seed, piece.first_row + np.arange(len(in_bag))) < share
    rows = np.flatnonzero(is_drawn)
    codes = [each[rows] for each in piece.codes]
    return Drawn(codes, piece.targets[rows], in_bag[rows], in_bag[piece.judged])


def grow_on_drawn(
    order: Order, codebook: Codebook, sample: Codes, *drawn: Drawn
) -> tuple[Grown, Floats]:
    """As `grow_on_all`. The driver's rows follow the drawn ones down the tree, with no weight."""
    codes, targets, in_bag, judged_in_bag = zip(*drawn, strict=True)
    idle = np.zeros(len(sample[0]) * order.is_judged)
    ranks = codebook.ranks(joined_codes([*codes, [each[: len(idle)] for each in sample]]))
    tree = order.grow(ranks, np.concatenate([*targets, idle]), np.concatenate([*in_bag, idle]))
    leaves = tree.leaf_of_row[:, ranks.n_rows - len(idle) :].copy()
    return tree._replace(leaf_of_row=leaves), np.concatenate(judged_in_bag)[None, : len(idle)]

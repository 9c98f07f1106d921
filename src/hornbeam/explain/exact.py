"""Shapley values of trees that are added up or averaged: shares rows among threads."""

from threading import Event
from weakref import WeakKeyDictionary

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.explain.quadrature import LANES, MAX_OUTPUTS, add_trees, new_stack
from hornbeam.explain.survey import Floats, Integers, Survey, survey_of
from hornbeam.model.member import Member
from hornbeam.model.pooling import Average
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.staffing import team_for
from hornbeam.tree.format import Trees
from hornbeam.tree.predictor import Predictor

_BLOCK_ROWS = 128  # that go through a tree together
_BLOCK_BYTES = 2**20
_SPAN_ROWS = 512
_SPAN_BYTES = 2**22
_CALL_STEPS = 30_000_000  # nodes × rows × outputs between looks for Ctrl-C: some 0.1 s

_surveys: WeakKeyDictionary[Predictor, Survey] = WeakKeyDictionary()


def _n_inner(member: Member) -> int:
    return len(member.schema.fields) + member.feature_map.n_derived


def _survey(member: Member) -> Survey:
    """Kept for as long as the member lives, as it costs as much as explaining a row."""
    if member.predictor not in _surveys:
        _surveys[member.predictor] = survey_of(member.trees, _n_inner(member), member.n_outputs)
    return _surveys[member.predictor]


def _divisor(member: Member) -> int:
    return member.trees.n_trees if isinstance(member, Average) else 1


def expected_scores(member: Member) -> Floats:
    return (member.baseline + _survey(member).expected) / _divisor(member)


def _runs(trees: Trees, outputs: range, n_rows: int) -> list[Integers]:
    """The trees that add to some outputs, in runs that each take a moment."""
    width = trees.values.shape[1]
    is_chosen = (trees.outputs < outputs.stop) & (trees.outputs + width > outputs.start)
    chosen = np.flatnonzero(is_chosen)
    steps = np.cumsum(np.diff(trees.starts)[chosen]) * n_rows * min(width, len(outputs))
    return np.split(chosen, np.flatnonzero(np.diff(steps // _CALL_STEPS)) + 1)


def _whole_vectors(n_rows: int, most: int) -> int:
    return max(min(n_rows, most) // LANES, 1) * LANES


def add_values(
    member: Member, matrix: Matrix, outputs: range, out: Floats, n_jobs: int | None
) -> None:
    """Add the values for some outputs to `out`, of shape (n_rows, n_columns, len(outputs))."""
    trees, survey, n_inner = member.trees, _survey(member), _n_inner(member)
    width = min(len(outputs), MAX_OUTPUTS)
    marks = np.full(n_inner, np.nan)
    for column, mark in member.feature_map.unknown_marks(member.schema).items():
        marks[column] = mark

    team = team_for(n_jobs, matrix.n_rows * len(trees.nodes) * (matrix.n_rows > LANES))
    largest_tree = int(np.diff(trees.starts).max(initial=1)) * min(trees.values.shape[1], width)
    most_rows = min(_SPAN_ROWS, _SPAN_BYTES // (8 * n_inner * width), _CALL_STEPS // largest_tree)
    span_rows = _whole_vectors(padded(-(-matrix.n_rows // team.size), LANES), most_rows)
    block_rows = _whole_vectors(span_rows, _BLOCK_ROWS)
    stacks = [new_stack(survey, n_inner, width, block_rows) for _ in range(team.size)]
    groups = [outputs[start:stop] for start, stop in spans(len(outputs), width)]
    runs = [_runs(trees, each, span_rows) for each in groups]
    is_over = Event()

    def explain_span(span: tuple[int, int], seat: int) -> None:
        n_rows = span[1] - span[0]
        cells = aligned_zeros((n_inner, padded(n_rows, LANES)), np.float64)
        cells[:, :n_rows] = member.feature_map.apply(matrix.take(np.arange(*span))).dense().T
        for group, its_runs in zip(groups, runs, strict=True):
            sums = aligned_zeros((n_inner, len(group), cells.shape[1]), np.float64)
            for run in its_runs:
                if is_over.is_set():
                    return
                add_trees(trees, survey, run, group.start, stacks[seat], cells, marks, sums)
            shares = member.feature_map.share_out(sums.T[:n_rows]).swapaxes(1, 2)
            first = group.start - outputs.start
            out[slice(*span), :, first : first + len(group)] += shares / _divisor(member)

    with team:
        try:
            team.map(explain_span, spans(matrix.n_rows, span_rows))
        finally:
            is_over.set()  # on Ctrl-C, so that the other threads leave their spans

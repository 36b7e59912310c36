"""What the search asks of a measure and of the neighbours. With no criteria, each of these compiles to nothing."""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.cpu.workspace import Frame, Workspace
from gpumine.algorithms.itemsets.measure import KEEP, UNMEASURED
from gpumine.algorithms.itemsets.measures.folds import Fold, begin, feed, finish, over_bitmap, over_list, score_of
from gpumine.algorithms.itemsets.query import Occurrences, Problem
from gpumine.algorithms.itemsets.root import Matrix
from gpumine.native.jit import helper


class Criteria(NamedTuple):
    fold: Fold
    neighbours: np.ndarray  # `stride` bytes for each item, with a bit for each; or nothing
    stride: int


def criteria_of(problem: Problem) -> Criteria | None:
    if problem.neighbours is None and not problem.measured:
        return None
    bits = np.empty((0, 0), np.uint8) if problem.neighbours is None else problem.neighbours
    return Criteria(Fold(problem.measure, problem.data.times, problem.ends), bits.ravel(), bits.shape[1])


@helper
def is_measured(criteria: Criteria | None) -> bool:
    if criteria is None:
        return False
    return criteria.fold.measure.measure != UNMEASURED


@helper
def may_skip(criteria: Criteria | None) -> bool:
    if criteria is None:
        return False
    return criteria.fold.measure.may_skip != 0


@helper
def score_bitmap(
    criteria: Criteria | None, work: Workspace, matrix: Matrix, left: np.ndarray, right: np.ndarray
) -> int:
    if criteria is None:
        return 0
    state = work.states[0]
    work.progress[0].effort += 16 * matrix.plan.shape[0].words
    return score_of(state, over_bitmap(criteria.fold, state, matrix.plan, matrix.rows, left, right))


@helper
def score_deliveries(
    criteria: Criteria | None, work: Workspace, rows: np.ndarray, frequent: int, deliveries: int
) -> None:
    """Put each frequent rank's score in its counter."""
    if criteria is None:
        return
    for at in range(frequent):
        begin(criteria.fold, work.states[work.frequent[at]])
    for at in range(deliveries):
        row = rows[work.delivered_columns[at]]
        feed(criteria.fold, work.states[work.delivered_ranks[at]], row, row, 1)
    for at in range(frequent):
        state = work.states[work.frequent[at]]
        work.counters[work.frequent[at]].ps = score_of(state, finish(criteria.fold, state))
    work.progress[0].effort += 12 * deliveries


@helper
def is_kept(criteria: Criteria | None, work: Workspace, matrix: Matrix, own: Occurrences) -> bool:
    """Whether an itemset that wasn't pruned passes itself."""
    if criteria is None:
        return True
    if own.listed:
        return over_list(criteria.fold, work.states[0], own.rows, own.support) == KEEP
    return over_bitmap(criteria.fold, work.states[0], matrix.plan, own.rows, own.bitmap, own.bitmap) == KEEP


@helper
def has_neighbours(criteria: Criteria | None) -> bool:
    if criteria is None:
        return False
    return criteria.stride > 0


@helper
def borders_all(
    criteria: Criteria | None, work: Workspace, items: np.ndarray, item: int, start: int, stop: int
) -> bool:
    """Whether an item is a neighbour of the entries `start:stop`, whose slots stand for `items`."""
    if criteria is None:
        return True
    for index in range(start, stop if criteria.stride else start):
        other = items[work.entries[index].slot]
        if not criteria.neighbours[item * criteria.stride + (other >> 3)] >> (other & 7) & 1:
            return False
    return True


@helper
def drop_strangers(criteria: Criteria | None, work: Workspace, items: np.ndarray, item: int, node: Frame) -> None:
    """Keep those of a node's candidates that are neighbours of its last item. They are so of the others already."""
    if criteria is None:
        return
    first_later, kept = node.first, node.begin
    for index in range(node.begin, node.end):
        near = borders_all(criteria, work, items, item, index, index + 1)
        work.entries[kept] = work.entries[index]
        kept += near
        node.first -= index < first_later and not near
    node.end = kept

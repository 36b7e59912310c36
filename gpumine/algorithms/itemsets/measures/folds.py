"""Running any measure over an itemset's occurrences. `kernels/itemsets/measures/folds.cuh` is the CUDA twin.

`_add` and `finish` name each measure, and nothing else in the search does.
"""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.measure import KEEP, LABILITY, PRUNE, RATIO, SPELLS, Ends, Measure, Piece, State
from gpumine.algorithms.itemsets.measures.gaps import Plan, periodic_bits
from gpumine.algorithms.itemsets.measures.regularity import (
    add_to_lability,
    add_to_largest_gap,
    add_to_ratio,
    judge_ratio,
)
from gpumine.algorithms.itemsets.measures.spells import add_to_spells, judge_spells
from gpumine.native.jit import helper
from gpumine.native.simd import (
    LANES,
    lane_of,
    leading_zeros,
    load,
    occupied,
    popcount,
    preceding,
    splat,
    trailing_zeros,
)


class Fold(NamedTuple):
    """A measure, the times of all the database's rows, and room for any spells that are wanted."""

    measure: Measure
    times: np.ndarray
    ends: Ends
    spells: np.ndarray = np.empty(0, np.int32)


@helper
def _add(fold: Fold, state: State, piece: Piece) -> None:
    kind = fold.measure.measure
    if kind == LABILITY:
        add_to_lability(fold.measure, state, piece)
    elif kind == RATIO:
        add_to_ratio(fold.measure, state, piece)
    elif kind == SPELLS:
        add_to_spells(fold.measure, state, piece, fold.spells)
    else:
        add_to_largest_gap(state, piece)


@helper
def finish(fold: Fold, state: State) -> int:
    """Take in the gap to the database's end, and give the verdict."""
    measure, last_row = fold.measure, len(fold.times) - 1
    if len(fold.ends.last_row) and state.support:
        last_row = fold.ends.last_row[state.row]
    gap = (fold.times[last_row] - state.time) * measure.scale
    if measure.measure == SPELLS:
        return judge_spells(measure, state, gap, last_row, fold.spells)
    _add(fold, state, Piece(gap, np.int64(0), np.int64(1), last_row))  # type: ignore[arg-type]
    state.strength = state.support
    if measure.measure == RATIO:
        return judge_ratio(measure, state)
    return PRUNE if state.failed else KEEP


@helper
def score_of(state: State, verdict: int) -> int:
    """Give what stands for ps in the search: like ps, it is at most support - 1, and anti-monotone."""
    return -1 if verdict == PRUNE else state.strength - 1


@helper
def begin(fold: Fold, state: State) -> None:
    state.time = fold.measure.since
    state.support = state.failed = state.value = state.strength = state.level = state.held = state.room = 0


@helper
def feed(fold: Fold, state: State, first_row: int, last_row: int, occurrences: int) -> None:
    """Take in one piece."""
    first, last, scale = fold.times[first_row], fold.times[last_row], fold.measure.scale
    if len(fold.ends.since) and not state.support:
        state.time = fold.ends.since[first_row]
    piece = Piece((first - state.time) * scale, (last - first) * scale, np.int64(occurrences), np.int64(first_row))  # type: ignore[arg-type]
    _add(fold, state, piece)
    state.time, state.row = last, last_row
    state.support += occurrences


@helper
def over_list(fold: Fold, state: State, rows: np.ndarray, count: int) -> int:
    begin(fold, state)
    for at in range(count):
        feed(fold, state, rows[at], rows[at], 1)
    return finish(fold, state)


@helper
def over_bitmap(fold: Fold, state: State, plan: Plan, rows: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    """Fold the AND of two bitmaps, whose columns stand for `rows`. A piece starts at each bit that isn't periodic."""
    begin(fold, state)
    shape, earlier = plan.shape[0], splat(0)
    first = last = count = 0
    for at in range(0, shape.words, LANES):
        now = load(left, at) & load(right, at)
        lanes = occupied(now)
        periodic = periodic_bits(plan, at, now, preceding(earlier, now)) if lanes and shape.breaks else now
        earlier = now
        while lanes:
            lane = trailing_zeros(lanes)
            lanes &= lanes - 1
            word, column = lane_of(now, lane), 64 * (at + lane)
            starts = word & ~lane_of(periodic, lane)
            if not count:
                first = column + trailing_zeros(word)
                starts &= word - 1
            while starts:
                start = trailing_zeros(starts)
                starts &= starts - 1
                ending = word & ((1 << start) - 1)
                last = column + 63 - leading_zeros(ending) if ending else last
                feed(fold, state, rows[first], rows[last], count + popcount(ending))
                first, count, word = column + start, 0, word ^ ending
            last, count = column + 63 - leading_zeros(word), count + popcount(word)
        if state.failed:
            return PRUNE
    if count:
        feed(fold, state, rows[first], rows[last], count)
    return finish(fold, state)

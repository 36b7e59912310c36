"""The measure of `recurring`. `kernels/itemsets/measures/folds.cuh` has the CUDA twin.

A spell goes on while its spill stays within the tolerance, as Fournier-Viger et al.'s local periodic intervals do.
With no tolerance that means while its gaps are periodic, as in Kiran et al.'s recurring patterns.
The value is the number of spells. Each is also written to `found`, if that has room, as three numbers: its first row,
its last row and its occurrences.
"""

import numpy as np

from gpumine.algorithms.itemsets.measure import KEEP, PRUNE, SKIP, Measure, Piece, State, eased
from gpumine.native.jit import helper


@helper
def add_to_spells(measure: Measure, state: State, piece: Piece, found: np.ndarray) -> None:
    if _bridges(measure, state, piece.gap):
        state.level = max(0, state.level + piece.gap - measure.period)
        state.duration += piece.gap
    else:
        _close(measure, state, state.row, found)
        state.first_row, state.level = piece.first_row, measure.tolerance
        state.held = state.duration = 0
    state.held += piece.occurrences
    state.duration += piece.length
    state.level = eased(measure, state.level, piece)


@helper
def judge_spells(measure: Measure, state: State, last_gap: int, last_row: int, found: np.ndarray) -> int:
    runs_on = measure.runs_on and _bridges(measure, state, last_gap)
    state.duration += last_gap if runs_on else 0
    _close(measure, state, last_row if runs_on else state.row, found)
    return KEEP if state.value >= measure.least else SKIP if state.room >= measure.least else PRUNE


@helper
def _bridges(measure: Measure, state: State, gap: int) -> bool:
    return state.held > 0 and gap - measure.period <= measure.tolerance - state.level


@helper
def _close(measure: Measure, state: State, last_row: int, found: np.ndarray) -> None:
    if state.held < measure.min_occurrences or state.duration < measure.min_duration:
        return
    if len(found):
        at = 3 * state.value
        found[at], found[at + 1], found[at + 2] = state.first_row, last_row, state.held
    state.value += 1
    state.strength += state.held
    if state.room < measure.least:  # a superset may split this spell into several
        by_count = state.held // measure.min_occurrences
        state.room += min(by_count, state.duration // measure.min_duration) if measure.min_duration else by_count

"""The measures of `frequent`, whose gaps run from the database's start to its end.

`kernels/itemsets/measures/folds.cuh` has the CUDA twins.
"""

from gpumine.algorithms.itemsets.measure import KEEP, PRUNE, SKIP, Measure, Piece, State, eased
from gpumine.native.jit import helper
from gpumine.native.simd import compare_fractions


@helper
def add_to_lability(measure: Measure, state: State, piece: Piece) -> None:
    """Fournier-Viger et al.'s stable periodic patterns. With no tolerance, Tanbeer et al.'s periodic-frequent ones."""
    level = max(0, state.level + piece.gap - measure.period)
    state.value = max(state.value, level)
    state.failed = state.value > measure.tolerance
    state.level = eased(measure, level, piece)


@helper
def add_to_ratio(measure: Measure, state: State, piece: Piece) -> None:
    """Kiran et al.'s partial periodic-frequent patterns. The value is the number of periodic gaps."""
    state.value += (piece.gap <= measure.period) + piece.occurrences - 1


@helper
def judge_ratio(measure: Measure, state: State) -> int:
    if state.value < measure.least:
        return PRUNE
    reached = compare_fractions(state.value, state.support + 1, measure.ratio_over, measure.ratio_under) >= 0
    return KEEP if reached else SKIP


@helper
def add_to_largest_gap(state: State, piece: Piece) -> None:
    """This is exact only if no gap within a piece is the largest."""
    state.value = max(state.value, piece.gap)

"""What a measure of regularity is: a fold over an itemset's occurrences, which ends in a verdict.

The occurrences come in *pieces*, within which no gap exceeds the period. Dense data has few pieces, so a measure
seldom sees single bits. The gap before a piece may be of any length.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpumine.native.jit import helper

UNMEASURED, LABILITY, RATIO, SPELLS, LARGEST_GAP = range(5)
PRUNE, SKIP, KEEP = range(3)  # no superset can pass; this itemset doesn't; it does


class Measure(NamedTuple):
    """A measure's parameters. Lengths of time are in ticks times `scale`, which makes them whole."""

    measure: int = UNMEASURED
    period: int = 0
    scale: int = 1
    most_gaps: int = 0  # whose periods add up within 64 bits
    since: int = 0  # the database's start, in plain ticks
    may_skip: int = 0  # whether it isn't anti-monotone itself
    tolerance: int = 0  # the most lability, or spill
    least: int = 0  # periodic gaps, or spells
    ratio_over: int = 0
    ratio_under: int = 1
    min_occurrences: int = 1
    min_duration: int = 0
    runs_on: int = 0  # whether a last spell may last until the database ends


class Ends(NamedTuple):
    """For several databases end to end: the start of each row's own, and its last row. For one, nothing."""

    since: np.ndarray = np.empty(0, np.int64)
    last_row: np.ndarray = np.empty(0, np.int64)


class Piece(NamedTuple):
    gap: int  # before it
    length: int
    occurrences: int
    first_row: int


class State(Protocol):
    """What a fold remembers of one itemset."""

    time: int  # of the latest occurrence, in plain ticks
    row: int
    support: int
    failed: int  # if so, the rest needn't be read
    value: int  # the measure so far
    strength: int  # the occurrences that count for the order of rows, which no superset may exceed
    level: int  # of lateness that has built up
    first_row: int  # of the open spell
    held: int
    duration: int
    room: int  # for spells of supersets


STATE = np.dtype([(name, np.int64) for name in State.__annotations__])


@helper
def eased(measure: Measure, level: int, piece: Piece) -> int:
    """Give the lateness that is left after a piece. Its gaps are all early or on time, so it can only fall."""
    gaps = piece.occurrences - 1
    return 0 if gaps > measure.most_gaps else max(0, level - (gaps * measure.period - piece.length))

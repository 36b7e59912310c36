"""A measure's lengths of time, made whole so that they add up exactly."""

import math
from fractions import Fraction

from gpumine.algorithms.itemsets.measure import Measure
from gpumine.data.clock import MOST_TICKS
from gpumine.data.database import Database
from gpumine.data.thresholds import Amount


def timed_measure(kind: int, database: Database, **given: Amount | None) -> tuple[Measure, list[str]]:
    """Give a measure with some fields in scaled ticks, one of them `period`, and say what each came to."""
    amounts = {field: amount for field, amount in given.items() if amount}
    exact = {field: amount.ticks(database.clock, database.span) for field, amount in amounts.items()}
    using = [amounts[field].resolved_gap(database.clock, length) for field, length in exact.items()]
    whole = int(database.stamps.ticks[-1]) - database.start + 1  # any longer length acts as this one does
    exact = {field: min(length, Fraction(whole)) for field, length in exact.items()}
    scale = math.lcm(*(length.denominator for length in exact.values()))
    if whole * scale > MOST_TICKS:
        finest = amounts[max(exact, key=lambda field: exact[field].denominator)]
        raise finest.refuse("that is too fine for timestamps of this span; give a whole number of their finest unit")
    scaled = {field: int(length * scale) for field, length in exact.items()}
    most_gaps = MOST_TICKS // max(scaled["period"], 1)
    return Measure(kind, scale=scale, most_gaps=most_gaps, since=database.start, **scaled), using

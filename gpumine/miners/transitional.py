"""Transitional patterns and their milestones (TP-Mine)."""

import math
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from gpumine import thresholds
from gpumine.database import Database
from gpumine.engine import answers, itemsets
from gpumine.engine.machine import Machine
from gpumine.engine.query import Problem, Query, Shift, Transactions
from gpumine.engine.root import rows_with
from gpumine.engine.rows import Rows
from gpumine.errors import InputError
from gpumine.miners.periodic import length_limit
from gpumine.miners.run import Run, RunKeywords
from gpumine.results.transitional import Milestones, sides
from gpumine.thresholds import Range, Threshold


def transitional(
    data: Any,
    *,
    min_support: Threshold,
    min_change: Threshold,
    range: Range = "10%:90%",
    either_side: bool = False,
    max_length: int | None = None,
    top: int | None = None,
    **options: Unpack[RunKeywords],
) -> Milestones | int:
    """Find the itemsets whose support rose or fell by `min_change`, and the moment that it did.

    >>> sales = [(day, ["tea"] if day >= 5 else []) for day in range(1, 9)]
    >>> found = transitional(sales, min_support="20%", min_change="75%")
    >>> [(row["items"], row["direction"], row["time"], row["ratio"]) for row in found]
    [(['tea'], 'up', 5, 0.8)]
    """
    support, change = thresholds.percentage(min_support, "min_support"), thresholds.percentage(min_change, "min_change")
    if not change.value:
        raise change.refuse("it must be above 0%")
    if change.value.denominator >= 2**62:
        raise change.refuse("give at most 16 decimals")
    low, high = (thresholds.percentage(end, "range") for end in thresholds.ends(range, "range"))
    thresholds.check_order(low, high, low.value > high.value)
    longest, best = length_limit(max_length), None if top is None else thresholds.whole(top, "top")
    with Run(Milestones, options) as run:
        database = run.database(data)
        size, ticks = len(database), database.stamps.ticks
        if not database.span:
            raise InputError("every transaction has the same timestamp, so there is no before and after; check --time")
        first, last = max(1, math.ceil(low.value * size)), min(size - 1, math.floor(high.value * size))
        ratio = 1 - change.value
        least = _rounded_up(support.value, size)
        shift = Shift(_rows_upto(ticks), least, first, last, ratio.numerator, ratio.denominator, int(bool(either_side)))
        fewest = least[max(0, min(first, size - last))] if either_side else least[size]
        find = itemsets.finder(
            Problem(database.transactions, shift=shift), Query(max(0, int(fewest) - 1), max_length=longest), run.machine
        )
        named = [
            f"min_support {support}",
            f"min_change {change}",
            f"range {low}:{high} = transactions {first:,} to {last:,}",
        ]
        named += ["either_side"] * bool(either_side) + [
            f"{k} {v}" for k, v in (("max_length", max_length), ("top", top)) if v
        ]
        run.say("using", ", ".join(named))

        def advice() -> str:
            if not ((shift.upto >= first) & (shift.upto <= last)).any():
                return "no timestamp lies in that part of the data; widen --range"
            return "lower --min-change or --min-support, or widen --range"

        strength = partial(_strength, size)
        if run.counting:
            rows = answers.count(find, best)
            return run.total(min(rows, best or rows), advice)
        answer: answers.Answer
        if best is None:
            answer = answers.Listing(find, run.machine.threads, run.limit, strength)
        else:
            answer = answers.Sorted(answers.Best(best, strength).of(find(lambda: True), run.limit), strength)
        if not either_side:
            run.say("note", partial(_displaced, database, shift, answer))
        return run.deliver(Milestones(database, answer, run.machine.threads), advice)


def _rows_upto(ticks: np.ndarray) -> np.ndarray:
    ends = np.flatnonzero(np.append(ticks[1:] != ticks[:-1], True)).astype(np.int32) + 1
    return ends if len(ends) == len(ticks) else np.repeat(ends, np.diff(ends, prepend=0))


def _rounded_up(share: Fraction, size: int) -> np.ndarray:
    """Give the share of each number from 0 to `size`."""
    numbers = np.arange(size + 1, dtype=np.int64 if share.denominator < 2**31 else object)
    return (-(-numbers * share.numerator // share.denominator)).astype(np.int32)


def _strength(size: int, rows: Rows) -> np.ndarray:
    """Rank by the size of the ratio, exactly: floats decide only where they tell fractions apart."""
    before, after = sides(rows, size)
    lower, higher = np.minimum(before, after), np.maximum(before, after)
    _, first, rank = np.unique(-(lower / higher), return_index=True, return_inverse=True)
    # Fractions that share a float are so close that their cross products can't differ by 2**64.
    if higher.max() < 2**53 and np.array_equal(lower * higher[first][rank], lower[first][rank] * higher):
        return rank
    exact = np.array([-Fraction(a, b) for a, b in zip(lower.tolist(), higher.tolist(), strict=True)])
    return np.unique(exact, return_inverse=True)[1]


def _displaced(database: Database, shift: Shift, answer: answers.Answer) -> str:
    """Point to `either_side` if it would move a milestone of a frequent item or of a strong pattern."""
    data, size, shown = database.transactions, len(database), answer.strongest(10)
    longer = {tuple(part.tolist()) for part in np.split(shown.items, shown.offsets[1:-1]) if len(part) > 1}
    trials = [(data, database.items)]
    for codes in sorted(longer):  # each as the only item of a database
        offsets = np.searchsorted(rows_with(data, codes), np.arange(size + 1))
        alone = Transactions(data.times, offsets, np.zeros(offsets[-1], np.int32), 1)
        trials.append((alone, [" + ".join(database.items[code] for code in codes)]))
    for transactions, names in trials:
        query = Query(max(0, int(shift.least[size]) - 1), max_length=1)
        find = itemsets.finder(Problem(transactions, shift=shift._replace(either_side=1)), query, Machine("cpu"))
        rows = answers.Best(2**31, partial(_strength, size)).of(find(lambda: True))
        short = (rows.score < shift.least[rows.mark]) | (rows.support - rows.score < shift.least[size - rows.mark])
        if short.any():
            row = int(short.argmax())
            when = database.clock.label(database.stamps.local[rows.mark[row] - 1])
            return (
                f"min_support has moved or hidden a milestone: --either-side dates {names[rows.items[row]]} at {when}"
            )
    return ""

"""Transitional patterns and their milestones (TP-Mine)."""

import math
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from gpumine import thresholds
from gpumine.database import Database
from gpumine.engine import answers, itemsets
from gpumine.engine.census import rows_with
from gpumine.engine.machine import Machine
from gpumine.engine.query import Need, Problem, Query, Shift, Transactions
from gpumine.engine.rows import Rows
from gpumine.errors import InputError
from gpumine.miners.run import Run, RunKeywords
from gpumine.results.transitional import Milestones, sides
from gpumine.thresholds import Range, Threshold
from gpumine.wording import settings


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
    longest, best = thresholds.length(max_length), thresholds.optional_whole(top, "top")
    with Run(Milestones, options) as run:
        database = run.database(data)
        shift = _shift(database, support.value, change.value, low.value, high.value, either_side)
        size, first, last = len(database), shift.first, shift.last
        fewest = shift.least[max(0, min(first, size - last)) if either_side else size]
        query = Query(max(0, int(fewest) - 1), max_length=longest)
        find = itemsets.finder(Problem(database.transactions, shift=shift), query, run.machine)
        within = f"{low}:{high} = transactions {first:,} to {last:,}"
        using = settings(min_support=support, min_change=change, range=within, either_side=bool(either_side))
        run.say("using", ", ".join(using + settings(max_length=max_length, top=top)))

        def named(answer: answers.Answer) -> Milestones:
            if not either_side:
                run.say("note", partial(_displaced, database, shift, answer))
            return Milestones(database, answer, run.machine.threads)

        return run.search(find, named, partial(_advice, shift), partial(_strength, size), best)


def _shift(
    database: Database, support: Fraction, change: Fraction, low: Fraction, high: Fraction, either_side: bool
) -> Shift:
    if not database.span:
        raise InputError("every transaction has the same timestamp, so there is no before and after; check --time")
    size, ticks, ratio = len(database), database.stamps.ticks, 1 - change
    ends = np.flatnonzero(np.append(ticks[1:] != ticks[:-1], True)).astype(np.int32) + 1
    return Shift(
        upto=ends if len(ends) == size else np.repeat(ends, np.diff(ends, prepend=0)),
        least=Need(support).of(np.arange(size + 1)).astype(np.int32),
        first=max(1, math.ceil(low * size)),
        last=min(size - 1, math.floor(high * size)),
        numerator=ratio.numerator,
        denominator=ratio.denominator,
        either_side=int(bool(either_side)),
    )


def _advice(shift: Shift) -> str:
    if not ((shift.upto >= shift.first) & (shift.upto <= shift.last)).any():
        return "no timestamp lies in that part of the data; widen --range"
    return "lower --min-change or --min-support, or widen --range"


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
            name, when = names[rows.items[row]], database.stamps.label(rows.mark[row] - 1)
            return f"min_support has moved or hidden a milestone: --either-side dates {name} at {when}"
    return ""

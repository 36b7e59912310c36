"""Itemsets whose frequency changed: by a likelihood test, or as TP-Mine's transitional patterns."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from typing import Annotated, Literal, Unpack

import numpy as np

from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.measures import changes
from gpumine.algorithms.itemsets.measures.years import NO_YEARS, Years, years_of
from gpumine.algorithms.itemsets.query import ChangeQuery, Problem, Query
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Part, TooMany
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.significance import least_statistic
from gpumine.algorithms.transactions import UNLIMITED, MinSupport
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.thresholds import Range, Threshold
from gpumine.errors import InputError, OptionError
from gpumine.keywords import Option
from gpumine.messages import settings
from gpumine.miners.common.advice import falling
from gpumine.miners.common.entry import miner
from gpumine.miners.common.run import Run, RunKeywords
from gpumine.results.transitional import Milestones, TestedChanges, sides
from gpumine.runtime.scheduler import in_order

_LIKELIHOOD_LENGTH = 3  # by default, since an itemset need only be frequent in a tenth of the data
_TESTED_AT_ONCE = 2048
_SCREENED_LENGTHS = 4
_LADDERS: dict[str, list[object]] = {"min_support": [f"{p}%" for p in falling(100, 1)], "max_length": [1, 2, 3, 4]}


@miner(Milestones)
def transitional(
    data: object,
    *,
    min_support: Annotated[
        Threshold, Option("P%", "The least support on the higher side of a change; with tp-mine, on both.")
    ],
    min_change: Annotated[Threshold, Option("P%", "The least change, as a share of the higher support.")],
    range: Annotated[Range, Option("A%:B%", "Where in the data a milestone may lie (10%:90%).")] = "10%:90%",
    method: Annotated[
        Literal["likelihood", "tp-mine"],
        Option("NAME", "likelihood (the default) tests each change; tp-mine gives the paper's exact answer."),
    ] = "likelihood",
    max_length: Annotated[int | None, Option("N", "Keep patterns of at most N items.")] = None,
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")] = None,
    **options: Unpack[RunKeywords],
) -> Milestones | TestedChanges | int:
    """Find the itemsets whose support rose or fell by `min_change`, and the moment that it did.

    By default a change has to stand out from the itemset's own ups and downs. `tp-mine` gives the
    paper's exact answer, with no such test.

    >>> sales = [(day, ["tea"] if day > 50 else []) for day in range(1, 101)]
    >>> found = transitional(sales, min_support="20%", min_change="75%")
    >>> [(row["items"], row["direction"], row["time"], row["ratio"]) for row in found]
    [(['tea'], 'up', 51, 1.0)]
    """
    support, least_change = (
        thresholds.percentage(min_support, "min_support"),
        thresholds.percentage(min_change, "min_change"),
    )
    if not least_change.exact():
        raise least_change.refuse("it must be above 0%")
    if method not in ("likelihood", "tp-mine"):
        raise OptionError(f"--method {method}: expected likelihood or tp-mine")
    low, high = (thresholds.percentage(end, "range") for end in thresholds.ends(range, "range"))
    thresholds.check_order(low, high, low.value > high.value)
    longest = thresholds.length(max_length, default=_LIKELIHOOD_LENGTH if method == "likelihood" else UNLIMITED)
    best = thresholds.optional_whole(top, "top")
    with Run(Milestones, options) as run:
        database = run.database(data)
        change = _change_query(database, support.value, least_change.value, low.value, high.value)
        within = f"{low}:{high} = transactions {change.earliest:,} to {change.latest:,}"
        using = settings(method=method, min_support=support, min_change=least_change, range=within)
        run.say("using", ", ".join(using + settings(max_length=None if longest == UNLIMITED else longest, top=top)))
        asked = {"min_support": min_support, "min_change": min_change, "range": range, "method": method, "top": top}
        run.may_retry(transitional, database, asked | {"max_length": max_length}, lambda: _LADDERS)
        if method == "likelihood":
            found = _tested_changes(run, database, change, longest, best)
            return run.deliver(found, partial(_advice, change, "no change stands out from the ups and downs; "))
        query = Query(max(0, int(change.min_support[-1]) - 1), max_length=longest)
        return run.search(
            itemsets.finder(Problem(database.transactions, change=change), query, run.machine),
            lambda answer: Milestones(database, answer, run.machine.threads),
            partial(_advice, change, ""),
            partial(_strength, len(database)),
            best,
        )


def _change_query(
    database: Database, support: Fraction, least_change: Fraction, low: Fraction, high: Fraction
) -> ChangeQuery:
    if not database.span:
        raise InputError("every transaction has the same timestamp, so there is no before and after; check --time")
    size, ticks, ratio = len(database), database.stamps.ticks, 1 - least_change
    ends = np.flatnonzero(np.append(ticks[1:] != ticks[:-1], True)).astype(np.int32) + 1
    return ChangeQuery(
        rows_through=ends if len(ends) == size else np.repeat(ends, np.diff(ends, prepend=0)),
        min_support=MinSupport(support).of(np.arange(size + 1)).astype(np.int32),
        earliest=max(1, math.ceil(low * size)),
        latest=min(size - 1, math.floor(high * size)),
        numerator=ratio.numerator,
        denominator=ratio.denominator,
    )


def _tested_changes(run: Run, database: Database, change: ChangeQuery, longest: int, top: int | None) -> TestedChanges:
    """Search for the itemsets that may have changed, and test each."""
    data, size, (absent, observed_of) = database.transactions, len(database), _absences(database)
    missing_rows = np.bincount(absent[:, 0], absent[:, 2] - absent[:, 1])
    unobserved = min(int(np.sort(missing_rows)[::-1][:longest].sum()), size)
    shortest_side = max(1, min(change.earliest, size - change.latest) - unobserved)
    support = supports(data)
    count = int((support >= max(1, change.min_support[shortest_side])).sum())
    lengths = range(min(longest, count, _SCREENED_LENGTHS) + 1)
    statistics = np.array(
        [least_statistic(changes.trials(count, min(max(length, 1), count // 2 or 1))) for length in lengths], np.int64
    )
    # G is greatest if all the occurrences lie on the shortest side, and rarer itemsets can't reach it even so.
    fewest = max(int(change.min_support[shortest_side]), _fewest_occurrences(statistics[0], shortest_side, size))
    problem = Problem(data, change=change._replace(statistics=statistics, unobserved=unobserved))
    chunks = itemsets.finder(problem, Query(max(0, fewest - 1), max_length=longest), run.machine)(lambda: True)

    rows = np.arange(1, size + 1)
    cuts = (change.rows_through == rows) & (rows >= change.earliest) & (rows <= change.latest)
    factors = np.array([changes.trials(count, length) for length in range(min(longest, count) + 1)])
    evidence = cache(lambda: changes.evidence_of(data, support >= fewest, cuts, absent, observed_of, _years(database)))

    def batches(parts: Iterator[Part]) -> Iterator[Rows]:
        for candidates in (part() for part in parts):
            evidence()  # before the threads want it
            for start in range(0, candidates.count, _TESTED_AT_ONCE):
                yield order.take(candidates, np.arange(start, min(start + _TESTED_AT_ONCE, candidates.count)))

    def passing(candidates: Rows) -> tuple[Rows, np.ndarray]:
        found = changes.likeliest_changes(evidence(), candidates, factors, change.numerator / change.denominator)
        kept = np.flatnonzero(found["p_value"] < 1)
        kept = kept[_meets_thresholds(found[kept], change)]
        return order.take(candidates, kept), found[kept]

    results, total = [], 0
    for result in in_order(passing, batches(part for chunk in chunks for part in chunk.parts()), run.machine.threads):
        results.append(result)
        if not run.counting and min(total := total + len(result[1]), top or UNLIMITED) > run.limit:
            raise TooMany
    measures = np.concatenate([np.empty(0, changes.CHANGE), *(measures for _, measures in results)])
    return TestedChanges(database, order.concatenate([rows for rows, _ in results]), measures, top)


def _years(database: Database) -> Years:
    if not database.clock.dated:
        return NO_YEARS
    local = np.maximum.accumulate(database.stamps.local)  # the clocks may go back
    return years_of(database.clock.months(local))


def _absences(database: Database) -> tuple[np.ndarray, np.ndarray]:
    """Give the gaps in the items' series, which are numbered from 1, and each item's series or 0."""
    if database.missing is None:
        return np.empty((0, 3), np.int64), np.zeros(len(database.names), np.int64)
    series_of, gaps = database.missing.series_of, database.missing.gaps.astype(np.int64)
    gaps = gaps[np.isin(gaps[:, 0], series_of)]
    gappy, gaps[:, 0] = np.unique(gaps[:, 0], return_inverse=True)
    gaps[:, 0] += 1
    return gaps, np.where(np.isin(series_of, gappy), np.searchsorted(gappy, series_of) + 1, 0)


def _fewest_occurrences(statistic: float, side: int, size: int) -> int:
    def likelihood(held: int, rows: int) -> float:
        return sum(count * math.log(count / rows) for count in (held, rows - held) if count)

    return next((c for c in range(1, side + 1) if 2 * (likelihood(c, side) - likelihood(c, size)) >= statistic), side)


def _meets_thresholds(found: np.ndarray, change: ChangeQuery) -> np.ndarray:
    """Compare the higher side with min_support and the ratio with min_change, exactly."""
    before, after = found["held_before"] * found["observed_after"], found["held_after"] * found["observed_before"]
    supported = np.where(
        before > after,
        found["held_before"] >= change.min_support[found["observed_before"]],
        found["held_after"] >= change.min_support[found["observed_after"]],
    )
    lower, higher = np.minimum(before, after).astype(object), np.maximum(before, after).astype(object)
    return np.asarray(supported & (lower * change.denominator <= higher * change.numerator).astype(bool))


def _advice(change: ChangeQuery, finding: str) -> str:
    if not ((change.rows_through >= change.earliest) & (change.rows_through <= change.latest)).any():
        return "no timestamp lies in that part of the data; widen --range"
    return f"{finding}to look further, lower --min-change or --min-support, or widen --range"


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

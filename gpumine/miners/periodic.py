"""Partial periodic patterns (Kiran et al., 3P-growth)."""

from collections.abc import Iterable
from typing import Any, Unpack

from gpumine.data.thresholds import Threshold
from gpumine.miners.common.periodicity import Posed, Question
from gpumine.miners.common.run import Run, RunKeywords
from gpumine.readers.locations import read_locations
from gpumine.results.periodic import PeriodicPatterns


def periodic(
    data: Any,
    *,
    period: Threshold,
    min_ps: Threshold | None = None,
    closed: bool = False,
    maximal: bool = False,
    top: int | None = None,
    rare_below: Threshold | None = None,
    full: bool = False,
    min_length: int | None = None,
    max_length: int | None = None,
    containing: Iterable[str] | None = None,
    **options: Unpack[RunKeywords],
) -> PeriodicPatterns | int:
    """Find the itemsets that recur within `period` at least `min_ps` times.

    An itemset's period-support is the number of gaps between its occurrences that are at most
    `period`. The other keywords keep fewer rows; docs/periodic.md defines them.

    >>> found = periodic([(1, ["a", "b"]), (2, ["a", "b"]), (3, ["a"])], period=1, min_ps=1)
    >>> [(row["items"], row["period_support"]) for row in found]
    [(['a'], 2), (['b'], 1), (['a', 'b'], 1)]
    """
    run = Run(PeriodicPatterns, options)
    question = Question(period, min_ps, closed, maximal, top, rare_below, full, min_length, max_length, containing)
    with run:
        posed = Posed(question, run.database(data))
        run.say("using", str(posed))
        if run.counting:
            return run.total(posed.count(run.machine), posed.advice)
        answer = posed.answer(run.machine, run.limit)
        return run.deliver(
            PeriodicPatterns(posed.database, answer, run.machine.threads, posed.period, read_locations), posed.advice
        )

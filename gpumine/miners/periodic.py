"""Partial periodic patterns (Kiran et al., 3P-growth)."""

from typing import Unpack

from gpumine.miners.common.periodicity import PeriodicKeywords, PeriodicSearch, Thresholds
from gpumine.miners.common.run import Run, countable
from gpumine.readers.locations import read_locations
from gpumine.results.periodic import PeriodicPatterns


@countable
def periodic(data: object, **options: Unpack[PeriodicKeywords]) -> PeriodicPatterns | int:
    """Find the itemsets that recur within `period` at least `min_ps` times.

    An itemset's period-support is the number of gaps between its occurrences that are at most
    `period`. `closed`, `maximal`, `top`, `rare_below`, `full`, `min_length`, `max_length` and
    `containing` keep fewer rows; docs/periodic.md defines them.

    >>> found = periodic([(1, ["a", "b"]), (2, ["a", "b"]), (3, ["a"])], period=1, min_ps=1)
    >>> [(row["items"], row["period_support"]) for row in found]
    [(['a'], 2), (['b'], 1), (['a', 'b'], 1)]
    """
    run, given = Run(PeriodicPatterns, options, PeriodicKeywords), Thresholds(options)
    with run:
        search = PeriodicSearch(given, run.database(data))
        run.say("using", str(search))
        run.may_retry(periodic, search.database, options, search.ladders)
        return run.search(
            search.finder(run.machine, run.limit),
            lambda answer: PeriodicPatterns(
                search.database, answer, run.machine.threads, search.period, read_locations
            ),
            lambda: search.advice(run.tried),
            strength=None,
            top=given.top,
        )

"""Partial periodic patterns (Kiran et al., 3P-growth)."""

from typing import Unpack, cast

from gpumine.miners.common.entry import countable
from gpumine.miners.common.periodicity import Periodicity, PeriodicKeywords
from gpumine.miners.common.questions import SpellKeywords, ask
from gpumine.miners.common.run import Run
from gpumine.results.itemsets import PeriodicPatterns


class _Keywords(PeriodicKeywords, SpellKeywords, total=False):
    pass


@countable
def periodic(data: object, **options: Unpack[_Keywords]) -> PeriodicPatterns | int:
    """Find the itemsets that recur within `period` at least `min_ps` times.

    An itemset's period-support is the number of gaps between its occurrences that are at most
    `period`. `closed`, `maximal`, `top`, `rare_below`, `full`, `min_length`, `max_length` and
    `containing` keep fewer rows; docs/periodic.md defines them.

    >>> found = periodic([(1, ["a", "b"]), (2, ["a", "b"]), (3, ["a"])], period=1, min_ps=1)
    >>> [(row["items"], row["period_support"]) for row in found]
    [(['a'], 2), (['b'], 1), (['a', 'b'], 1)]
    """
    run = Run(PeriodicPatterns, options, _Keywords)
    return cast(PeriodicPatterns | int, ask(run, Periodicity(options, run.places), periodic, data, options))

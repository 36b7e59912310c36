"""Patterns that hold in spells (Kiran et al., RP-growth; Fournier-Viger et al., local periodic patterns)."""

from collections.abc import Sequence
from typing import Annotated, Required, Unpack, cast

from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.measure import SPELLS
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.neighbours import Places
from gpumine.data.thresholds import Threshold
from gpumine.errors import OptionError
from gpumine.keywords import Option
from gpumine.miners.common.advice import READABLE_ROWS, falling
from gpumine.miners.common.entry import countable
from gpumine.miners.common.lengths import timed_measure
from gpumine.miners.common.periodicity import PERIOD
from gpumine.miners.common.questions import SpellKeywords, ask
from gpumine.miners.common.run import Run
from gpumine.miners.common.selection import Posed, Selection, Tried
from gpumine.results.itemsets import Mined, RecurringPatterns


class RecurringKeywords(SpellKeywords, total=False):
    period: Required[Annotated[Threshold, PERIOD]]
    min_occurrences: Annotated[Threshold | None, Option("N", "The fewest occurrences in a spell (2).")]
    min_duration: Annotated[Threshold | None, Option("GAP", "The shortest spell, from its first time to its last.")]
    min_spells: Annotated[int | None, Option("N", "The fewest spells (1).")]
    max_spill: Annotated[Threshold | None, Option("GAP", "Let a spell go on until its late gaps add up to more.")]


@countable
def recurring(data: object, **options: Unpack[RecurringKeywords]) -> RecurringPatterns | int:
    """Find the itemsets that hold in `min_spells` spells, and say when.

    A spell is a run of occurrences with no gap above `period`, and needs `min_occurrences` or `min_duration`.

    >>> jams = [(hour, ["A1"]) for hour in (7, 8, 9, 13, 17, 18, 19)]
    >>> [row["spells"] for row in recurring(jams, period=1, min_occurrences=3)]
    [[{'start': 7, 'end': 9, 'occurrences': 3}, {'start': 17, 'end': 19, 'occurrences': 3}]]
    """
    run = Run(RecurringPatterns, options, RecurringKeywords)
    return cast(RecurringPatterns | int, ask(run, _Recurrence(options, run.places), recurring, data, options))


class _Recurrence:
    def __init__(self, given: RecurringKeywords, places: Places | None) -> None:
        self.selection = Selection(given, places)
        self._period = thresholds.amount(given.get("period"), "period")
        occurrences = given.get("min_occurrences")
        self._duration, self._spill = (
            None if given.get(name) is None else thresholds.amount(given.get(name), name)
            for name in ("min_duration", "max_spill")
        )
        if occurrences is None and self._duration is None:
            raise OptionError("--min-occurrences or --min-duration is needed, to say what a spell is")
        self._occurrences = thresholds.count(2 if occurrences is None else occurrences, "min_occurrences")
        self._spells = thresholds.length(given.get("min_spells"), "min_spells", 1)
        self.poolable = all(gap.unit != "%" for gap in (self._period, self._duration, self._spill) if gap)
        self.has_shares = self._occurrences.unit == "%"
        if self._spells > 1 and self.selection.maximal:
            raise OptionError(
                "--maximal can't be used with --min-spells above 1, since a pattern's parts may have fewer"
            )

    def posed(self, database: Database, size: int) -> Posed:
        lengths = {"period": self._period, "min_duration": self._duration, "tolerance": self._spill}
        measure, using = timed_measure(SPELLS, database, **lengths)
        spills = self._spill is not None  # such a spell opens only at a periodic gap
        fewest = min(max(self._occurrences.of(size), 1 + spills), UNLIMITED)
        measure = measure._replace(may_skip=int(self._spells > 1), least=self._spells)
        measure = measure._replace(min_occurrences=fewest, runs_on=int(spills))
        using += [self._occurrences.resolved(fewest), f"min_spells {self._spells}"]
        query = self.selection.query._replace(min_ps=min(fewest * self._spells - 1, UNLIMITED), bias=1)
        problem = Problem(database.transactions, measure.period // measure.scale, measure=measure)
        return self.selection.posed(database, problem, query, using)

    def result(self, mined: Mined, answer: Answer, threads: int) -> RecurringPatterns:
        return RecurringPatterns(mined, answer, threads)

    def ladders(self, posed: Posed) -> dict[str, Sequence[object]]:
        database = posed.mined.database
        gaps = database.clock.round_gaps(database.span)
        if self._duration:
            return {"min_duration": gaps[::-1], "period": gaps}
        return {"min_occurrences": falling(int(supports(database.transactions).max(initial=0)), 2), "period": gaps}

    def advice(self, posed: Posed, tried: Tried) -> str:
        ways = tried(READABLE_ROWS)
        return "no pattern has such spells; " + (f"try {ways}" if ways else "ask for fewer or shorter ones")

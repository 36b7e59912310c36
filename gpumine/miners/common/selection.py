"""What `periodic`, `frequent` and `recurring` share: the options that keep fewer rows, and a posed search."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Protocol

from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.distinct import distinct
from gpumine.algorithms.itemsets.query import ALL, CLOSED, MAXIMAL, Problem, Query
from gpumine.algorithms.rows.answers import Answer, Finished, answer_of
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.names import item_names
from gpumine.data.neighbours import Places
from gpumine.errors import OptionError
from gpumine.keywords import Option
from gpumine.messages import settings
from gpumine.miners.common.neighbourhood import Neighbourhood
from gpumine.miners.common.run import RunKeywords
from gpumine.readers.locations import read_locations
from gpumine.results.itemsets import ItemsetPatterns, Mined
from gpumine.runtime.machine import Machine

_ADVISED_LENGTHS = 8

type Tried = Callable[[int], str]  # names settings that have been seen to give at most so many rows


class SelectionKeywords(RunKeywords, total=False):
    closed: Annotated[bool, Option(None, "Keep patterns that no larger one matches in every transaction.")]
    maximal: Annotated[bool, Option(None, "Keep patterns that no larger one extends.")]
    distinct: Annotated[bool, Option(None, "Keep long, strong patterns that share no item.")]
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")]
    min_length: Annotated[int | None, Option("N", "Keep patterns of at least N items.")]
    max_length: Annotated[int | None, Option("N", "Keep patterns of at most N items.")]
    containing: Annotated[
        Iterable[str] | None, Option("ITEM", "Keep patterns with this item. May be repeated.", repeatable=True)
    ]
    max_distance: Annotated[
        str | None, Option("2km", "Keep patterns whose items all lie this near each other, in m, km or mi.")
    ]
    locations: Annotated[
        object, Option("FILE", "A table of item, latitude and longitude, for --max-distance or a map with --plot.")
    ]
    neighbours: Annotated[
        object, Option("FILE", "Keep patterns of neighbours. Each line has an item, then its neighbours.")
    ]


class Selection:
    """Those options, checked as far as they can be without data."""

    def __init__(self, given: SelectionKeywords, places: Places | None) -> None:
        closed, self.maximal, self.distinct = (bool(given.get(name)) for name in ("closed", "maximal", "distinct"))
        if self.distinct and (closed or self.maximal):
            raise OptionError("--distinct chooses among all patterns, so it can't be used with --closed or --maximal")
        self.top = thresholds.optional_whole(given.get("top"), "top")
        min_length, max_length = given.get("min_length"), given.get("max_length")
        shortest, longest = thresholds.length(min_length, "min_length", 1), thresholds.length(max_length)
        if shortest > longest:
            raise OptionError(f"--min-length {min_length} is more than --max-length {max_length}")
        containing, max_distance, neighbours = (
            given.get("containing"),
            given.get("max_distance"),
            given.get("neighbours"),
        )
        self.containing = [] if containing is None else item_names(containing)
        local = max_distance is not None or neighbours is not None
        self.neighbourhood = Neighbourhood(max_distance, places, neighbours) if local else None
        kind = MAXIMAL if self.maximal else CLOSED if closed else ALL  # every maximal itemset is closed
        self.poolable = not (self.distinct or self.containing or local)
        self.query = Query(0, kind, shortest, longest)
        self.settings = settings(closed=closed, maximal=self.maximal)
        self.settings += settings(distinct=self.distinct and "(by strength times the items after the first)")
        self.settings += settings(top=self.top)
        self.settings += settings(min_length=min_length, max_length=max_length, containing=" + ".join(self.containing))
        self.settings += settings(max_distance=max_distance, neighbours=neighbours is not None)

    def need(self, threshold: object, option: str) -> object:
        """Give a threshold, which may be left out where only the best rows are asked for."""
        if threshold is None and self.maximal:
            raise OptionError(f"{option} is needed with --maximal")
        if threshold is None and self.top is None:
            raise OptionError(f"{option} is needed, or --top K for the K strongest")
        return 1 if threshold is None else threshold

    def posed(self, database: Database, problem: Problem, query: Query, using: list[str]) -> "Posed":
        if self.containing:
            problem = replace(problem, containing=database.find(self.containing))
        if self.neighbourhood:
            problem = replace(problem, neighbours=self.neighbourhood.among(database))
        mined = Mined(database, problem, query.min_ps + 1, self.distinct, read_locations)
        return Posed(mined, query, self.top, ", ".join(using + self.settings))

    def length_ladders(self) -> dict[str, Sequence[object]]:
        shortest = self.query.min_length
        if shortest > 2:
            return {"min_length": range(1, shortest)}
        return {"max_length": range(shortest, min(self.query.max_length, shortest + _ADVISED_LENGTHS))}


@dataclass(frozen=True)
class Posed:
    """A search of one database. `using` says what its thresholds came to."""

    mined: Mined
    query: Query
    top: int | None
    using: str

    def answer(self, machine: Machine, counting: bool, limit: int) -> Answer | int:
        if self.mined.distinct:
            rows = distinct(self.mined.problem, self.query, machine, self.top)
            return rows.count if counting else Finished(rows)
        find = itemsets.finder(self.mined.problem, self.query, machine, self.top, limit)
        return answer_of(find, counting, self.top, None, machine.threads, limit)


class Question(Protocol):
    """A miner's thresholds, checked as far as they can be without data."""

    selection: Selection
    poolable: bool  # whether none is a share of a database's span
    has_shares: bool  # whether any is a percentage of its transactions

    def posed(self, database: Database, size: int) -> Posed:
        """Resolve the thresholds. Percentages of transactions are of `size`."""

    def result(self, mined: Mined, answer: Answer, threads: int) -> ItemsetPatterns: ...

    def ladders(self, posed: Posed) -> Mapping[str, Sequence[object]]:
        """Give the values from which advice may choose, strictest first."""

    def advice(self, posed: Posed, tried: Tried) -> str:
        """Say what would find something."""

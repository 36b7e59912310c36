"""What all miners share: their common options, the summary, and delivering the result."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import ExitStack
from decimal import Decimal
from functools import cache, partial
from typing import Annotated, Any, NamedTuple, Self, TypedDict, cast

from gpumine.algorithms.rows.answers import (
    MOST_ROWS,
    Answer,
    Finder,
    Strength,
    TooMany,
    answer_of,
)
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.data.intervals import Intervals
from gpumine.errors import InputError, LimitError, OptionError
from gpumine.keywords import OUTPUT, RUNNING, Option, check_keywords
from gpumine.messages import counted, roughly
from gpumine.miners.common.advice import LISTABLE_ROWS, Retry
from gpumine.miners.common.summary import Summary
from gpumine.readers.locations import read_locations
from gpumine.readers.options import READING
from gpumine.readers.sources.opening import sources_in
from gpumine.readers.values import ValueGroups, Values
from gpumine.readers.whole import read
from gpumine.results.display.terminal import ProgressBar, print_table
from gpumine.results.plots import check_plot, save_plot
from gpumine.results.result import Result
from gpumine.results.writers.files import PathLike, check_apart
from gpumine.results.writers.output import Output
from gpumine.runtime.forecast import Forecast
from gpumine.runtime.machine import Machine, all_cores

type Ladders = Callable[[], Mapping[str, Sequence[object]]]

MAX_PATTERNS = 100_000_000
MOST_THREADS = 1024


class RunKeywords(TypedDict, total=False):
    """The keywords that every miner takes; docs/python.md describes them."""

    device: Annotated[str, Option("NAME", "auto (the default), cpu or cuda.", RUNNING)]
    threads: Annotated[int | None, Option("N", "CPU threads; by default, one for each core.", RUNNING)]
    count: Annotated[bool, Option(None, "Print only the number of rows.", OUTPUT)]
    max_patterns: Annotated[int, Option("N", "Refuse to list more rows than this (100000000).", OUTPUT)]
    output: Annotated[PathLike | None, Option("PATH", "Write here instead of to stdout.", OUTPUT, short="-o")]
    format: Annotated[
        str | None, Option("NAME", "csv, jsonl, parquet or pami; by default, the output's suffix.", OUTPUT)
    ]
    plot: Annotated[PathLike | None, Option("PATH", "Also draw the result, as PNG, SVG or PDF.", OUTPUT)]
    quiet: Annotated[bool, Option(None, "Print no summary and no progress.", OUTPUT, short="-q")]
    scheduler: Annotated[str | None, Option("ADDRESS", "Run on the workers of this Dask scheduler.", RUNNING)]
    client: object  # a distributed.Client


class Unread(NamedTuple):
    """Input with its reading options, so that faults in thresholds are found before it is read."""

    source: object
    options: Mapping[str, object]


def is_grouped(data: object) -> bool:
    return isinstance(data, Groups) or (isinstance(data, Unread) and data.options.get("by") is not None)


class Run:
    """One call of a miner, as a context manager that words the error for too many rows."""

    def __init__(self, kind: type[Result], keywords: Mapping[str, Any], known: type = RunKeywords) -> None:
        check_keywords(keywords, known.__annotations__, READING)
        given = {name: value for name, value in keywords.items() if value is not None}
        self._kind, self.counting, self.quiet = kind, bool(given.get("count")), given.get("quiet", True)
        self.limit = min(thresholds.whole(given.get("max_patterns", MAX_PATTERNS), "max_patterns"), MOST_ROWS)
        if self.counting and given.get("spells"):  # their patterns are listed on the way
            self.limit = MOST_ROWS
        self.machine = _machine(given)
        self._scheduler, self._plot = given.get("scheduler"), given.get("plot")
        if self.counting and (self._plot or given.get("output", "-") != "-"):
            raise OptionError("--count gives only a number, so it can't be used with --output or --plot")
        pami = kind.pami and not given.get("spells")
        self.output = Output.of(given["output"], given.get("format"), pami) if "output" in given else None
        to_screen = given.get("output") == "-" and sys.stdout.isatty()
        self.on_terminal = to_screen and given.get("format") in (None, "parquet")
        if self.on_terminal and "format" in given:
            raise OptionError("Parquet isn't text, so give --output FILE")
        if self._plot:
            check_plot(self._plot)
            if self.output and os.path.realpath(self.output.path) == os.path.realpath(os.path.expanduser(self._plot)):
                raise OptionError(f"--output and --plot are both {self._plot}, so one would replace the other")
        if "locations" in given and not (self._plot or "max_distance" in given):
            raise OptionError("--locations needs --max-distance, or --plot for a map")
        for source in (given.get("locations"), given.get("neighbours")):
            self.check_inputs(None if isinstance(source, Mapping) else source)
        self.places = read_locations(given["locations"]) if "locations" in given else None
        self._bar, self._cleanup = ProgressBar(), ExitStack()
        self.summary = Summary(self.quiet)
        self.say = self.summary.say
        self._retry: Callable[[], Retry] | None = None
        if not self.quiet:
            self.machine.forecast = Forecast(partial(self._bar.show, "mining"), self._warn)

    def __enter__(self) -> Self:
        if self.machine.device == "cuda" and not (self._scheduler or self.machine.client):
            self.machine.gpu()
        if self._scheduler:
            from gpumine.runtime.cluster import connect

            self.machine.client = self._cleanup.enter_context(connect(self._scheduler))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._bar.close()
        self._cleanup.close()
        self.machine.forecast = None
        if self._scheduler:
            self.machine.client = None  # an answer too large to hold is searched again here
        if isinstance(error, TooMany):
            raise LimitError(
                f"there are more than {counted(self.limit, self._kind.noun)} to list; use {self._kind.ways_out}, "
                "or raise --max-patterns"
            ) from None

    def may_retry(
        self, miner: Callable[..., Sized | int], data: object, keywords: Mapping[str, object], ladders: Ladders
    ) -> None:
        """Say how to try other settings for advice. `keywords` are those of this call."""
        own = {name: value for name, value in keywords.items() if name not in RunKeywords.__annotations__}
        own |= {"threads": self.machine.threads} | (
            {"locations": self.places if own.get("max_distance") else None} if "locations" in own else {}
        )
        self._retry = lambda: Retry(miner, data, own, ladders())

    def tried(self, most_rows: int) -> str:
        """Name some settings that have just been seen to finish."""
        return " or ".join(self._retry().suggestions(most_rows)) if self._retry else ""

    def _warn(self, seconds: float) -> None:
        self._bar.close()
        quicker = self.tried(LISTABLE_ROWS)
        ways_out = f"{quicker} would take a moment" if quicker else "stricter thresholds would be quicker"
        self.say("slow", f"this may take {roughly(seconds)}; {ways_out}")
        self.summary.flush()

    def check_inputs(self, source: object) -> None:
        for path in (self.output.path if self.output else None, self._plot):
            check_apart(path, sources_in(source) or [])

    def check_groups(self) -> None:
        if self.output and self.output.format == "pami":
            raise OptionError("--format pami has no place for a group; choose csv, jsonl or parquet")

    def read(self, data: object) -> Database | Intervals:
        """Read a miner's input, and start timing the mining."""
        source, options = data if isinstance(data, Unread) else (data, {})
        self.check_inputs(source)
        if is_grouped(data):
            self.check_groups()
        self.summary.lap()
        loaded = read(source, **cast(dict[str, Any], options))
        return self.loaded(loaded, timed=loaded is not source)

    def loaded[Loaded: Database | Intervals | Groups | Values | ValueGroups](
        self, loaded: Loaded, timed: bool = True
    ) -> Loaded:
        """Say what was read."""
        self.say("read", str(loaded) + (f", in {self.summary.lap()}" if timed else ""))
        for note in loaded.notes:
            self.say("note", note)
        return loaded

    def database(self, data: object) -> Database:
        loaded = self.read(data)
        if not isinstance(loaded, Database):
            raise InputError("intervals can be mined only by seasonal")
        return loaded

    def groups(self, data: object) -> Groups:
        return cast(Groups, self.read(data))

    def found(self, rows: int, advice: Callable[[], str], noun: str = "") -> None:
        self._bar.close()
        self.machine.forecast = None
        self.say("device", self.machine.used or "cpu")
        self.say("found", f"{counted(rows, noun or self._kind.noun)} in {self.summary.lap()}")
        if not rows:
            self.say("advice", advice)

    def search[R: Result](
        self,
        find: Finder,
        wrap: Callable[[Answer], R],
        advice: Callable[[], str],
        strength: Strength | None,
        top: int | None = None,
    ) -> R | int:
        """End a call by counting or listing what a search finds, or the `top` rows of that."""
        answer = answer_of(find, self.counting, top, strength, self.machine.threads, self.limit)
        return self.total(answer, advice) if isinstance(answer, int) else self.deliver(wrap(answer), advice)

    def total(self, rows: int, advice: Callable[[], str]) -> int:
        """End a call that only counts."""
        self.found(rows, advice)
        self.print_count(rows)
        self.summary.flush()
        return rows

    def print_count(self, rows: int) -> None:
        if self.output:
            print(Decimal(rows), flush=True)  # Python refuses to print an int of thousands of digits

    def deliver[R: Result](self, result: R, advice: Callable[[], str]) -> R | int:
        """End a call: write and draw the result if that was asked for."""
        if self.counting:
            return self.total(len(result), advice)
        if len(result) > self.limit:
            raise TooMany
        self.found(len(result), advice, result.noun)
        self.draw(result)
        if self.on_terminal:
            print_table(*result.shown())
        elif self.output:
            self._write(result, self.output)
        result.describe, result.ran_on = cache(self.summary.text), self.machine.used
        self.summary.flush()
        return result

    def draw(self, result: Result) -> None:
        if self._plot:
            save_plot(
                result.plot(**{} if self.places is None or result.picture == "shared" else {"locations": self.places}),
                self._plot,
            )
            self.say("drew", f"{self._plot} in {self.summary.lap()}")

    def _write(self, result: Result, output: Output) -> None:
        written = 0

        def wrote(rows: int) -> None:
            nonlocal written
            written += rows
            if not self.quiet and output.path != "-":
                self._bar.show("writing", written / max(len(result), 1))

        result.write(output, wrote)
        self._bar.close()
        if output.path != "-":
            self.say("wrote", f"{output.path} in {self.summary.lap()}")


def _machine(given: Mapping[str, Any]) -> Machine:
    device = str(given.get("device", "auto")).lower()
    if device not in ("auto", "cpu", "cuda"):
        raise OptionError(f"--device {device}: expected auto, cpu or cuda")
    threads = thresholds.whole(given.get("threads", all_cores()), "threads")
    if threads > MOST_THREADS:
        raise OptionError(f"--threads {threads}: at most {MOST_THREADS:,} threads are allowed")
    if "client" in given and "scheduler" in given:
        raise OptionError("give a client or a scheduler, not both")
    return Machine(device, threads, given.get("client"))

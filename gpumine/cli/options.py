"""The command line's options, in groups that commands share.

Values stay text: the library checks them, so both interfaces give the same messages.
"""

import inspect
from typing import Annotated, Any

import typer

from gpumine.errors import OptionError, flag

Group = list[inspect.Parameter]

REPEATABLE = {"files"}
_COLUMN_LISTS = ("columns", "exclude")


def value_of(name: str, given: Any) -> Any:
    """Take an option's value. One that is given twice is never dropped."""
    if not isinstance(given, list) or name in REPEATABLE:
        return given
    if len(set(given)) > 1 and name not in _COLUMN_LISTS:
        raise OptionError(f"{flag(name)} takes one value, but was given {' and '.join(given)}; run once for each")
    return ",".join(dict.fromkeys(given))


def option(name: str, metavar: str | None, help: str, *aliases: str, many: bool = False) -> inspect.Parameter:
    """Declare the option for a Python keyword. With no `metavar` it is a switch."""
    if many:
        REPEATABLE.add(name)
    kind: Any = bool if metavar is None else list[str] | None  # so that one given twice is seen
    declared = Annotated[kind, typer.Option(flag(name), *aliases, metavar=metavar, help=help, show_default=False)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None if metavar else False, annotation=declared
    )


def argument(name: str, kind: Any, metavar: str, help: str, default: Any = inspect.Parameter.empty) -> Group:
    declared = Annotated[kind, typer.Argument(metavar=metavar, help=help, show_default=False)]
    return [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=declared)]


_FILES_HELP = "Files to read as one; - is stdin, and sample:NAME is a bundled example."
FILES = argument("files", list[str], "FILE", _FILES_HELP)
ANY_FILES = argument("files", list[str] | None, "FILE", _FILES_HELP, None)

READING = [
    option("time", "COL", "The time column; A,B joins several; row numbers the rows; first is a basket's first field."),
    option("item", "COL", "Events: each row has one item, in this column."),
    option("transaction", "COL", "Events: rows that share this column, or these (A,B), form a transaction."),
    option("value", "COL", "Long readings: the column of readings, whose series --item names."),
    option("above", "X", "Readings: a series is an item where it is above X, or above a percentile (p90)."),
    option("below", "X", "Readings: likewise, below X."),
    option("bins", "N", "Readings: each is the item name=level, for N quantile bins."),
    option("records", None, "Records: every cell is the item column=value."),
    option("intervals", None, "Intervals: rows are start,end,event[,granule]."),
    option("lat", "COL", "Track: the latitude column."),
    option("lon", "COL", "Track: the longitude column."),
    option("grid", "N", "Track: the item is the cell of an N by N grid (32 for .plt files)."),
    option("columns", "A,B", "Use only these columns."),
    option("exclude", "A,B", "Leave out these columns."),
    option("resample", "STEP", "Coarsen the clock: readings are averaged, and items pooled."),
    option("missing", "V", "A code for missing cells. May be repeated.", many=True),
    option(
        "date_format",
        "FORMAT",
        "How dates are spelt, as in %d/%m/%Y; %s, %ms, %us and %ns are Unix times; none is plain numbers.",
    ),
    option("decimal", "MARK", "The decimal mark, . or , where the file leaves it open."),
    option("encoding", "NAME", "The text encoding, if it isn't UTF-8: cp1252, utf-16 and so on."),
    option("separator", "MARK", "What parts the fields: , ; | tab or space."),
    option(
        "header", "LINE", "The header's line; 1:3 also skips units on lines 2 and 3; none names the columns 1, 2..."
    ),
    option("sheet", "NAME", "The worksheet of a workbook."),
]

OUTPUT = [
    option("output", "PATH", "Write here instead of to stdout.", "-o"),
    option("format", "NAME", "csv, jsonl, parquet or pami; by default, the output's suffix."),
    option("plot", "PATH", "Also draw the result, as PNG, SVG or PDF."),
    option("quiet", None, "Print no summary and no progress.", "-q"),
]
RUNNING = [
    option("device", "NAME", "auto (the default), cpu or cuda."),
    option("threads", "N", "CPU threads; by default, one for each core."),
    option("count", None, "Print only the number of rows."),
    option("max_patterns", "N", "Refuse to list more rows than this (100000000)."),
    *OUTPUT,
]
CLUSTER = [option("scheduler", "ADDRESS", "Run on the workers of this Dask scheduler.")]

_TOP = option("top", "K", "Keep the K strongest rows.")
_MAX_LENGTH = option("max_length", "N", "Keep patterns of at most N items.")
_STEP = option("step", "STEP", "The length of a step; by default, the clock's own.")

PERIODIC = [
    option("period", "GAP", "The longest gap that is periodic: a number, a duration (2h) or a share of the span."),
    option("min_ps", "N", "The fewest periodic gaps: a count or a percentage."),
    option("closed", None, "Keep patterns that no larger one matches in every transaction."),
    option("maximal", None, "Keep patterns that no larger one extends."),
    _TOP,
    option("rare_below", "N", "Keep patterns with fewer periodic gaps than this."),
    option("full", None, "Keep patterns whose gaps are all periodic."),
    option("min_length", "N", "Keep patterns of at least N items."),
    _MAX_LENGTH,
    option("containing", "ITEM", "Keep patterns with this item. May be repeated.", many=True),
    option("locations", "FILE", "With --plot, draw a map from this table of item, latitude and longitude."),
]
STREAM = [
    option("window", "SIZE", "The window: a number of transactions, or a duration."),
    option("batch", "SIZE", "How far it slides; by default, a tenth of the window."),
    option("mine_every", "N", "Mine after every N slides (1)."),
    option("changes", None, "Report only the patterns that appeared or vanished."),
    *PERIODIC,
]
CYCLES = [
    option("period", "P|A:B", "The period or a range of them, in steps or as durations; by default, a clear one."),
    option("min_support", "N", "The fewest segments that hold a cycle: a count or a percentage."),
    _STEP,
    option("all", None, "Report every cycle, not only the maximal ones."),
    option("max_length", "N", "Report every cycle of at most N cells (1 over a range of periods)."),
    _TOP,
]
PERIODS = [option("period", "A:B", "The periods to score; by default, 2 steps to half the data."), _STEP, _TOP]
SEASONAL = [
    option("every", "1y|1w|1d", "How often seasons return. It supplies each threshold below that isn't given."),
    option("granule", "SIZE", "The length of a granule: a duration, or a number where times are numbers."),
    option("max_period", "N", "The widest gap within a season, in granules, as a percentage or as a duration."),
    option("min_density", "N", "The fewest granules in a season."),
    option("min_seasons", "N", "The fewest seasons."),
    option("distance", "A:B", "The gap from one season's end to the next one's start."),
    option("max_length", "N", "The most events in a pattern (3)."),
    option("epsilon", "GAP", "The tolerance in relations between intervals (0)."),
    option("min_overlap", "GAP", "The least overlap for `overlaps` (0)."),
    _TOP,
    option("containing", "EVENT", "Keep patterns with this event. May be repeated.", many=True),
]
TRANSITIONAL = [
    option("min_support", "P%", "The least support on the higher side of a change; with tp-mine, on both."),
    option("min_change", "P%", "The least change, as a share of the higher support."),
    option("range", "A%:B%", "Where in the data a milestone may lie (10%:90%)."),
    option("method", "NAME", "likelihood (the default) tests each change; tp-mine gives the paper's exact answer."),
    _MAX_LENGTH,
    _TOP,
]
GENERATE = [
    *argument("kind", str, "KIND", "baskets, sensors or seasonal."),
    option("output", "PATH", "The file to write: text for baskets, and .csv or .parquet for the others.", "-o"),
    option("rows", "N", "How many transactions or readings."),
    option("items", "N", "How many items, sensors or series."),
    option("length", "N", "Baskets: the mean items in a transaction (10)."),
    option("pattern_length", "N", "Baskets: the mean size of the itemsets that they are made from (4)."),
    option("density", "P%", "Sensors: the share of readings above 75 (20%)."),
    option("plant", "KIND", "periodic, cycle, season or transition. May be repeated.", many=True),
    option("seed", "N", "The same seed gives the same data (0)."),
    OUTPUT[-1],
]
SWEEP = [
    *argument("miner", str, "MINER", "periodic, stream, cycles, periods, seasonal or transitional."),
    *FILES,
    option(
        "vary",
        "NAME=A,B",
        "A miner's option, or fraction, threads or device, and its values. May be repeated.",
        many=True,
    ),
    option("set", "NAME=V", "A miner's option that stays fixed. May be repeated.", many=True),
    option("repeats", "N", "Runs of each combination (1)."),
    option("timeout", "TIME", "Stop a run after this long, as in 60s."),
    *OUTPUT,
]

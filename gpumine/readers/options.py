"""The options of `read`, which say what a file is."""

import codecs
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data import thresholds
from gpumine.data.thresholds import Amount, Threshold
from gpumine.errors import OptionError, flag
from gpumine.keywords import LAYOUT, SPELLING, Option, check_keywords, options_of, several

type Names = str | Sequence[str]
type Cutoff = float | str | Mapping[str, float | str] | Sequence[float | str]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "|": "|"}
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"  # unlike a code such as 007 or 1E5

MOST_BINS, MOST_GRID = 1000, 1_000_000
CALENDAR_PARTS = ("hour", "weekday", "month")


class Limit(NamedTuple):
    number: float
    percentile: bool


class Condition(NamedTuple):
    text: str
    subject: str
    sign: str
    limit: Limit


type Cutoffs = Limit | list[Limit] | dict[str, Limit]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read` as they were given, checked against each other. Properties give them parsed."""

    time: Annotated[
        Names | None,
        Option(
            "COL", "The time column; A,B joins several; row numbers the rows; first is a basket's first field.", LAYOUT
        ),
    ] = None
    start: Annotated[object, Option("TIME", "With --time row and --interval, the time of the first row.", LAYOUT)] = (
        None
    )
    interval: Annotated[Threshold | None, Option("STEP", "With --start, the time from row to row.", LAYOUT)] = None
    by: Annotated[
        Names | None, Option("COL", "Mine apart each group of rows that share this column, or these.", LAYOUT)
    ] = None
    item: Annotated[Names | None, Option("COL", "Events: each row has one item, in this column or these.", LAYOUT)] = (
        None
    )
    transaction: Annotated[
        Names | None, Option("COL", "Events: rows that share this column, or these (A,B), form a transaction.", LAYOUT)
    ] = None
    value: Annotated[
        Names | None,
        Option("COL", "Long readings: the column or columns of readings, whose series --item names.", LAYOUT),
    ] = None
    above: Annotated[
        Cutoff | None,
        Option("X", "Readings: a series is an item where it is above X, or above a percentile (p90).", LAYOUT),
    ] = None
    below: Annotated[Cutoff | None, Option("X", "Readings: likewise, below X.", LAYOUT)] = None
    bins: Annotated[
        int | str | Sequence[float] | None,
        Option("N|A,B", "Readings: each is the item name=level, for N quantile bins or between these edges.", LAYOUT),
    ] = None
    when: Annotated[
        Names | None,
        Option("COL>X", "Readings: an item where a column is >, >=, < or <= X or p90. May be repeated.", LAYOUT, True),
    ] = None
    records: Annotated[bool, Option(None, "Records: every cell is the item column=value.", LAYOUT)] = False
    intervals: Annotated[bool, Option(None, "Intervals: rows are start,end,event[,granule].", LAYOUT)] = False
    lat: Annotated[str | None, Option("COL", "Track: the latitude column.", LAYOUT)] = None
    lon: Annotated[str | None, Option("COL", "Track: the longitude column.", LAYOUT)] = None
    grid: Annotated[
        int | str | None, Option("N", "Track: the item is the cell of an N by N grid (32 for .plt files).", LAYOUT)
    ] = None
    columns: Annotated[Names | None, Option("A,B", "Use only these columns.", LAYOUT)] = None
    exclude: Annotated[Names | None, Option("A,B", "Leave out these columns.", LAYOUT)] = None
    resample: Annotated[
        Threshold | None, Option("STEP", "Coarsen the clock: readings are averaged, and items pooled.", LAYOUT)
    ] = None
    since: Annotated[object, Option("TIME", "Keep the rows from this time on.", LAYOUT)] = None
    before: Annotated[object, Option("TIME", "Keep the rows before this time.", LAYOUT)] = None
    calendar: Annotated[
        Names | None, Option("PARTS", "Add items such as weekday=Sat, for any of hour,weekday,month.", LAYOUT)
    ] = None
    missing: Annotated[object, Option("V", "A code for missing cells. May be repeated.", SPELLING, repeatable=True)] = (
        None
    )
    date_format: Annotated[
        str | None,
        Option(
            "FORMAT",
            "How dates are spelt, as in %d/%m/%Y; %s, %ms, %us and %ns are Unix times; none is plain numbers.",
            SPELLING,
        ),
    ] = None
    decimal: Annotated[
        str | None, Option("MARK", "The decimal mark, . or , where the file leaves it open.", SPELLING)
    ] = None
    encoding: Annotated[
        str | None, Option("NAME", "The text encoding, if it isn't UTF-8: cp1252, utf-16 and so on.", SPELLING)
    ] = None
    separator: Annotated[str | None, Option("MARK", "What parts the fields: , ; | tab or space.", SPELLING)] = None
    header: Annotated[
        int | str | None,
        Option(
            "LINE", "The header's line; 1:3 also skips units on lines 2 and 3; none names the columns 1, 2...", SPELLING
        ),
    ] = None
    sheet: Annotated[str | None, Option("NAME", "The worksheet of a workbook.", SPELLING)] = None
    _values: bool = False  # no keyword: readings are wanted as they are

    @classmethod
    def of(cls, keywords: Mapping[str, Any], values: bool = False) -> "ReadOptions":
        check_keywords(keywords, READING)
        listed = {name: list(value) for name, value in keywords.items() if isinstance(value, Iterator)}
        return cls(**{**keywords, **listed}, _values=values)

    def __post_init__(self) -> None:
        self._check_combination()
        self._check_spelling()
        lazy = (name for name, member in vars(ReadOptions).items() if isinstance(member, cached_property))
        for parsed in lazy:
            getattr(self, parsed)  # so that a fault is found before anything is read

    @cached_property
    def levels(self) -> int:
        """The number of quantile bins, or 0."""
        levels = 0 if self.bins is None or self.edges else thresholds.whole(self.bins, "bins", least=2)
        if levels > MOST_BINS:
            raise OptionError(f"--bins {levels}: at most {MOST_BINS:,} bins are allowed")
        return levels

    @cached_property
    def edges(self) -> list[float]:
        given = self.bins.split(",") if isinstance(self.bins, str) else several(self.bins)
        if len(given) < 2:
            if isinstance(self.bins, list | tuple):
                raise OptionError("--bins takes a number of bins, or two or more edges; for one edge, use --when")
            return []
        edges = [number for each in given if (number := _number(str(each))) is not None]
        if len(edges) < len(given) or edges != sorted(set(edges)) or len(edges) >= MOST_BINS:
            raise OptionError(f"--bins {self.bins}: expected under {MOST_BINS:,} rising numbers, as in 35,75,150")
        return edges

    @cached_property
    def conditions(self) -> list[Condition]:
        return [] if self.when is None else list(map(_condition, dict.fromkeys(map(str, several(self.when)))))

    @cached_property
    def calendar_parts(self) -> list[str]:
        given = [] if self.calendar is None else ",".join(map(str, several(self.calendar))).lower().split(",")
        parts = list(dict.fromkeys(map(str.strip, given)))
        if unknown := [part for part in parts if part not in CALENDAR_PARTS]:
            raise OptionError(f"--calendar {unknown[0]}: expected any of {', '.join(CALENDAR_PARTS)}")
        return parts

    @cached_property
    def row_interval(self) -> Amount | None:
        interval = None if self.interval is None else thresholds.amount(self.interval, "interval")
        if interval and not self.numbered:
            raise OptionError("--start and --interval are a clock for rows that have none, so they need --time row")
        if interval and not interval.value:
            raise interval.refuse("it must be above 0")
        return interval

    @property
    def role_columns(self) -> set[str]:
        """The columns that options name as items, values or coordinates, in lower case."""
        given = [
            str(name) for role in self._given("item", "value", "lat", "lon") for name in several(getattr(self, role))
        ]
        return {name.strip().casefold() for names in given for name in names.split(",")}

    @property
    def limits_time(self) -> bool:
        return self._given("since", "before") != []

    @cached_property
    def grid_size(self) -> int:
        size = 0 if self.grid is None else thresholds.whole(self.grid, "grid")
        if size > MOST_GRID:
            raise OptionError(f"--grid {size}: a grid has at most {MOST_GRID:,} cells a side")
        return size

    @cached_property
    def step(self) -> Amount | None:
        return None if self.resample is None else thresholds.amount(self.resample, "resample")

    @cached_property
    def delimiter(self) -> str | None:
        delimiter = self.separator and _SEPARATORS.get(str(self.separator).lower(), self.separator)
        if delimiter not in (None, *_SEPARATORS.values()):
            raise OptionError(f"--separator {delimiter}: expected , ; | tab or space")
        return delimiter

    @cached_property
    def missing_codes(self) -> list[str]:
        return [str(code).strip() for code in several(self.missing) if code is not None]

    @cached_property
    def cutoffs(self) -> dict[str, Cutoffs]:
        """For `above` and `below`, if given: one for all series, one for each in order, or one for each by name."""
        return {option: _cutoffs(getattr(self, option), option) for option in self._given("above", "below")}

    @property
    def any_given(self) -> bool:
        return bool(self.missing_codes or self._given(*READING.keys() - {"missing"}))

    @property
    def wants_values(self) -> bool:
        return self._values

    @property
    def numbered(self) -> bool:
        return isinstance(self.time, str) and self.time.lower() == "row"

    @property
    def has_readings(self) -> bool:
        return self._given("above", "below", "bins", "when", "_values") != []

    @property
    def only_conditions(self) -> bool:
        """Whether no column gives items but those that `when` names."""
        return bool(self.conditions) and not self._given("above", "below", "bins", "records")

    @property
    def names_a_layout(self) -> bool:
        return self.has_readings or self._given("item", "records", "lat") != []

    @property
    def names_a_table(self) -> bool:
        return self.names_a_layout or bool(self.intervals)

    @property
    def has_numbers(self) -> bool:
        return self.has_readings or self.lat is not None

    @property
    def headerless(self) -> bool:
        return str(self.header).lower() == "none" and self.header is not None

    @cached_property
    def header_lines(self) -> tuple[int, int] | None:
        """The line that names the columns, and the last one above the data."""
        if self.header is None or self.headerless:
            return None
        low, high = (thresholds.amount(end, "header") for end in thresholds.ends(self.header, "header", single=True))
        first, last = thresholds.whole(low, "header"), thresholds.whole(high, "header")
        thresholds.check_order(low, high, first > last)
        return first, last

    @property
    def names_columns(self) -> bool:
        clock = self.time is not None and not self.numbered
        return clock or self.names_a_layout or self._given("columns", "exclude", "by") != []

    @cached_property
    def missing_numbers(self) -> list[float]:
        comma = "" if self.decimal == "." else "."
        return [number for code in self.missing_codes if (number := _number(code.replace(",", comma))) is not None]

    @property
    def has_percentiles(self) -> bool:
        each = (several(given.values()) if isinstance(given, dict) else given for given in self.cutoffs.values())
        limits = [limit for given in each for limit in (given if isinstance(given, list) else [given])]
        return any(limit.percentile for limit in (*limits, *(condition.limit for condition in self.conditions)))

    def needing_all_input(self) -> str:
        """Name an option that can't be applied row by row, if there is one."""
        if self.has_percentiles or self.levels:
            return "a percentile" if self.has_percentiles else "--bins with a number of bins"
        return next(map(flag, self._given("grid", "intervals")), "")

    def is_missing(self, text: str) -> bool:
        if not text or text in self.missing_codes:
            return True
        return bool(self.missing_codes and re.fullmatch(_PLAIN_NUMBER, text)) and float(text) in self.missing_numbers

    def without_missing(self, names: pa.Array) -> pa.Array:
        """Make the names that stand for a missing item null."""
        if not self.missing_codes:
            return names
        return pc.if_else(
            pa.array([self.is_missing(name or "") for name in names.to_pylist()], pa.bool_()), None, names
        )

    def _given(self, *options: str) -> list[str]:
        return [name for name in options if getattr(self, name) is not None and getattr(self, name) is not False]

    def _check_spelling(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal {self.decimal}: expected . or ,")
        pattern = self.date_format or ""
        if "%M" in pattern and "%H" not in pattern and "%I" not in pattern:
            raise OptionError(f"--date-format {pattern}: %M is the minute; the month is %m")
        if "%p" in pattern and "%I" not in pattern:
            raise OptionError(f"--date-format {pattern}: with %p, the hour is %I")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(f"--encoding {self.encoding}: there is no such encoding") from None

    def _check_combination(self) -> None:
        readings = ("above", "below", "bins", "when")
        timing = ("by", "since", "before", "calendar")
        for option, others in {
            "records": ("item", "lat", "intervals"),
            "intervals": ("item", "lat", "time", "resample", "columns", "exclude", *readings, *timing),
            "lat": ("item", *readings),
            "bins": ("above", "below"),
            "transaction": ("value", "when", "resample"),
            "item": ("columns",) if self._given("value") else ("columns", "exclude"),
        }.items():
            if self._given(option) and self._given(*others):
                raise OptionError(f"{flag(option)} can't be used with {flag(self._given(*others)[0])}")
        needs: list[tuple[str, tuple[str, ...]]] = [("transaction", ("item",)), ("value", ("item",))]
        needs += [] if self._values else [("value", readings)]
        needs += [("lat", ("lon",)), ("lon", ("lat",)), ("lat", ("grid",))]
        needs += [("start", ("interval",)), ("interval", ("start",))]
        needs += [("item", ("value",))] if self.has_readings and not self.only_conditions else []
        for option, others in needs:
            if self._given(option) and not self._given(*others):
                raise OptionError(f"{flag(option)} needs {' or '.join(map(flag, others))} here")


READING = options_of(ReadOptions)


def _cutoffs(given: Any, option: str) -> Cutoffs:
    if hasattr(given, "keys"):
        return {str(name): _limit(value, option) for name, value in given.items()}
    one = isinstance(given, str) or not np.iterable(given)
    return _limit(given, option) if one else [_limit(value, option) for value in given]


def _condition(given: object) -> Condition:
    text = str(given).strip()
    parts = re.fullmatch(r"([^<>]*[^<>=\s])\s*([<>]=?)\s*([^<>=\s]+)", text)
    if not parts:
        raise OptionError(
            f"--when {text}: expected a column, one of > >= < <=, and a number or a percentile, as in 'PM2.5>75'. "
            "Quote it for the shell, and repeat --when for each condition"
        )
    return Condition(text, parts[1], parts[2], _limit(parts[3], "when"))


def _limit(given: object, option: str) -> Limit:
    percentile = re.fullmatch(r"[pP](.+)", str(given).strip())
    number = _number(percentile[1] if percentile else str(given))
    if number is None or (percentile and not 0 <= number <= 100):
        raise OptionError(f"{flag(option)} {given}: expected a number, or a percentile from p0 to p100")
    return Limit(number, bool(percentile))


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None

"""The options of `read`, which say what a file is."""

import codecs
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data import thresholds
from gpumine.errors import OptionError, flag
from gpumine.keywords import several
from gpumine.messages import closest

Names = str | Sequence[str]
Cutoff = float | str | Mapping[str, float | str] | Sequence[float | str]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "|": "|"}


class ReadKeywords(TypedDict, total=False):
    time: Names | None
    item: str | None
    transaction: Names | None
    value: str | None
    above: Cutoff | None
    below: Cutoff | None
    bins: int | None
    records: bool
    intervals: bool
    lat: str | None
    lon: str | None
    grid: int | None
    columns: Names | None
    exclude: Names | None
    resample: thresholds.Threshold | None
    missing: Any
    date_format: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    separator: str | None
    header: int | str | None


def check_keywords(given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            hint = "; pass it to gpumine.read" if name in ReadKeywords.__annotations__ else closest(name, known)
            raise OptionError(f"there is no option {name!r}{hint}")


@dataclass
class ReadOptions:
    """`ReadKeywords`, checked against each other."""

    time: Any = None
    item: Any = None
    transaction: Any = None
    value: Any = None
    above: Any = None
    below: Any = None
    bins: Any = None
    records: bool = False
    intervals: bool = False
    lat: Any = None
    lon: Any = None
    grid: Any = None
    columns: Any = None
    exclude: Any = None
    resample: Any = None
    missing: Any = None
    date_format: Any = None
    decimal: Any = None
    encoding: Any = None
    sheet: Any = None
    separator: Any = None
    header: Any = None
    values: bool = False  # no keyword: readings are wanted as they are

    @classmethod
    def of(cls, keywords: Mapping[str, Any], values: bool = False) -> "ReadOptions":
        check_keywords(keywords, list(ReadKeywords.__annotations__))
        return cls(**keywords, values=values)

    def __post_init__(self) -> None:
        self._check_combination()
        if self.bins is not None:
            self.bins = thresholds.whole(self.bins, "bins", least=2)
            if self.bins > 1000:
                raise OptionError(f"--bins {self.bins}: at most 1,000 bins are allowed")
        if self.grid is not None:
            self.grid = thresholds.whole(self.grid, "grid")
            if self.grid > 1_000_000:
                raise OptionError(f"--grid {self.grid}: a grid has at most 1,000,000 cells a side")
        if self.resample is not None:
            self.resample = thresholds.amount(self.resample, "resample")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal {self.decimal}: expected . or ,")
        self._check_dialect()
        pattern = self.date_format or ""
        if "%M" in pattern and "%H" not in pattern and "%I" not in pattern:
            raise OptionError(f"--date-format {pattern}: %M is the minute; the month is %m")
        if "%p" in pattern and "%I" not in pattern:
            raise OptionError(f"--date-format {pattern}: with %p, the hour is %I")
        self.missing = [str(code).strip() for code in several(self.missing) if code is not None]
        for option in ("above", "below"):
            given = getattr(self, option)
            if isinstance(given, str | int | float):
                cutoff(given, option)
            elif hasattr(given, "keys"):
                setattr(self, option, dict(given.items()))
            elif given is not None and np.iterable(given):
                setattr(self, option, list(given))

    @property
    def any_given(self) -> bool:
        return bool(self.missing) or self._given(*(each.name for each in fields(self) if each.name != "missing")) != []

    @property
    def numbered(self) -> bool:
        return isinstance(self.time, str) and self.time.lower() == "row"

    @property
    def has_readings(self) -> bool:
        return self._given("above", "below", "bins", "values") != []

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
        first, last = (thresholds.whole(end, "header") for end in thresholds.ends(self.header, "header", single=True))
        return first, max(first, last)

    @property
    def names_columns(self) -> bool:
        clock = self.time is not None and not self.numbered
        return clock or self.names_a_layout or self._given("columns", "exclude") != []

    @cached_property
    def missing_numbers(self) -> list[float]:
        return [number for code in self.missing if (number := _number(code.replace(",", "."))) is not None]

    @property
    def has_percentiles(self) -> bool:
        cutoffs = [*_each_cutoff(self.above), *_each_cutoff(self.below)]
        return any(str(each).strip().lower().startswith("p") for each in cutoffs)

    def needing_all_input(self) -> str:
        """Name an option that can't be applied row by row, if there is one."""
        return "a percentile" if self.has_percentiles else next(map(flag, self._given("bins", "grid", "intervals")), "")

    def is_missing(self, text: str) -> bool:
        return not text or text in self.missing or (bool(self.missing) and _number(text) in self.missing_numbers)

    def without_missing(self, names: pa.Array) -> pa.Array:
        """Make the names that stand for a missing item null."""
        if not self.missing:
            return names
        return pc.if_else(
            pa.array([self.is_missing(name or "") for name in names.to_pylist()], pa.bool_()), None, names
        )

    def _given(self, *options: str) -> list[str]:
        return [name for name in options if getattr(self, name) is not None and getattr(self, name) is not False]

    def _check_dialect(self) -> None:
        if self.separator is not None:
            self.separator = _SEPARATORS.get(str(self.separator).lower(), self.separator)
            if self.separator not in _SEPARATORS.values():
                raise OptionError(f"--separator {self.separator}: expected , ; | tab or space")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(f"--encoding {self.encoding}: there is no such encoding") from None
        _ = self.header_lines

    def _check_combination(self) -> None:
        readings = ("above", "below", "bins")
        for option, others in {
            "records": ("item", "lat", "intervals", *readings),
            "intervals": ("item", "lat", "time", "resample", "columns", "exclude", *readings),
            "lat": ("item", *readings),
            "bins": ("above", "below"),
            "transaction": ("value", "resample"),
            "item": ("columns",) if self._given("value") else ("columns", "exclude"),
        }.items():
            if self._given(option) and self._given(*others):
                raise OptionError(f"{flag(option)} can't be used with {flag(self._given(*others)[0])}")
        needs: list[tuple[str, tuple[str, ...]]] = [("transaction", ("item",)), ("value", ("item",))]
        needs += [] if self.values else [("value", readings)]
        needs += [("lat", ("lon",)), ("lon", ("lat",)), ("lat", ("grid",))]
        needs += [("item", ("value",))] if self.has_readings else []
        for option, others in needs:
            if self._given(option) and not self._given(*others):
                raise OptionError(f"{flag(option)} needs {' or '.join(map(flag, others))} here")


def cutoff(given: Any, option: str) -> tuple[float, bool]:
    """Parse a reading's threshold, and say whether it is a percentile."""
    percentile = re.fullmatch(r"[pP](.+)", str(given).strip())
    number = _number(percentile[1] if percentile else str(given))
    if number is None or (percentile and not 0 <= number <= 100):
        raise OptionError(f"{flag(option)} {given}: expected a number, or a percentile from p0 to p100")
    return number, bool(percentile)


def _each_cutoff(given: Any) -> list[Any]:
    if hasattr(given, "keys"):
        return [value for _, value in given.items()]
    return several(given)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None

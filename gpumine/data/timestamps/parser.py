"""From columns of any type to exact timestamps."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.clock import UNITS, Clock, Stamps
from gpumine.data.names import is_missing
from gpumine.data.timestamps.dates import DateSpelling, Refusal, by_code, is_date, is_time_of_day
from gpumine.data.timestamps.drift import EvenGrid, without_drift
from gpumine.data.timestamps.ticks import (
    NUMBER,
    OFFSET,
    Column,
    dated_stamps,
    digits_as_dates,
    integers,
    iso_stamps,
    number_stamps,
)
from gpumine.errors import InputError, LimitError, OptionError, Place
from gpumine.messages import quoted

type Where = Callable[[int], Place]  # names the place of a row, for messages

PLAIN_NUMBERS = "none"  # as a date format
_UNIX_DIGITS = {"%s": 0, "%ms": 3, "%us": 6, "%ns": 9}


def is_timestamp(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text)) or is_date(text)


def could_be_timestamp(text: str) -> bool:
    """Like `is_timestamp`, but with a decimal comma too."""
    return bool(re.fullmatch(NUMBER, text.replace(",", "."))) or is_date(text)


def _first_failure(values: Column, convert: Callable[[Column], object]) -> int:
    """Find the first value that Arrow refuses to convert, since its errors don't say."""
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            convert(values[low:middle])
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low


class TimeParser:
    """Parses the timestamps of one input, in one go or block by block."""

    def __init__(self, date_format: str | None = None, decimal_comma: bool = False, spreadsheet: bool = False) -> None:
        self._unix_digits = _UNIX_DIGITS.get(date_format or "")
        self._may_be_dates = date_format is None  # if they are numbers such as 20240130
        self._format = None if date_format in (*_UNIX_DIGITS, PLAIN_NUMBERS) else date_format
        self._spelling = DateSpelling(self._format)
        self._dated = True if self._format else None
        self._decimal_comma, self._spreadsheet = decimal_comma, spreadsheet
        self._grid = EvenGrid()

    def parse(self, columns: Sequence[Column], where: Where) -> Stamps:
        """Take one column; a date and a time; or year, month, day and so on down to the second."""
        columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in columns]
        for column in columns:
            if column.null_count or (pa.types.is_floating(column.type) and not pc.all(pc.is_finite(column)).as_py()):
                blank = pc.invert(pc.is_finite(column)) if pa.types.is_floating(column.type) else column.is_null()
                raise InputError.of(where(pc.index(blank.fill_null(True), True).as_py()), "the timestamp is missing")
        stamps = self._one(columns[0], where) if len(columns) == 1 else self._several(columns, where)
        if stamps.clock.dated:
            return without_drift(stamps) if self._spreadsheet else stamps
        return stamps if self._unix_digits is None else _unix(stamps, self._unix_digits, where)

    def _one(self, column: Column, where: Where) -> Stamps:
        kind = column.type
        if pa.types.is_date(kind):
            return dated_stamps(column.cast(pa.timestamp("s")))
        if pa.types.is_timestamp(kind):
            return dated_stamps(column, pc.local_timestamp(column) if kind.tz else None, kind.tz)
        if pa.types.is_duration(kind):
            return dated_stamps(column.cast(pa.int64()).cast(pa.timestamp(kind.unit)))

        def refuse(row: int, problem: str, kind: type[InputError] = InputError) -> InputError:
            value = _text(column[row : row + 1], where)[0].as_py().strip()
            return kind.of(where(row), "the timestamp " + (f"{quoted(value)} {problem}" if value else "is missing"))

        if self._dated is None:
            self._dated = not re.fullmatch(NUMBER, self._pointed(_text(column[:1], where))[0].as_py().strip())
        if self._dated:
            return self._dates(_text(column, where), refuse)
        stamps = self._numbers(column, where, refuse)
        if self._may_be_dates and (pattern := digits_as_dates(stamps, refuse)):
            self._format, self._spelling, self._dated = pattern, DateSpelling(pattern), True
            return self._dates(pa.array(stamps.ticks).cast(pa.string()), refuse)
        self._may_be_dates = False
        return stamps

    def _numbers(self, column: Column, where: Where, refuse: Refusal) -> Stamps:
        if not pa.types.is_floating(column.type):
            with contextlib.suppress(pa.ArrowInvalid):
                column[:64].cast(pa.int64())  # a failing cast is slow to say so
                return Stamps(integers(column))
        text = self._pointed(_text(column, where))
        try:
            exact = number_stamps(text, refuse)
        except LimitError:
            floats = np.asarray(pc.utf8_trim_whitespace(text).cast(pa.float64()))
            if snapped := self._grid.snapped(floats):
                return snapped
            if not pa.types.is_floating(column.type):
                raise
            # Other floats end in noise too, which is dropped only because the column has no room for it.
            digits = min(18, 15 - len(str(int(np.abs(floats).max()))))
            return number_stamps(_text(pa.array(floats.round(digits)), where), refuse)
        return self._grid.evened(exact)

    def _pointed(self, text: Column) -> Column:
        return pc.replace_substring(text, ",", ".") if self._decimal_comma else text

    def _dates(self, text: Column, refuse: Refusal) -> Stamps:
        if not self._format:
            with contextlib.suppress(pa.ArrowInvalid):
                return iso_stamps(text)
        text = pc.utf8_trim_whitespace(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
        if is_time_of_day(text[0].as_py()) and not is_date(text[0].as_py()) and not self._format:
            raise refuse(0, "has no date; join it to a date column, as in --time Date,Time")
        coded = pc.dictionary_encode(text)
        refuse_distinct = by_code(refuse, coded)
        iso = self._spelling.to_iso(coded.dictionary, refuse_distinct)
        zoned = pc.match_substring_regex(iso, "T.*" + OFFSET)
        if (odd := pc.index(zoned, not zoned[0].as_py()).as_py()) >= 0:
            raise refuse_distinct(odd, f"has {'no' if zoned[0].as_py() else 'a'} UTC offset, unlike the first")
        late = pc.match_substring(iso, "T24:00:00").to_numpy(zero_copy_only=False)  # the next midnight
        iso = pc.replace_substring(iso, "T24:00:00", "T00:00:00")
        try:
            stamps = iso_stamps(iso)
        except pa.ArrowInvalid:
            raise refuse_distinct(_first_failure(iso, iso_stamps), "isn't a date-time") from None
        return stamps.later(late * 86400 * stamps.clock.per_unit)[coded.indices.to_numpy()]

    def _several(self, columns: list[Column], where: Where) -> Stamps:
        if pa.types.is_duration(columns[-1].type):
            date, later = (self.parse(part, where) for part in (columns[:-1], columns[-1:]))
            return date.refined(later.clock.digits).later(later.refined(date.clock.digits).ticks)
        texts = [pc.utf8_trim_whitespace(_text(column[:1], where))[0].as_py() for column in columns]
        if self._format and len(self._format.split()) == len(columns):
            return self._one(pc.binary_join_element_wise(*(_text(column, where) for column in columns), " "), where)
        if is_time_of_day(texts[1]) and [text.upper() for text in texts[2:]] in ([], ["AM"], ["PM"]):
            date, *time = (pc.utf8_trim_whitespace(_text(column, where)) for column in columns)
            date = pc.replace_substring_regex(date, r"[ T]00:00:00(\.0+)?$", "")
            return self._one(pc.binary_join_element_wise(date, *time, " "), where)
        if self._format or is_date(texts[0]) or re.fullmatch(r"\d{8}", texts[0]):
            stamps, clock = self._one(columns[0], where), columns[1:]
            if not stamps.clock.dated:
                raise InputError.of(where(0), f"{quoted(texts[0])} isn't a date; give its --date-format")
        else:
            stamps, clock = _calendar(columns[:3], where), columns[3:]
        if clock and re.fullmatch(r"\d{3,}", texts[-len(clock)]):
            problem = "isn't an hour; give a --date-format with a part for each column, such as '%Y-%m-%d %H%M'"
            raise InputError.of(where(0), f"{quoted(texts[-len(clock)])} {problem}")
        if len(clock) > 3:
            raise OptionError("--time takes at most year, month, day, hour, minute and second")
        units = (("hour", 24, 3600), ("minute", 59, 60), ("second", 60, 1))
        for column, (name, most, seconds) in zip(clock, units, strict=False):
            stamps = stamps.later(_part(column, name, 0, most, where) * seconds * stamps.clock.per_unit)
        return stamps


def _unix(stamps: Stamps, unit_digits: int, where: Where) -> Stamps:
    """Take numbers as seconds since 1970, or as their thousandths and so on."""
    stamps = Stamps(stamps.ticks, Clock(True, stamps.clock.digits + unit_digits))
    stamps = stamps.refined(-(-stamps.clock.digits // 3) * 3)
    if stamps.clock.digits > 9 or int(np.abs(stamps.ticks).max()) > 10**11 * stamps.clock.per_unit:
        raise InputError.of(
            where(int(np.abs(stamps.ticks).argmax())),
            "that is no time since 1970 in this unit; --date-format takes %s for seconds, or %ms, %us or %ns",
        )
    return dated_stamps(pa.array(stamps.ticks, pa.timestamp(UNITS[stamps.clock.digits])))


def _text(column: Column, where: Where) -> Column:
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError.of(where(0), f"a timestamp can't be of type {column.type}") from None


def _part(column: Column, name: str, least: int, most: int, where: Where) -> np.ndarray:
    def refuse(row: int, *_: object) -> InputError:
        return InputError.of(where(row), f"{quoted(column[row])} isn't a {name} from {least} to {most}; check --time")

    stamps = number_stamps(_text(column, where), refuse)
    values, rest = np.divmod(stamps.ticks, stamps.clock.per_unit)
    if (wrong := (rest != 0) | (values < least) | (values > most)).any():
        raise refuse(int(wrong.argmax()))
    return np.asarray(values)


def _calendar(columns: list[Column], where: Where) -> Stamps:
    year, month = _part(columns[0], "year", 1000, 9999, where), _part(columns[1], "month", 1, 12, where)
    day = _part(columns[2], "day", 1, 31, where) if len(columns) > 2 else np.ones_like(year)
    months = ((year - 1970) * 12 + month - 1).view("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).view("timedelta64[D]")
    if (wrong := days.astype("datetime64[M]") != months).any():
        row = int(wrong.argmax())
        raise InputError.of(where(row), f"{months[row]} has no day {day[row]}")
    return Stamps(days.view(np.int64) * 86400, Clock(dated=True))


def stamps_of(times: Any, parser: TimeParser, where: Where) -> Stamps:
    if not hasattr(times, "dtype") and not isinstance(times, pa.Array | pa.ChunkedArray):
        times = list(times)
        kinds = set(map(type, times))
        if kinds != {int} and kinds != {float}:  # text keeps UTC offsets, nanoseconds and every digit
            times = [None if is_missing(time) else str(time) for time in times]
    try:
        column = times if isinstance(times, pa.Array | pa.ChunkedArray) else pa.array(times, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = pa.array(list(map(str, times)))
    return parser.parse([column], where)

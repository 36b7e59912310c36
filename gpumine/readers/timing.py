"""The options that act on timestamps once they are parsed: a clock for numbered rows, limits, and calendar items."""

import contextlib
import math
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import MOST_TICKS, UNITS, Clock, Stamps
from gpumine.data.database import Database, with_items
from gpumine.data.steps import MOST_MONTHS
from gpumine.data.thresholds import Amount
from gpumine.data.timestamps.parser import PLAIN_NUMBERS, TimeParser
from gpumine.errors import InputError, OptionError, flag
from gpumine.messages import DAYS, MONTHS
from gpumine.readers.options import ReadOptions

_CALENDAR_NAMES = {"hour": [str(hour) for hour in range(24)], "weekday": DAYS, "month": MONTHS}
_THURSDAY = 3  # of 1970-01-01
_DAYS_IN_EVERY_MONTH = 28


def _moment(options: ReadOptions, option: str, dated: bool | None) -> Stamps:
    """Parse a time as the data spells it, or as ISO 8601 does."""
    text = str(getattr(options, option)).strip()
    for spelling in dict.fromkeys([options.date_format, None] if dated else [PLAIN_NUMBERS, options.date_format]):
        with contextlib.suppress(InputError):
            moment = TimeParser(spelling).parse([pa.array([text])], lambda _: flag(option))
            if dated in (None, moment.clock.dated):
                break
    else:
        kind = (
            "a date or a date-time, such as 2024-03-01"
            if dated is not False
            else "a plain number, as the timestamps are"
        )
        raise OptionError(f"{flag(option)} {text}: expected {kind}")
    if moment.clock.dated and not re.search(r"\d{4}", text):
        raise OptionError(f"{flag(option)} {text}: give the year in four digits, as in 2024-03-01")
    return moment


def clocked(numbers: Stamps, options: ReadOptions) -> Stamps:
    """Give rows that are numbered from 1 the times that `start` and `interval` say."""
    if not (interval := options.row_interval):
        return numbers
    stamps = _spaced(_moment(options, "start", interval.is_duration or None), interval, numbers.ticks - 1)
    if zone := getattr(getattr(options.start, "tzinfo", None), "key", None):  # whose offset may change
        times = pa.array(stamps.ticks, pa.timestamp(UNITS[stamps.clock.digits], zone))
        return TimeParser().parse([times], lambda _: "--start")
    return stamps


def _spaced(start: Stamps, interval: Amount, rows: np.ndarray) -> Stamps:
    if interval.unit == "mo" and start.clock.dated:
        return start[np.zeros_like(rows)].later(_months(start, interval, rows))
    for digits in UNITS if start.clock.dated else range(19):
        start = start.refined(digits)
        step = interval.ticks(start.clock)
        if step.denominator == 1 and abs(int(start.ticks[0])) + step * int(rows.max(initial=0)) <= MOST_TICKS:
            return start[np.zeros_like(rows)].later(rows * int(step))
    raise interval.refuse("the timestamps would need more than 64 bits")


def _months(start: Stamps, interval: Amount, rows: np.ndarray) -> np.ndarray:
    wall = start.clock.wall(start.local)
    month = wall.astype("datetime64[M]")
    if interval.value.denominator > 1 or wall - month >= np.timedelta64(_DAYS_IN_EVERY_MONTH, "D"):
        raise interval.refuse("give whole months, from a day that every month has")
    if interval.value * int(rows.max(initial=0)) > MOST_MONTHS:
        raise interval.refuse("the timestamps would span more than 10,000 years")
    return np.asarray(((month + rows * int(interval.value)).astype(wall.dtype) - month).view(np.int64))


def _limit(stamps: Stamps, options: ReadOptions, option: str) -> tuple[np.ndarray, Fraction]:
    """Give ticks, and a limit that can be compared with them. One with no UTC offset is on the data's wall clock."""
    moment = _moment(options, option, stamps.clock.dated)
    if moment.clock.zone is not None and stamps.clock.zone is None:
        raise OptionError(f"{flag(option)} {getattr(options, option)}: the timestamps have no UTC offset, so give none")
    on_wall = moment.clock.zone is None or stamps.clock.calendar
    limit = Fraction(int((moment.local if on_wall else moment.ticks)[0]) * stamps.clock.per_unit, moment.clock.per_unit)
    return stamps.local if on_wall else stamps.ticks, limit


def passed(stamps: Stamps, options: ReadOptions, option: str) -> np.ndarray:
    """Mark the times that have reached `since`, or `before`. If it isn't given, all have or none has."""
    if getattr(options, option) is None:
        return np.full(len(stamps), option == "since")
    ticks, limit = _limit(stamps, options, option)
    return np.asarray(ticks >= math.ceil(limit))


def rows_in_time(stamps: Stamps, options: ReadOptions) -> np.ndarray:
    rows = np.flatnonzero(passed(stamps, options, "since") & ~passed(stamps, options, "before"))
    if not len(rows):
        first, last = (stamps.label(int(row)) for row in (stamps.ticks.argmin(), stamps.ticks.argmax()))
        raise InputError(f"no row lies within --since and --before; the times run from {first} to {last}")
    return rows


def with_since(database: Database, options: ReadOptions) -> Database:
    """Have the first gap run from `since`."""
    if options.since is None:
        return database
    stamps = database.stamps.refined(_moment(options, "since", database.clock.dated).clock.digits)
    (ticks, limit), first = _limit(stamps, options, "since"), int(stamps.ticks.argmin())
    if (
        stamps.clock.zone and not stamps.clock.calendar and ticks is not stamps.ticks
    ):  # the clocks may have changed since
        wall = pa.array([int(limit)], pa.timestamp(UNITS[stamps.clock.digits]))
        ticks, limit = (
            stamps.ticks,
            pc.assume_timezone(wall, stamps.clock.zone, ambiguous="earliest", nonexistent="latest")[0].value,
        )
    early = max(0, int(ticks[first]) - int(limit))  # a step may start before it
    if int(stamps.ticks.max()) - int(stamps.ticks[first]) + early >= MOST_TICKS:
        raise OptionError(f"--since {options.since}: that is too far from the timestamps for 64 bits")
    return replace(database, stamps=stamps, since=int(stamps.ticks[first]) - early)


def calendar_cells(stamps: Stamps, parts: list[str]) -> ItemLists:
    if not stamps.clock.dated:
        raise OptionError("--calendar needs date-times; see --time, or give --start and --interval")
    names = [f"{part}={name}" for part in parts for name in _CALENDAR_NAMES[part]]
    firsts = np.cumsum([0, *(len(_CALENDAR_NAMES[part]) for part in parts[:-1])])
    codes = np.stack([_calendar_part(stamps.clock, stamps.local, part) for part in parts], axis=1) + firsts
    return ItemLists(range(0, codes.size + 1, len(parts)), codes.ravel(), pa.array(names))


def _calendar_part(clock: Clock, ticks: np.ndarray, part: str) -> np.ndarray:
    unit, offset = {"hour": ("h", 0), "weekday": ("D", _THURSDAY), "month": ("M", 0)}[part]
    return (clock.wall(ticks).astype(f"datetime64[{unit}]").view(np.int64) + offset) % len(_CALENDAR_NAMES[part])


def with_calendar(database: Database, options: ReadOptions) -> Database:
    if not options.calendar_parts:
        return database
    return with_items(database, calendar_cells(database.stamps, options.calendar_parts), np.arange(len(database)))

"""Which of a table's columns is the clock."""

import re
import shlex

from gpumine.errors import InputError, OptionError
from gpumine.readers.dates import is_date, is_time_of_day
from gpumine.readers.options import ReadOptions
from gpumine.readers.table import Source, find_columns, match_column
from gpumine.readers.ticks import NUMBER
from gpumine.wording import listed

_CLOCK_NAMES = ("ts", "time", "timestamp")
_TIME_OF_DAY_NAMES = r"^(time|hour|clock|(uhr)?zeit|heure|h?ora|tijd)\b"
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_CALENDAR_NAMES = "|".join([*_PARTS, "week.*", "quarter"])


def clock_candidates(source: Source) -> list[str]:
    dates, times = [], []
    for name, sample in source.samples():
        if sample and not re.fullmatch(NUMBER, sample[0]):
            if all(map(is_time_of_day, sample)) and not all(map(is_date, sample)):
                if re.search(_TIME_OF_DAY_NAMES, name, re.I):  # and not a duration, say
                    times.append(name)
            elif 2 * sum(map(is_date, sample[:3])) >= len(sample[:3]):
                dates.append(name)
    if len(dates) == len(times) == 1 and not re.search(r":(?!00)|[ T](?!00)\d+:", " ".join(source.sample(dates[0]))):
        return [f"{dates[0]},{times[0]}"]
    return dates or [name for name in source.names if name.casefold() in _CLOCK_NAMES]


def _check_parts(names: list[str]) -> None:
    """Refuse split time columns whose names say that they aren't what their place makes them."""
    first = names[0].casefold()
    if first in _PARTS:
        placed = zip(names, _PARTS, strict=False)
    elif len(names) > 3:
        placed = zip(names[1:], _PARTS[1:], strict=False)
    elif "date" in first:
        placed = zip(names[1:], _PARTS[3:], strict=False)
    else:
        return
    for name, part in placed:
        if name.casefold() != part and re.fullmatch(_CALENDAR_NAMES, name.casefold()):
            order = "year, month, day, hour, minute and second in that order"
            raise OptionError(f"--time takes {order}; {name} isn't the {part}")


def time_columns(source: Source, options: ReadOptions, notes: list[str]) -> list[str]:
    """Find the clock. None of the columns is if the rows are to be numbered."""
    if any(map(is_date, source.names[:2])) and options.names_a_layout and not all(map(is_date, source.names[1:])):
        raise InputError(f"{source.label} has no header: its first row starts {listed(source.names, 3)}")
    if options.numbered:
        return []
    if str(options.time).lower() == "first" and match_column(source, "first") is None:
        return source.names[:1]
    if options.time is not None:
        named = find_columns(source, options.time, "time")
        if len(named) > 1:
            _check_parts(named)
        return named
    found = clock_candidates(source)
    if len(found) > 1:
        raise OptionError(f"{source.label} has several date-time columns; choose with --time from {listed(found)}")
    if not found and not any(sample for _, sample in source.samples()) and not source.in_memory:
        raise InputError(f"{source.label} has no rows")
    if not found and options.names_a_layout and not source.in_memory:
        raise OptionError(
            f"{source.label} has no date-time column; give --time COLUMN (or several, as in --time year,month,day), "
            f"or --time row to number the rows. Its columns are {listed(source.names)}"
        )
    if not found:
        notes.append("no timestamps were found, so the rows are numbered from 1")
        return []
    note = f"the clock is {found[0] or 'the unnamed column'}"
    if "," not in found[0] and (hour := match_column(source, "hour")) and ":" not in "".join(source.sample(found[0])):
        note += f" alone; for hours too, give --time {shlex.quote(f'{found[0]},{hour}')}"
    notes.append(note)
    return find_columns(source, found[0], "time")

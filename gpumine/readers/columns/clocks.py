"""Which of a table's columns is the clock. One is chosen only if it is the one candidate."""

import re
import shlex

from gpumine.data.timestamps.dates import is_date, is_time_of_day
from gpumine.data.timestamps.ticks import NUMBER
from gpumine.errors import InputError, OptionError
from gpumine.messages import listed
from gpumine.readers.columns.table import Source, find_columns, match_column
from gpumine.readers.options import ReadOptions

PARTS = ("year", "month", "day", "hour", "minute", "second")
CALENDAR_NAMES = "|".join(
    [*PARTS, "week[ _]?(?:day|no|num|number)?", "(?:week|day)[ _]?of[ _]?(?:week|year)", "quarter"]
)

_WHOLE_NAMES = r"ts|time|timestamp|date|datetime|datum"  # of a column that is a clock even if it holds numbers
_TIME_OF_DAY_NAMES = r"(time|hour|clock|(uhr)?zeit|heure|h?ora|tijd)\b"
_QUALIFIER = r"(?: ?[(\[].*[)\]]| \w{1,5}| of day)?"  # as in "Time (UTC)"
_HINTS_AT_TIME = r"(?:^|[\W_])(time|hour|hr|hh|hhmm(ss)?|hrmn|minute|(uhr)?zeit|stunde|heure|h?ora|tijd|uur)(?:$|[\W_])"
_HAS_TIME = r":(?!00)\d|[ T](?!00?:)\d+:|T(?!000000)\d{6}"  # other than midnight


def names_a_clock(name: str) -> bool:
    return bool(re.match(rf"#? ?({_WHOLE_NAMES}|when|year|{_TIME_OF_DAY_NAMES})(?![a-z])", name, re.I))


def clock_candidates(source: Source) -> list[list[str]]:
    """List the ways of reading a clock from the columns, the likeliest first."""
    dates, times, named = list[str](), list[str](), list[str]()
    for name, cell in source.first_cells():
        whole_name = re.fullmatch(_WHOLE_NAMES, name, re.I)
        if cell and not re.fullmatch(NUMBER, cell):
            sample = source.sample(name)[:3]
            if all(map(is_time_of_day, sample)) and not all(map(is_date, sample)):
                times.append(name)
                continue
            if 2 * sum(map(is_date, sample)) >= len(sample):
                dates.append(name)
                continue
        if whole_name and cell:
            eight_digits = name.casefold() in ("date", "datum") and re.fullmatch(r"\d{8}", source.sample(name)[0])
            (dates if eight_digits else named).append(name)
    if indexed := [name for name in dates if name in source.index]:
        dates, named = indexed, []
    if not dates:
        index = [name for name in source.index if re.fullmatch(NUMBER, "".join(source.sample(name)[:1]))]
        index = index if len(source.index) == 1 else []
        clocks = [[name] for name in dict.fromkeys([*index, *named])]
        return clocks or _calendar_parts(source) or [[name] for name in times if names_a_clock(name)]
    timed = [name for name in dates if re.search(_HAS_TIME, " ".join(source.sample(name)))]
    if timed:
        rivals = [name for name in dates if name not in timed and not _is_date_of(source, name, timed[0])]
        return [[name] for name in (*timed, *rivals, *named)]
    if len(dates) > 1:
        return [[name] for name in (*dates, *named)]
    return _with_time_of_day(source, dates[0], times, named)


def _with_time_of_day(source: Source, date: str, times: list[str], named: list[str]) -> list[list[str]]:
    """Join a date to the time of day beside it. A column that may or may not be that leaves two candidates."""
    rivals = [[name] for name in named]
    surely = [name for name in times if re.fullmatch(_TIME_OF_DAY_NAMES + _QUALIFIER, name, re.I)]
    if surely:
        halves = [name for name, cell in source.first_cells() if cell.upper() in ("AM", "PM")]
        return [[date, name, *halves[:1]] for name in surely] + rivals
    if hours := _leading_parts(source, PARTS[3:]):
        return [[date, *hours], *rivals]
    days = source.sample(date)
    if len(set(days)) < len(days):
        times = times + [name for name in source.names if name not in (date, *times) and _hints_at_time(name)]
    elif len(days) > 2:  # a row a day needs no finer clock, and its times are of something else, such as sunrise
        times = []
    return [*([date, name] for name in times), *rivals, [date]]


def _hints_at_time(name: str) -> bool:
    return bool(re.search(_HINTS_AT_TIME, re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", name), re.I))


def _is_date_of(source: Source, date: str, time: str) -> bool:
    pairs = zip(source.sample(date), source.sample(time), strict=False)
    return all(moment.startswith(day.partition(" ")[0]) for day, moment in pairs)


def _leading_parts(source: Source, parts: tuple[str, ...]) -> list[str]:
    found = []
    for part in parts:
        column = match_column(source, part)
        if column is None or not all(re.fullmatch(r"\d{1,4}(\.0)?", cell) for cell in source.sample(column)):
            break
        found.append(column)
    return found


def _calendar_parts(source: Source) -> list[list[str]]:
    """Take year, month and so on, unless another column looks like a finer part."""
    parts = _leading_parts(source, PARTS)
    others = [name for name in source.names if name not in parts]
    finer = any(_hints_at_time(name) or (len(parts) < 3 and re.search("day|week|date", name, re.I)) for name in others)
    return [parts] if len(parts) > 1 and not finer and not source.in_memory else []


def _check_parts(names: list[str]) -> None:
    """Refuse split time columns whose names say that they aren't what their place makes them."""
    first = names[0].casefold()
    if first in PARTS:
        placed = zip(names, PARTS, strict=False)
    elif len(names) > 3:
        placed = zip(names[1:], PARTS[1:], strict=False)
    elif "date" in first:
        placed = zip(names[1:], PARTS[3:], strict=False)
    else:
        return
    for name, part in placed:
        if name.casefold() != part and re.fullmatch(CALENDAR_NAMES, name.casefold()):
            order = "year, month, day, hour, minute and second in that order"
            raise OptionError(f"--time takes {order}; {name} isn't the {part}")


def _refuse_day_numbers(source: Source, name: str) -> None:
    """A spreadsheet's dates are numbers of days, once they have lost their format."""
    first = "".join(source.sample(name)[:1])
    if name.casefold() in ("date", "datum", "datetime") and re.fullmatch(r"\d{1,6}(\.\d+)?", first):
        raise OptionError(
            f"{source.label}: the column {name!r} holds numbers such as {first}, and not dates; save them as dates, "
            f"or give --time {name}, with a --date-format if they spell one"
        )


def time_columns(source: Source, options: ReadOptions, notes: list[str]) -> list[str]:
    """Find the clock. None of the columns is if the rows are to be numbered."""
    if options.numbered:
        return []
    if str(options.time).lower() == "first" and match_column(source, "first") is None:
        return source.names[:1]
    if options.time is not None:
        named = find_columns(source, options.time, "time")
        if len(named) > 1:
            _check_parts(named)
        return named
    taken = options.role_columns
    found = [clock for clock in clock_candidates(source) if not taken.intersection(map(str.casefold, clock))]
    if len(found) > 1:
        ways = [f"--time {shlex.quote(','.join(clock))}" for clock in found[:5]]
        raise OptionError(
            f"{source.label} has several date-time columns or other candidates for the clock; give "
            f"{' or '.join(ways)}. To join a date and a time, give both, with a --date-format if they are plain digits"
        )
    if found:
        _refuse_day_numbers(source, found[0][0])
        notes.append(f"the clock is {','.join(found[0]) or 'the unnamed column'}")
        return found[0]
    if not any(cell for _, cell in source.first_cells()) and not source.in_memory:
        raise InputError(f"{source.label} has no rows")
    if options.names_a_layout and not (source.in_memory or options.wants_values):
        raise OptionError(
            f"{source.label} has no date-time column; give --time COLUMN (or several, as in --time year,month,day), "
            f"or --time row to number the rows (with --start and --interval to date them). "
            f"Its columns are {listed(source.names)}"
        )
    notes.append("no timestamps were found, so the rows are numbered from 1")
    return []

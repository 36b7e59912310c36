"""Everyday spellings of dates and times, rewritten as ISO 8601 for Arrow to parse.

The distinct dates of a column are few, so `strptime` tries every format on all of them: the
column as a whole settles day-first against month-first. Month names are English in any locale.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from gpumine.errors import AmbiguousInput, InputError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: f"M{n}" for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_FILLER = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of")

DAY_FIRST, MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_NAMED_MONTH = ("%d M%m %Y", "%d M%m %y", "M%m %d %Y", "M%m %d %y", "%Y M%m %d")
_NO_DAY = ("%Y %m", "%m %Y", "M%m %Y", "%Y M%m")
_FORMATS = ("%Y %m %d", *DAY_FIRST, *MONTH_FIRST, *_NAMED_MONTH, *_NO_DAY)

_TIME = (
    r"(?P<hour>\d\d?)(?P<minute>[:.]\d\d)(?:(?P<second>[:.]\d\d)(?P<fraction>[.,]\d+)?)?\s*(?P<half>[ap]\.?m\.?)?"
    r"\s*(?:(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)"
)
_SPLIT = rf"(?i)^(?P<date>.*?\d|.*?[a-z])(?:(?:,?\s+(?:at\s+)?|T){_TIME})?$"
_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|\d{4}[-/]\d\d|\d\d?[-/]\d{4}"

# Spellings that become a date and then a time, as (pattern, replacement).
_REORDERINGS = (
    (r"^(.*[a-zA-Z] +\d\d?) (\d\d:\d\d:\d\d(?:\.\d+)?(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # ctime: the year last
    (r"^(\d\d/[a-zA-Z]{3}/\d{4}):", r"\1 "),  # web servers' logs
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),  # ISO 8601's basic form
    (r"^((?:19|20)\d\d)(\d\d)(\d\d) (\d\d?:)", r"\1-\2-\3 \4"),
    (r"^(\d\d?:\d\d(?::\d\d)?(?: ?[aApP][mM])?),? (\S*\d[-/.]\S+)$", r"\2 \1"),  # the time first
    (r"( \d\d?) ?([aApP][mM])$", r"\1:00 \2"),
)
_DIGITS = {"%Y": 4, "%y": 2, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%j": 3}
_LAST_TWO_DIGIT_YEAR = 2049


class Refusal(Protocol):
    """Words a problem with the value in some row."""

    def __call__(self, row: int, problem: str, kind: type[InputError] = InputError, /) -> InputError: ...


def by_code(refuse: Refusal, coded: pa.Array) -> Refusal:
    """Refuse a distinct value of a dictionary array, at the first row that has it."""
    return lambda code, problem, kind=InputError: refuse(pc.index(coded.indices, code).as_py(), problem, kind)


def is_time_of_day(text: str) -> bool:
    if re.fullmatch(r"\d\d? ?[ap]m", text, re.I):
        return True
    return bool(re.fullmatch(_TIME, text, re.I)) and (":" in text or text.count(".") > 1)


def is_date(text: str) -> bool:
    if len(text) >= 80 or not re.search(r"\d", text):
        return False
    for pattern, replacement in _REORDERINGS:
        text = re.sub(pattern, replacement, text)
    parts = re.match(_SPLIT, text)
    if parts is None:
        return False
    words = _normalised(parts["date"])
    shaped = "M" in words or re.fullmatch(_DATE, parts["date"])
    return bool(shaped and (re.match(r"\d{4}-\d\d-\d\d$", parts["date"]) or any(_date(words, f) for f in _FORMATS)))


def _normalised(text: str) -> str:
    words = re.findall(r"\d+|[^\W\d]+", text.lower())
    return " ".join(_MONTH_NUMBERS.get(word, word) for word in words if not _FILLER.fullmatch(word))


def _parsed(text: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None


def _date(text: str, pattern: str) -> str | None:
    parsed = _parsed(text, pattern)
    return parsed.date().isoformat() if parsed else None


class DateSpelling:
    """Rewrites one column. What it settles stays settled, for a stream's later rows."""

    def __init__(self, date_format: str | None) -> None:
        self._given = date_format
        self._order: tuple[str, ...] | None = None

    def to_iso(self, text: pa.Array, refuse: Refusal) -> pa.Array:
        if self._given and re.search("%[HIcX]", self._given):
            return self._by_format(text, refuse, datetime.isoformat)
        for pattern, replacement in () if self._given else _REORDERINGS:
            text = pc.replace_substring_regex(text, pattern, replacement)
        parts = pc.extract_regex(text, _SPLIT)
        dates = pc.if_else(parts.is_valid(), parts.field("date"), text)
        if self._given:
            dates = self._by_format(dates, refuse, lambda time: time.date().isoformat())
        else:
            dates = self._settle(dates, refuse)
        return pc.binary_join_element_wise(dates, _times(parts, refuse), "T")

    def _by_format(self, text: pa.Array, refuse: Refusal, spell: Callable[[datetime], str]) -> pa.Array:
        coded = pc.dictionary_encode(text)
        pattern = self._given or ""
        parsed = [_parsed(_padded(value, pattern), pattern) for value in coded.dictionary.to_pylist()]
        if None in parsed:
            raise by_code(refuse, coded)(parsed.index(None), f"doesn't fit --date-format {self._given}")
        spelt = [spell(time) for time in parsed if time]
        return pa.array(_in_one_run_of_years(spelt) if "%y" in pattern else spelt).take(coded.indices)

    def _settle(self, dates: pa.Array, refuse_row: Refusal) -> pa.Array:
        coded = pc.dictionary_encode(dates)
        values, refuse = coded.dictionary.to_pylist(), by_code(refuse_row, coded)
        orders = [self._order] if self._order else [DAY_FIRST, MONTH_FIRST]
        readings: dict[tuple[str, ...], list[str]] = {order: [] for order in orders}
        for index, words in enumerate(map(_normalised, values)):
            for order, found in list(readings.items()):
                formats = (f for f in _FORMATS if f in order or f not in DAY_FIRST + MONTH_FIRST)
                if date := next(filter(None, (_date(words, f) for f in formats)), None):
                    found.append(date)
                else:
                    del readings[order]
            if not readings:
                problem = "isn't a date like the others" if index else "isn't a number or a date-time"
                raise refuse(index, f"{problem}; if it is one, give its --date-format")
        first, *others = readings.values()
        if not self._order and _could_be_year_first(values, list(readings.values())):
            one, other = (values[0][2].join(order) for order in (("%y", "%m", "%d"), ("%d", "%m", "%y")))
            raise refuse(
                0,
                f"could be year-first or year-last; give a --date-format, such as '{one}' or '{other}'",
                AmbiguousInput,
            )
        if others and first != others[0]:
            index = next(i for i, date in enumerate(first) if date != others[0][i])
            one, other = (_example_format(values[index], order) for order in (("%d", "%m"), ("%m", "%d")))
            problem = "could be day-first or month-first, and no other date settles it"
            raise refuse(index, f"{problem}; give --date-format '{one}' or '{other}'", AmbiguousInput)
        self._order = None if others else next(iter(readings))
        two_digits = not any(re.search(r"\d{4}", value) for value in values)
        return pa.array(_in_one_run_of_years(first) if two_digits else first, pa.string()).take(coded.indices)


def _could_be_year_first(values: list[str], year_last: list[list[str]]) -> bool:
    """Whether dates such as 24/03/09 fit both ways. Many that are in order in only one way leave no doubt."""
    dates = [re.fullmatch(r"\d\d[-/]\d\d[-/]\d\d", value) and _date(_normalised(value), "%y %m %d") for value in values]
    if not all(dates):
        return False
    return _in_order(list(map(str, dates))) or not any(map(_in_order, year_last))


def _in_order(dates: list[str]) -> bool:
    return sorted(dates) in (dates, dates[::-1])


def _in_one_run_of_years(times: list[str]) -> list[str]:
    """Give two-digit years the centuries that keep them closest together, ending by 2049."""
    years = sorted({int(time[2:4]) for time in times})
    following = [*years[1:], years[0] + 100]
    last = max(zip(years, following, strict=True), key=lambda pair: pair[1] - pair[0])[0]
    last = _LAST_TWO_DIGIT_YEAR - (_LAST_TWO_DIGIT_YEAR - last) % 100
    return [f"{last - (last - int(time[2:4])) % 100}{time[4:]}" for time in times]


def _padded(text: str, pattern: str) -> str:
    """Put back the leading zeros that a time such as 000010 loses when it is stored as a number."""
    words, parts = text.split(" "), pattern.split(" ")
    if len(words) != len(parts):
        return text
    widths = (sum(_DIGITS.get(part[at : at + 2], -99) for at in range(0, len(part), 2)) for part in parts)
    return " ".join(word.zfill(width) if word.isdecimal() else word for word, width in zip(words, widths, strict=True))


def _example_format(date: str, order: tuple[str, str]) -> str:
    fields = iter([*order, "%Y" if re.search(r"\d{4}", date) else "%y"])
    return re.sub(r"\d+", lambda _: next(fields, ""), date)


def _times(parts: pa.Array, refuse: Refusal) -> pa.Array:
    """Spell the time of day and the offset in full. Midnight stands in where there is none."""

    def field(name: str, default: str = "", start: int = 0) -> pa.Array:
        values = pc.utf8_slice_codeunits(parts.field(name), start)
        return pc.if_else(pc.equal(values, ""), default, values)

    hours, half = field("hour", "0").cast(pa.int64()).to_numpy(), pc.utf8_lower(field("half"))
    morning, evening = (pc.starts_with(half, letter).to_numpy(zero_copy_only=False) for letter in "ap")
    if ((hours > 12) & morning).any():
        raise refuse(int(((hours > 12) & morning).argmax()), "isn't a time of day")
    hours = hours - 12 * ((hours == 12) & morning) + 12 * ((hours < 12) & evening)
    zone = pc.if_else(pc.and_(pc.not_equal(field("utc"), ""), pc.equal(field("offset"), "")), "Z", field("offset"))
    clock = [pc.utf8_lpad(pa.array(hours).cast(pa.string()), 2, "0"), ":", field("minute", "00", 1), ":"]
    fraction = pc.utf8_rtrim(pc.binary_join_element_wise(".", field("fraction", "", 1), ""), ".0")
    return pc.binary_join_element_wise(*clock, field("second", "00", 1), fraction, zone, "")

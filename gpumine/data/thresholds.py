"""Counts, percentages and durations, resolved exactly and in one place. Nothing is guessed."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data.clock import Clock, plain
from gpumine.errors import OptionError, flag

type Threshold = int | float | str | Decimal | Fraction | timedelta
type Range = str | tuple[Threshold, Threshold]

_NUMBER = r"(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:e[-+]?\d{1,2})?"
_SPELLINGS = {
    Fraction(1, 10**9): "ns",
    Fraction(1, 10**6): "us µs",
    Fraction(1, 1000): "ms",
    Fraction(1): "s sec secs second seconds",
    Fraction(60): "min mins minute minutes",
    Fraction(3600): "h hr hrs hour hours",
    Fraction(86400): "d day days",
}
_UNITS = {name: ("s", size) for size, names in _SPELLINGS.items() for name in names.split()}
_UNITS |= dict.fromkeys(["w", "week", "weeks"], ("w", Fraction(604800)))
_UNITS |= dict.fromkeys(["mo", "month", "months"], ("mo", Fraction(1)))
_UNITS |= dict.fromkeys(["y", "year", "years"], ("mo", Fraction(12)))
_UNITS |= {"": ("", Fraction(1)), "%": ("%", Fraction(1, 100))}


@dataclass(frozen=True)
class Amount:
    """A threshold as given. `unit` is "" for a number, "%" for a share of 1, "mo" for months, and
    "s" or "w" for seconds, the latter given in weeks."""

    value: Fraction
    unit: str
    option: str
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def is_duration(self) -> bool:
        return self.unit in ("s", "w", "mo")

    def refuse(self, problem: str) -> OptionError:
        return OptionError(f"{flag(self.option)} {self.text}: {problem}")

    def exact(self) -> Fraction:
        """Give the value for a kernel, which has 64 bits for each of its terms."""
        if max(self.value.as_integer_ratio()) >= 2**62:
            raise self.refuse("give at most 16 digits")
        return self.value

    def of(self, whole: int, least: int = 1) -> int:
        """Resolve a count or a share of `whole`, which is rounded up."""
        return max(least, math.ceil(self.value * whole)) if self.unit == "%" else int(self.value)

    def ticks(self, clock: Clock, span: int | None = None) -> Fraction:
        """Resolve a gap in time. A share is one of `span`, where that makes sense."""
        if self.unit == "%":
            if span is None:
                raise self.refuse("give a number or a duration, not a percentage")
            return self.value * span
        if self.is_duration and not clock.dated:
            raise self.refuse("the timestamps are plain numbers, so give a plain number rather than a duration")
        if clock.dated and not self.unit and self.value:
            raise self.refuse(
                f"the timestamps are date-times, so give a unit, as in {self}s, {self}min, {self}h or {self}d"
            )
        if self.unit == "mo":
            raise self.refuse("months and years vary in length, so give this in days, as in 30d")
        return self.value * clock.per_unit

    def resolved(self, to: object) -> str:
        """Say what this came to, for the summary."""
        return f"{self.option} {self}" + (f" = {to}" if str(to) != self.text else "")

    def resolved_gap(self, clock: Clock, ticks: Fraction) -> str:
        return self.resolved(clock.gap(ticks) if self.unit == "%" else self)


def amount(value: object, option: str) -> Amount:
    """Parse any threshold that isn't negative."""
    if value is None:
        raise OptionError(f"{flag(option)} is needed")
    if isinstance(value, timedelta | np.timedelta64):
        value = _spell_duration(value)
    text = plain(value) if isinstance(value, Fraction) else str(value).strip()
    if isinstance(value, Fraction) and value >= 0:
        return Amount(value, "", option, text)
    given = Amount(Fraction(0), "", option, text)
    if text.startswith("-"):
        raise given.refuse("it can't be negative")
    term = rf"({_NUMBER})\s*([a-zµ%]*)\s*"
    terms = re.findall(term, text.lower()) if re.fullmatch(f"(?>{term}){{1,4}}", text.lower()) else []
    if any(unit == "m" for _, unit in terms):
        raise given.refuse("write min for minutes or mo for months")
    kinds = {_UNITS.get(unit, ("?",))[0] for _, unit in terms}
    if not terms or "?" in kinds or (len(terms) > 1 and not kinds <= {"s", "w"}):
        raise given.refuse(
            "expected a number (50), a percentage (5%) or, for time, a duration (90s, 15min, 2h, 1d, 1w)"
        )
    total = sum((Fraction(number) * _UNITS[unit][1] for number, unit in terms), Fraction(0))
    return Amount(total, min(kinds), option, text)


def _spell_duration(value: timedelta | np.timedelta64) -> str:
    if isinstance(value, np.timedelta64):
        return str(value).replace("milliseconds", "ms").replace("microseconds", "us").replace("nanoseconds", "ns")
    nanoseconds = value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0)
    return Clock(True, 9).gap(nanoseconds)


def count(value: object, option: str, least: int = 1, durations: bool = False) -> Amount:
    """Parse a whole number or a percentage."""
    given = amount(value, option)
    if given.is_duration and not durations:
        raise given.refuse("expected a count or a percentage, not a duration")
    if not given.unit and given.value.denominator > 1:
        hint = f"; did you mean {plain(given.value * 100)}%?" if given.value < 1 else ""
        raise given.refuse(f"a count is a whole number{hint}")
    if given.unit == "%" and given.value > 1:
        raise given.refuse("a percentage can't be over 100%")
    if (least and not given.value) or (not given.unit and given.value < least):
        raise given.refuse(f"it must be at least {least}, or a percentage above 0")
    return given


def whole(value: object, option: str, least: int = 1) -> int:
    """Parse a whole number."""
    given = amount(value, option)
    if given.unit or given.value.denominator > 1 or given.value < least:
        raise given.refuse(f"expected a whole number, at least {least}")
    return int(given.value)


def optional_whole(value: object, option: str) -> int | None:
    return None if value is None else whole(value, option)


def length(value: object, option: str = "max_length", default: int = UNLIMITED) -> int:
    """Parse a limit on a pattern's length."""
    return min(optional_whole(value, option) or default, UNLIMITED)


def percentage(value: object, option: str) -> Amount:
    """Parse a share, which has to be written as a percentage."""
    given = amount(value, option)
    if given.unit != "%" and (given.value or given.unit):
        hint = plain(given.value * 100 if given.value <= 1 else given.value)
        raise given.refuse("expected a percentage" + ("" if given.unit else f"; did you mean {hint}%?"))
    if given.value > 1:
        raise given.refuse("it must lie between 0% and 100%")
    return given


def ends(value: object, option: str, single: bool = False) -> tuple[object, Any]:
    """Split "A:B" or a pair. With `single`, one value stands for both ends."""
    if value is None:
        raise OptionError(f"{flag(option)} is needed")
    parts = value.split(":") if isinstance(value, str) else value if isinstance(value, tuple | list) else [value]
    if len(parts) != 2 and not (single and len(parts) == 1):
        raise OptionError(f"{flag(option)} {value}: expected a range A:B")
    return parts[0], parts[-1]


def check_order(low: Amount, high: Amount, backwards: bool) -> None:
    if backwards:
        raise OptionError(f"{flag(low.option)} {low}:{high} is backwards; did you mean {high}:{low}?")

"""Cutting time into equal steps of the data's own wall clock."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gpumine.data.clock import MOST_TICKS, Clock, Stamps, median_gap
from gpumine.data.thresholds import Amount

MOST_MONTHS = 120_000

_DAY = 86400
_MONDAY = 4 * _DAY  # the first one of 1970
_MONTH_DAYS = 365.25 / 12
_RHYTHMS = (3600, _DAY, 7 * _DAY, 365.25 * _DAY)
_ROUND_GAPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600, 43200, _DAY)
_FEWEST_GAPS = 10  # that show a clock to be regular


@dataclass(frozen=True)
class Steps:
    """Step k starts at `origin + k * size`, in ticks of `clock` or, if `monthly`, in months."""

    clock: Clock
    origin: int
    size: int
    monthly: bool = False
    slack: int = 0  # ticks by which a row may be early for its step

    def __str__(self) -> str:
        return self.spell(1)

    def spell(self, steps: int) -> str:
        length = self.size * steps
        if self.monthly:
            return f"{length}mo" if length % 12 else f"{length // 12}y"
        return self.clock.gap(length)

    def index(self, stamps: Stamps) -> np.ndarray:
        """Give the step of each timestamp."""
        local = stamps.refined(self.clock.digits).local // 10 ** max(0, stamps.clock.digits - self.clock.digits)
        local = local + self.slack if self.slack else local
        return ((self.clock.months(local) if self.monthly else local) - self.origin) // self.size

    def start(self, index: np.ndarray) -> Stamps:
        """Give the wall-clock time at which each of some steps starts."""
        starts = self.origin + np.asarray(index, np.int64) * self.size
        if self.monthly:
            starts = starts.view("datetime64[M]").astype("datetime64[s]").view(np.int64) * self.clock.per_unit
        return Stamps(starts, Clock(self.clock.dated, self.clock.digits))

    def calendar(self) -> list[float]:
        """Give the lengths, in steps, that people's rhythms tend to have."""
        if self.monthly:
            return [12 / self.size]
        return [seconds * self.clock.per_unit / self.size for seconds in _RHYTHMS] if self.clock.dated else []

    def before_start(self, periods: np.ndarray | int) -> np.ndarray:
        """Count the steps before the first midnight, for a period of whole days, or Monday, for one of whole weeks."""
        steps = np.zeros_like(periods, np.int64)
        for unit in (_DAY, 7 * _DAY) if self.clock.dated and not self.monthly else ():
            ticks = unit * self.clock.per_unit
            into = (self.origin - _MONDAY * self.clock.per_unit) % ticks
            whole = np.asarray(periods, np.int64) % (ticks // math.gcd(ticks, self.size)) == 0
            steps = np.where(whole, 0 if into < self.size else -((into - ticks) // self.size), steps)
        return steps

    def count(self, given: Amount) -> Fraction:
        """Say how many steps a duration is."""
        if self.monthly != (given.unit == "mo") and self.clock.dated:
            raise given.refuse(f"it can't be counted in steps of {self}; give a number of them, or count in 1mo or 1d")
        return (given.value if self.monthly else given.ticks(self.clock)) / self.size


def steps_of(size: Amount, stamps: Stamps) -> Steps:
    """Lay out steps from the first timestamp, which for date-times is rounded down to a boundary."""
    if not size.value:
        raise size.refuse("it must be above 0")
    clock = stamps.clock
    if size.unit == "mo" and clock.dated:
        if size.value.denominator > 1 or size.value > MOST_MONTHS:
            raise size.refuse("give a whole number of months, up to 10,000 years")
        months, first = int(size.value), int(clock.months(stamps.local.min(keepdims=True))[0])
        return Steps(clock, first - first % math.gcd(months, 12), months, monthly=True)
    while size.ticks(stamps.clock).denominator > 1:
        if stamps.clock.digits >= (9 if clock.dated else 18):
            raise size.refuse("it is finer than a timestamp can be")
        stamps = stamps.refined(stamps.clock.digits + (3 if clock.dated else 1))
    clock, first = stamps.clock, int(stamps.local.min())
    ticks = int(size.ticks(clock))
    if ticks > MOST_TICKS:
        raise size.refuse("it is longer than any span of timestamps can be")
    if clock.dated and size.unit == "w":
        first -= (first - _MONDAY * clock.per_unit) % math.gcd(ticks, 604800 * clock.per_unit)
    elif clock.dated:
        first -= first % math.gcd(ticks, 86400 * clock.per_unit)
    return Steps(clock, first, ticks)


def natural_steps(stamps: Stamps) -> Steps:
    """Lay out the longest steps that every timestamp falls on."""
    clock, local = stamps.clock, stamps.local
    size = int(np.gcd.reduce(np.diff(local))) or 1
    if clock.dated and size % (86400 * clock.per_unit) == 0:
        months = clock.months(local)
        gaps = np.diff(months)
        monthly = Steps(clock, int(months.min()), int(np.gcd.reduce(gaps)) or 1, monthly=True)
        into = local - monthly.start(monthly.index(stamps)).ticks
        left = Steps(clock, 1, 1, monthly=True).start(months).ticks - local
        if gaps.any() and not (np.ptp(into) and np.ptp(left)):  # always the same day from one end
            return monthly
    return Steps(clock, int(local.min()), size)


def usual_steps(stamps: Stamps) -> Steps:
    """Lay out the clock's own steps, even if its rows come a little early or late."""
    exact, clock = natural_steps(stamps), stamps.clock
    gaps = np.diff(stamps.local)
    gaps = gaps[gaps > 0]
    if exact.monthly or len(gaps) < _FEWEST_GAPS:
        return exact
    usual = median_gap(gaps)
    if usual < (7 if clock.dated else 20) * exact.size:
        return exact
    counts = np.rint(gaps / usual)
    if np.mean(np.abs(gaps / usual - counts) < 0.15) < 0.9 or np.mean(counts == 1) < 0.6 or np.mean(counts == 0) > 0.02:
        return exact
    if clock.dated and (monthly := _monthly_steps(stamps, usual)):
        return monthly
    mean = float(gaps[counts == 1].mean())
    unit = 10 ** max(0, len(str(usual)) - 2)
    rounded = [*(seconds * clock.per_unit for seconds in _ROUND_GAPS if clock.dated), round(mean / unit) * unit]
    size = (
        usual
        if np.mean(gaps == usual) > 0.5
        else next((each for each in rounded if abs(each / mean - 1) < 0.02), usual)
    )
    first = int(stamps.local.min())
    boundary = (first + size // 2) // size * size
    return Steps(clock, boundary if abs(boundary - first) < size / 10 else first, size, slack=size // 2)


def _monthly_steps(stamps: Stamps, usual: int) -> Steps | None:
    """Take rows that come about once in some months, such as on the last working day."""
    day = _DAY * stamps.clock.per_unit
    months = round(usual / day / _MONTH_DAYS)
    if not months or abs(usual / day - months * _MONTH_DAYS) > 2:
        return None
    times = np.unique(stamps.local)
    for slack in (0, 15 * day):  # the second suits rows that fall on either side of a month's end
        index = stamps.clock.months(times + slack)
        if (np.diff(index) % months == 0).all() and np.diff(index).all():
            return Steps(stamps.clock, int(index[0]), months, monthly=True, slack=slack)
    return None

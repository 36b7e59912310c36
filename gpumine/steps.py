"""Cutting time into equal steps of the data's own wall clock."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gpumine.clock import MOST_TICKS, Clock, Stamps
from gpumine.thresholds import Amount

_MONDAY = 4 * 86400  # the first one of 1970


@dataclass(frozen=True)
class Steps:
    """Step k starts at `origin + k * size`, in ticks of `clock` or, if `monthly`, in months."""

    clock: Clock
    origin: int
    size: int
    monthly: bool = False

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
        return ((_months(self.clock, local) if self.monthly else local) - self.origin) // self.size

    def start(self, index: np.ndarray) -> Stamps:
        """Give the wall-clock time at which each of some steps starts."""
        starts = self.origin + np.asarray(index, np.int64) * self.size
        if self.monthly:
            starts = starts.view("datetime64[M]").astype("datetime64[s]").view(np.int64) * self.clock.per_unit
        return Stamps(starts, Clock(self.clock.dated, self.clock.digits))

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
        if size.value.denominator > 1 or size.value > 120_000:
            raise size.refuse("give a whole number of months, up to 10,000 years")
        months, first = int(size.value), int(_months(clock, stamps.local.min(keepdims=True))[0])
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
        months = _months(clock, local)
        gaps = np.diff(months)
        monthly = Steps(clock, int(months.min()), int(np.gcd.reduce(gaps)) or 1, monthly=True)
        into = local - monthly.start(monthly.index(stamps)).ticks
        left = Steps(clock, 1, 1, monthly=True).start(months).ticks - local
        if gaps.any() and not (np.ptp(into) and np.ptp(left)):  # always the same day from one end
            return monthly
    return Steps(clock, int(local.min()), size)


def _months(clock: Clock, local: np.ndarray) -> np.ndarray:
    return clock.wall(local).astype("datetime64[M]").view(np.int64)

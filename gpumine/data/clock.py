"""What timestamps mean. They are held as int64 ticks, so every comparison is exact."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.errors import InputError, LimitError

type Time = int | float | Decimal | datetime  # a timestamp, as Python has it

UNITS = {0: "s", 3: "ms", 6: "us", 9: "ns"}
MOST_TICKS = 2**63 - 2  # the widest span, which leaves room to add one
ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)

_YEARS_1_TO_9999 = (-62135596800, 253402300799)
_SECONDS = (("w", 604800), ("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


@dataclass(frozen=True)
class Clock:
    """A tick is 10**-digits of a plain number or, if `dated`, of a second since 1970."""

    dated: bool = False
    digits: int = 0
    zone: str | None = None  # a name or a fixed offset; "" where offsets change with no zone named
    calendar: bool = False  # ticks follow the zone's wall clock, so that every day is as long

    @property
    def per_unit(self) -> int:
        return int(10**self.digits)

    def gap(self, ticks: int | Fraction) -> str:
        """Spell a gap as an option would take it, such as `90min` or `0.25`."""
        amount = Fraction(ticks, self.per_unit)
        if not self.dated:
            return plain(amount)
        for unit, seconds in _SECONDS:
            if amount and amount % seconds == 0:
                if unit in ("min", "s") and amount > 120 * seconds:  # 16h45min, rather than 1005min
                    rest = amount % (60 * seconds)
                    return self.gap((amount - rest) * self.per_unit) + f"{rest // seconds}{unit}"
                return f"{amount // seconds}{unit}"
        return f"{plain(amount)}s" if amount >= 1 or not amount else f"{plain(amount * 1000)}ms"

    def round_gaps(self, longest: int) -> list[str]:
        """Spell some round lengths, rising from a tick to one that is `longest` or more."""
        ticks = [digit * 10**power for power in range(19) for digit in (1, 2, 5)]
        if self.dated:
            ticks = [each * self.per_unit for each in (*ROUND_SECONDS[:-1], *(86400 * days for days in ticks))]
        return [self.gap(each) for each in ticks[: bisect_left(ticks, longest) + 1]]

    def months(self, local: np.ndarray) -> np.ndarray:
        """Count the months since January 1970, on the wall clock."""
        return self.wall(local).astype("datetime64[M]").view(np.int64)

    def wall(self, ticks: np.ndarray) -> np.ndarray:
        """Give ticks as NumPy values, for labels and axes."""
        if self.dated:
            return np.asarray(ticks, np.int64).view(f"datetime64[{UNITS[self.digits]}]")
        return ticks / self.per_unit if self.digits else ticks

    def label(self, tick: int) -> str:
        if not self.dated:
            return plain(Fraction(int(tick), self.per_unit))
        return str(np.datetime_as_string(self.wall(np.array([tick]))[0], unit="auto")).replace("T", " ")


def plain(number: Fraction) -> str:
    """Spell a number in full, with no exponent."""
    return f"{(Decimal(number.numerator) / number.denominator).normalize():f}"


@dataclass(frozen=True)
class Stamps:
    """Some timestamps. `ticks` is elapsed time; `shifted` is the wall clock where that differs."""

    ticks: np.ndarray
    clock: Clock = Clock()
    shifted: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, index: slice | np.ndarray) -> "Stamps":
        return Stamps(self.ticks[index], self.clock, None if self.shifted is None else self.shifted[index])

    @property
    def local(self) -> np.ndarray:
        return self.ticks if self.shifted is None else self.shifted

    def label(self, row: int) -> str:
        return self.clock.label(self.local[row])

    def later(self, ticks: int | np.ndarray) -> "Stamps":
        return Stamps(self.ticks + ticks, self.clock, None if self.shifted is None else self.shifted + ticks)

    def refined(self, digits: int) -> "Stamps":
        """Give the same times in ticks of at least that many digits."""
        if digits <= self.clock.digits:
            return self
        factor = 10 ** (digits - self.clock.digits)
        if len(self) and max(int(self.local.max()), -int(self.local.min())) * factor > MOST_TICKS:
            raise LimitError(f"timestamps this large can't have {digits} decimals in 64 bits; round them")
        shifted = None if self.shifted is None else self.shifted * factor
        return Stamps(self.ticks * factor, replace(self.clock, digits=digits), shifted)

    def to_arrow(self, index: slice | np.ndarray = slice(None)) -> pa.Array:
        """Give some of the times in their own clock. Arrow has no type for changing offsets: those lose theirs."""
        clock, ticks = self.clock, self.ticks[index]
        if clock.dated:
            ticks = ticks if clock.zone and not clock.calendar else self.local[index]
            if clock.digits < 9:  # a step that ends after 9999-12-31 would be beyond Python's dates
                ticks = ticks.clip(_YEARS_1_TO_9999[0] * clock.per_unit, _YEARS_1_TO_9999[1] * clock.per_unit)
            if clock.zone and clock.calendar:
                wall = pa.array(ticks, pa.timestamp(UNITS[clock.digits]))
                return pc.assume_timezone(wall, clock.zone, ambiguous="earliest", nonexistent="latest")
            return pa.array(ticks, pa.timestamp(UNITS[clock.digits], clock.zone or None))
        if clock.digits and len(self) and max(-self.ticks[0], self.ticks[-1]) >= 10**15:  # more than a float holds
            return pa.array(ticks).cast(pa.decimal128(38)).view(pa.decimal128(38, clock.digits))
        return pa.array(clock.wall(ticks))

    def to_list(self) -> list[Time]:
        values = self.to_arrow().to_pylist()
        if self.clock.zone != "" or self.clock.calendar:
            return values
        offsets = ((self.local - self.ticks) // self.clock.per_unit).tolist()
        return [time.replace(tzinfo=timezone(timedelta(seconds=s))) for time, s in zip(values, offsets, strict=True)]


def median_gap(gaps: np.ndarray) -> int:
    """Give the upper median, which is one of the gaps."""
    return int(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2])


def numbered(count: int, first: int = 1) -> Stamps:
    return Stamps(np.arange(first, first + count, dtype=np.int64))


def joined(parts: Sequence[Stamps]) -> Stamps:
    """Put timestamps of one kind end to end, on the finest of their clocks."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if len({(part.clock.dated, part.clock.zone is None) for part in parts}) > 1:
        raise InputError("the timestamps mix numbers, date-times with a UTC offset and date-times without one")
    parts = [part.refined(max(part.clock.digits for part in parts)) for part in parts]
    clock = parts[0].clock if len({part.clock for part in parts}) == 1 else replace(parts[0].clock, zone="")
    shifted = None if clock.zone is None else np.concatenate([part.local for part in parts])
    return Stamps(np.concatenate([part.ticks for part in parts]), clock, shifted)

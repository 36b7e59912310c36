"""Putting times that were computed in floating point back on their even grid, as 0.1 + 0.2 on 0.3."""

from decimal import Decimal

import numpy as np
import pyarrow as pa

from gpumine.data.clock import MOST_TICKS, UNITS, Clock, Stamps
from gpumine.data.timestamps.ticks import dated_stamps

TOLERANCE = 1e-6  # of a step. It applies to each gap, so an error may accumulate


class EvenGrid:
    """Keeps the latest time, as it was read and as it was put, so that a stream stays on one grid."""

    def __init__(self) -> None:
        self._anchor: tuple[float, Decimal] | None = None

    def evened(self, exact: Stamps) -> Stamps:
        """Snap decimal times, unless they are even already."""
        if not exact.clock.digits:
            return exact
        ticks, drifted = np.unique(exact.ticks), self._anchor and float(self._anchor[1]) != self._anchor[0]
        gaps = np.diff(ticks)
        if len(gaps) > 1 and not (gaps % gaps.min()).any() and gaps.min() < 1 / TOLERANCE and not drifted:
            latest = Decimal(int(ticks[-1])).scaleb(-exact.clock.digits)
            self._anchor = float(latest), latest
            return exact
        return self.snapped(exact.ticks / exact.clock.per_unit) or exact

    def snapped(self, times: np.ndarray) -> Stamps | None:
        known = np.unique(np.append(times, self._anchor[0]) if self._anchor else times)
        noise = 4 * float(np.spacing(np.abs(known).max()))
        fit = _fit(known, noise)
        if fit is None or noise > 8 * TOLERANCE * float(fit[0]):  # floats don't hold these times finely enough
            return None
        step, counts = fit
        slack = TOLERANCE * float(step)
        read, put = self._anchor or (known[0], _shortest(known[0] - slack, known[0] + slack))
        steps = counts[np.searchsorted(known, times)] - counts[np.searchsorted(known, read)]
        digits = max(_decimals(step), _decimals(put))
        if digits > 18 or np.abs(known).max() * 10**digits > MOST_TICKS / 2:
            return None
        self._anchor = float(times.max()), put + int(steps.max()) * step
        return Stamps(int(put.scaleb(digits)) + steps * int(step.scaleb(digits)), Clock(digits=digits))


def without_drift(stamps: Stamps) -> Stamps:
    """Snap a spreadsheet's date-times, which are floats rounded to the millisecond, to a grid of whole seconds."""
    if not stamps.clock.digits or stamps.shifted is not None:
        return stamps
    known, rows = np.unique(stamps.ticks, return_inverse=True)
    second = stamps.clock.per_unit
    fit = _fit((known - known[0]) / second, noise=0.0011)
    if fit is None or fit[0] % 1:
        return stamps
    start = (int(known[0]) + second // 2) // second
    if abs(start - known[0] / second) > max(0.0011, TOLERANCE * float(fit[0])):
        return stamps
    return dated_stamps(pa.array((start + fit[1] * int(fit[0]))[rows], pa.timestamp(UNITS[0])))


def _fit(known: np.ndarray, noise: float) -> tuple[Decimal, np.ndarray] | None:
    """Find the step of some rising times, and how many of it each lies after the first."""
    gaps = np.diff(known)
    real = gaps > 2 * noise
    if not real.any():
        return None
    counts = np.round(gaps / gaps[real].min())
    if counts.sum() > 2**53:
        return None
    each = gaps[real] / counts[real]
    step = _shortest(each.min() - noise, each.max() + noise)
    if np.abs(gaps - counts * float(step)).max() > max(noise, 2 * TOLERANCE * float(step)):
        return None
    return step, np.append(0, np.cumsum(counts)).astype(np.int64)


def _shortest(low: float, high: float) -> Decimal:
    """Give the number in a range that has the fewest decimals."""
    middle = Decimal((low + high) / 2)
    rounded = (Decimal(f"{middle:.{digits}f}") for digits in range(19))
    return next((number for number in rounded if low <= number <= high), middle)


def _decimals(number: Decimal) -> int:
    return max(0, -int(number.as_tuple().exponent))

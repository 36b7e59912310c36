"""Dividing a periodogram by its smooth background, so that noise of any colour looks the same.

The background is a robust local regression of log power on log frequency (Cleveland's LOWESS, with Huber's clipping).
What is left is calibrated so that under noise each ordinate is no worse than an exponential variable of mean 1.
"""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.periods.periodogram import Periodogram
from gpumine.native.jit import kernel

_FLOOR = 0.02  # of the mean power. It stands in for the background of a series that has only leakage
_SLOWEST_LINE, _LINE_BINS = 3, 5
_REACH = 32  # bins to each side of a local fit
_KNOT_SPACING = 8
_CLIP = 1.3  # of a residual in log power: about one and a half of its standard deviations
_ROUNDS = 8
_USUAL_TROUGHS = 0.55  # the mean square of residuals below the line. More shows a background that isn't smooth
_ROUGHNESS = 0.45
_BENDING = 0.7  # the lowest bins span several octaves, over which no background is quite straight
_LOG_VARIANCE = 0.9  # of a bin's log power, allowing for the likeness of neighbouring bins
_WIDEST_BAND = 256


class Whitened(NamedTuple):
    background: np.ndarray
    evidence: np.ndarray  # minus the log of each ordinate's p-value
    spread: float  # of power about its background: 1 for one series, and less for many independent ones


def whitened(periodogram: Periodogram) -> Whitened:
    power, bins = periodogram.power, periodogram.steps // 2
    place = np.arange(len(power)) * (periodogram.steps / periodogram.size)  # in bins
    nearest = np.minimum(np.rint(place).astype(np.int64), bins)
    binned = np.bincount(nearest, power) / np.bincount(nearest)
    if _is_noiseless(binned):
        power, binned = power + _FLOOR * power.mean(), binned + _FLOOR * power.mean()
    knots = np.unique(np.concatenate([np.arange(1, min(2 * _REACH, bins)), np.arange(bins, 0, -_KNOT_SPACING)]))
    level, doubt = _lowess(np.log(binned + 1e-12 * binned.mean()), np.log(np.maximum(np.arange(bins + 1), 1)), knots)
    background = np.interp(place, knots, np.exp(level))
    ratio = power / background
    mean, spread = _moments(ratio, place, periodogram.series)
    standard = np.maximum(1 + (ratio / mean - 1) / spread, 0)
    # The background rests on only so many bins, which makes the ratio an F variable.
    freedom = np.interp(place, knots, 1 / doubt)
    return Whitened(background * mean, freedom * np.log1p(standard / freedom), float(np.median(spread)))


def _is_noiseless(binned: np.ndarray) -> bool:
    """Whether a line or two, faster than any drift, hold nearly all the power."""
    lines = binned[_SLOWEST_LINE:]
    if len(lines) <= 3 * _LINE_BINS:
        return False
    return bool(np.partition(lines, -_LINE_BINS)[-_LINE_BINS:].sum() > 0.93 * binned.sum())


def _moments(ratio: np.ndarray, place: np.ndarray, series: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the ratio's mean and relative spread, band by band, since series may be alike at some frequencies only."""
    edges = [0, *2 ** np.arange(4, 8), *range(_WIDEST_BAND, int(place[-1]) - _WIDEST_BAND // 2, _WIDEST_BAND)]
    starts = np.searchsorted(
        place, [edge for edge in edges if not edge or 1.5 * edge < place[-1]] if series > 1 else [0]
    )
    sizes, clipped = np.diff(starts, append=len(ratio)), np.minimum(ratio, 6)
    mean = np.maximum(np.add.reduceat(clipped, starts) / sizes, 1e-9)
    deviation = np.sqrt(np.maximum(np.add.reduceat(clipped**2, starts) / sizes / mean**2 - 1, 0))
    margin = 1 + 4 / np.sqrt(sizes * place[1])
    spread = np.clip(deviation * margin, series**-0.5, 1)
    return np.repeat(mean, sizes), np.repeat(spread, sizes)


@kernel
def _lowess(y: np.ndarray, x: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a line around each knot. Gives its value there, and that value's variance."""
    level, doubt, weights = np.empty(len(knots)), np.empty(len(knots)), np.empty(2 * _REACH + 1)
    for index, knot in enumerate(knots):
        first, stop = max(1, knot - _REACH), min(len(y), knot + _REACH + 1)
        guard = (1 if knot > 2 else 0) if knot <= _REACH and len(y) > 8 else -1  # a slow rhythm would bend its own line
        total = centre = variance = value = slope = 0.0
        for at in range(first, stop):
            weights[at - first] = weight = 1 - ((at - knot) / (_REACH + 1)) ** 2
            if abs(at - knot) <= guard:
                weights[at - first] = weight = 0.0
            total += weight
            centre += weight * x[at]
            value += weight * y[at]
        centre, value = centre / total, value / total
        for at in range(first, stop):
            variance += weights[at - first] * (x[at] - centre) ** 2
        variance = max(variance, 1e-300)
        for at in range(first, stop):
            slope += weights[at - first] * (x[at] - centre) * y[at] / variance
        for _ in range(_ROUNDS):
            shift = tilt = 0.0
            for at in range(first, stop):
                residual = weights[at - first] * min(max(y[at] - value - slope * (x[at] - centre), -_CLIP), _CLIP)
                shift += residual
                tilt += residual * (x[at] - centre)
            value += shift / total
            slope += tilt / variance
            if abs(shift) < 0.01 * total and knot > _REACH:
                break
        level[index] = value + slope * (x[knot] - centre)
        troughs = 0.0
        for at in range(first, stop):
            troughs += weights[at - first] * min(y[at] - value - slope * (x[at] - centre), 0) ** 2 / total
        leverage = 1 / total + (x[knot] - centre) ** 2 / variance
        roughness = _ROUGHNESS * min(max(troughs - _USUAL_TROUGHS, 0), 1)
        doubt[index] = _LOG_VARIANCE * leverage + roughness + _BENDING / (knot + 8)
    return level, doubt

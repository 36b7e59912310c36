"""Harmonic summing, as in searches for pulsars (Ransom, Eikenberry and Middleditch, 2002).

A rhythm of period p puts its power at the frequencies j/p. Under noise the evidence at H of them sums to a gamma
variable of shape H, which gives each candidate its *surprise*: minus the log of its p-value.
"""

from typing import NamedTuple

import numpy as np

from gpumine.native.jit import kernel, spans


class Noise(NamedTuple):
    """How a sum of ordinates departs from that gamma variable."""

    variance: float  # noise that is confined to some phases of a rhythm averages out less
    coincidence: float  # what one pair of events, lined up by chance, adds at each harmonic

    def surprise(self, excess: np.ndarray | float, harmonics: np.ndarray | float) -> np.ndarray:
        """Take a sum less its mean. The tail is the saddlepoint approximation to a gamma of the same skewness."""
        variance = np.minimum(self.variance, np.maximum(harmonics, 1))
        scale = variance + self.coincidence * np.maximum(np.asarray(harmonics) - 1, 0) / 2
        shape = np.maximum(harmonics, 0.5) * variance / scale**2
        over = np.maximum(excess, 0) / scale / shape
        return np.asarray(shape * (over - np.log1p(over)) + np.log1p(np.sqrt(2 * np.pi * shape) * over))


@kernel
def best_comb(ordinates: np.ndarray, harmonics: int, first: int) -> tuple[int, float]:
    """Give the greatest sum at evenly spaced frequencies, and where its last is. That is sought from `first` on."""
    values = spans(ordinates)
    best, place, step = -np.inf, 0, 1 / harmonics
    for last in range(first, len(values)):
        total = 0.0
        for harmonic in range(1, harmonics + 1):
            total += values[int(last * harmonic * step + 0.5)]
        if total > best:
            best, place = total, last
    return place, best


@kernel
def fold(autocovariance: np.ndarray, result: np.ndarray) -> np.ndarray:
    """Sum a spectrum at all the harmonics of each whole period, given the spectrum's transform.

    That is the period times the transform's sum at the period's multiples, so all take n log n steps together.
    """
    lags, sums = spans(autocovariance), spans(result)
    stretch = 1 << 18  # of lags, read while they are in the cache
    for start in range(0, len(lags), stretch):
        stop = min(start + stretch, len(lags)) - 1
        root = int(stop**0.5) + 1
        for period in range(1, min(root, len(sums))):
            total = 0.0
            for lag in range(max(1, (start + period - 1) // period) * period, stop + 1, period):
                total += lags[lag]
            sums[period] += total
        for multiple in range(1, root + 1):
            for period in range(max(root, (start + multiple - 1) // multiple), min(stop // multiple + 1, len(sums))):
                sums[period] += lags[period * multiple]
    at_zero = lags[0] + 2 * sums[1]
    for period in range(1, len(sums)):
        sums[period] = (period * (lags[0] + 2 * sums[period]) - at_zero) / 2
    return result


def between(spectrum: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate a spectrum between its ordinates, with Lanczos' kernel."""
    near = places.astype(int)[..., None] + np.arange(-5, 7)
    offsets, last = places[..., None] - near, len(spectrum) - 1
    weights = np.sinc(offsets) * np.sinc(offsets / 6)
    return np.asarray((spectrum[(last - np.abs(last - np.abs(near))).clip(0)] * weights).sum(-1) / weights.sum(-1))

"""Power spectra, and their sums at the frequencies of each period."""

import math
from typing import Any

import numpy as np

from gpumine.engine.jit import kernel, spans
from gpumine.engine.rhythms.distances import fast_length


class Transform:
    """Between the first `steps` lags of an autocorrelation and its power spectrum."""

    def __init__(self, steps: int) -> None:
        self.steps, self.size = steps, fast_length(2 * steps)

    def lags(self, power: np.ndarray) -> np.ndarray:
        return np.fft.irfft(power, self.size)[: self.steps]

    def power(self, lags: np.ndarray) -> np.ndarray:
        return np.maximum(2 * np.fft.rfft(lags, self.size).real - lags[0], 0)

    def harmonics(self, lags: np.ndarray) -> np.ndarray:
        return _fold(lags, np.zeros(self.steps // 2 + 1))


def _blocks(bins: int, oversampling: float) -> np.ndarray:
    """Cut the spectrum into blocks, narrow at first so that they follow the steep slope of drift."""
    edges, widest = [0], max(64 * oversampling, bins / 2000)
    while edges[-1] < bins:
        edges.append(edges[-1] + int(min(max(6 * oversampling, edges[-1] / 2), widest)))
    return np.array([*(edges[:-2] or [0]), bins])


def background_of(spectrum: np.ndarray, oversampling: float) -> tuple[np.ndarray, float]:
    """Give the spectrum's local mean without its peaks, and the relative variance about that."""
    edges = _blocks(len(spectrum), oversampling)
    widths, floor = np.diff(edges), 1e-9 * spectrum.mean()
    samples = (block[:: len(block) // 1000 + 1] for block in np.split(spectrum, edges[1:-1]))
    medians = np.repeat([np.median(sample) + floor for sample in samples], widths)
    relative = spectrum / medians
    low, high = np.quantile(relative[:: len(relative) // 100_000 + 1], [0.25, 0.75])
    rough = min(1.0, ((high - low) / 1.35) ** 2)
    peak = 1 + 14 * rough + 6 * rough**0.5
    beside = np.convolve(relative > peak, np.ones(3), "same") > 0
    beside[: edges[1]] = False  # a peak this slow is drift
    clipped = np.where(beside, medians, spectrum)
    background = np.repeat(np.add.reduceat(clipped, edges[:-1]) / widths + floor, widths)
    return background, float(np.mean((clipped / background - 1) ** 2))


def between(spectrum: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate a spectrum between its bins."""
    bins = places.astype(int)[:, None] + np.arange(-7, 9)
    offsets = places[:, None] - bins
    return (spectrum.take(np.abs(bins), mode="clip") * np.sinc(offsets) * np.sinc(offsets / 8)).sum(axis=1)


def parzen(steps: int) -> np.ndarray:
    """A lag window that smooths a spectrum, and never takes from a quiet frequency beside a loud one."""
    lag = np.arange(steps) / steps
    rest = 1 - lag
    return np.where(lag < 0.5, 1 - 6 * lag * lag * rest, 2 * rest * rest * rest)


@kernel
def _fold(all_lags: Any, result: Any) -> Any:
    """For each period, sum a spectrum at its frequencies but 0, given that spectrum's transform."""
    lags, sums = spans(all_lags), spans(result)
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
        sums[period] = period * (lags[0] + 2 * sums[period]) - at_zero
    return result


@kernel
def own_parts(result: Any) -> Any:
    """Take from each period's sum those of its divisors, in place: a Möbius inversion, prime by prime."""
    sums, composite = spans(result), np.zeros(len(result), np.uint8)
    for prime in range(2, len(sums)):
        if not composite[prime]:
            for factor in range((len(sums) - 1) // prime, 0, -1):
                sums[factor * prime] -= sums[factor]
                composite[factor * prime] = 1
    return result


@kernel
def remove_leakage(spectrum: Any, background: Any, period: int, steps: int) -> None:
    """Level the spectrum under the main lobe and the side lobes of each of a period's frequencies."""
    size = 2 * (len(spectrum) - 1)
    for harmonic in range(1, period // 2 + 1):
        centre, reach = harmonic * size / period, size / period / 2
        lobe = min(reach, 2 * size / steps)  # a rhythm that waxes and wanes peaks beside its frequency
        height = 0.0
        for at in range(int(centre - lobe), min(int(centre + lobe) + 2, len(spectrum))):
            height = max(height, spectrum[at])
        for at in range(int(centre - reach) + 1, min(int(centre + reach) + 1, len(spectrum))):
            leak = 2 * height / max(1.0, (math.pi * max(0.0, abs(at - centre) - lobe / 2) * steps / size) ** 2)
            if leak > 0.05 * background[at]:
                beyond = spectrum[at] - (math.sqrt(leak) + 1.5 * math.sqrt(background[at])) ** 2
                spectrum[at] = background[at] + max(0.0, beyond)

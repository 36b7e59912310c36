"""Scoring every period from the items' autocorrelation. docs/cycles.md defines the score.

The variation that period p explains is the power spectrum summed at the frequencies j/p, which
is p times the autocorrelation summed at the multiples of p. So one transform serves every period.
The frequencies that p shares with none of its divisors are its *own*. A multiple of the true
period has nothing there, which is how it is told apart.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpumine.engine.jit import kernel, spans
from gpumine.engine.machine import Machine
from gpumine.engine.query import Transactions
from gpumine.engine.rhythms.distances import Distances, Occurrences, fast_length

FALSE_ALARM = 0.005  # the chance that noise has a clear period, by the bound in `_Noise`
OWN_CREDIT = 10  # a period is credited with at most this many times what its own frequencies explain
MOST_SETTLED = 12  # periods whose leakage is removed
_LENIENT = 5.0  # the surprise asked of a period that is related to a clear one


class _Noise(NamedTuple):
    """How a sum over each period's frequencies varies by chance."""

    deviation: np.ndarray
    loudest: np.ndarray  # the most that one frequency adds
    pair: np.ndarray  # the most that one pair of occurrences adds

    def bound(self, surprise: Any, where: Any = slice(None)) -> np.ndarray:
        """Give what the sum exceeds with a chance of about exp(-surprise), after Bernstein."""
        deviation, loudest, pair = (part[where] for part in self)
        return np.sqrt(2 * surprise * deviation**2 + (surprise * loudest) ** 2) + surprise * pair / 3


def score_periods(data: Transactions, steps: int, machine: Machine) -> np.ndarray:
    """Give the score of each period up to steps // 2, by index. The times of `data` are steps."""
    covariance, heaviest = _covariance(data, steps, machine)
    periods = np.maximum(np.arange(steps // 2 + 1), 1)
    if covariance[0] < 1e-6 * heaviest:
        return np.full(len(periods), -1.0)
    size = fast_length(2 * steps)

    def lags_of(power: np.ndarray) -> np.ndarray:
        return np.fft.irfft(power, size)[:steps]

    def power_of(lags: np.ndarray) -> np.ndarray:
        return np.maximum(2 * np.fft.rfft(lags, size).real - lags[0], 0)

    def harmonics(lags: np.ndarray) -> np.ndarray:
        return _fold(lags, np.zeros(len(periods)))

    spectrum, taper = power_of(covariance), _parzen(steps)
    blocky, spread = _background(spectrum, size / steps)
    smooth = lags_of(blocky) * taper
    background, variance = power_of(smooth), 2 * spread * harmonics(lags_of(blocky**2) * taper)
    loudest = 2 * spread * np.maximum.accumulate(background[::-1])[::-1][np.minimum(size // periods, size // 2)]
    deviations = (np.sqrt(np.abs(part)) for part in (variance, _own(variance.copy())))
    whole_noise, own_noise = (
        _Noise(d, np.minimum(loudest, (2 * spread) ** 0.5 * d), periods * heaviest) for d in deviations
    )
    surprise = np.log(2 * periods * math.log(steps) / FALSE_ALARM)  # of which short periods are asked less
    whole_chance, own_chance = whole_noise.bound(surprise), own_noise.bound(surprise)
    explained = harmonics(covariance - smooth)
    del blocky, smooth, taper, variance, loudest, surprise

    # A strong period leaks into those near its multiples. So settle the surest, remove it, and look again.
    own, settled, doubt = _own(explained.copy()), periods == 1, np.ones(len(periods))
    evidence = np.maximum(own / own_chance, explained / whole_chance)
    for _ in range(MOST_SETTLED):
        waiting = np.where(settled, 0, evidence)
        short = waiting[: math.isqrt(steps) + 1]  # these are too far apart to leak into each other
        surest = int((short if short.max() > max(1, waiting.max() / 10) else waiting).argmax())
        if waiting[surest] <= 1:
            break
        # A long, smooth rhythm fits its neighbours about as well. Its lowest frequencies place it best.
        reach = surest * surest // (4 * steps)
        near = periods[max(2, surest - reach) : surest + reach + 1]
        near = near[(explained[near] > explained[surest] - 5 * whole_noise.deviation[near]) & ~settled[near]]
        if len(near) > 2:
            placed = int(near[(_between(spectrum, size / near) + _between(spectrum, 2 * size / near)).argmax()])
            evidence[placed], own[placed], explained[placed] = evidence[surest], own[surest], explained[surest]
            surest = placed
        divisors = np.flatnonzero(~settled[: surest + 1] & (surest % periods[: surest + 1] == 0))
        evidence[divisors[:-1]] = own[divisors[:-1]] / own_noise.bound(_LENIENT, divisors[:-1])
        settled[divisors] = True
        multiples = slice(2 * surest, None, surest)
        lenient = own_noise.bound(_LENIENT + 2 * np.log(periods[multiples] / surest), multiples)
        own_chance[multiples] = np.minimum(own_chance[multiples], lenient)
        # Where a rhythm confines each item to a few offsets, so is its noise, which then averages out less.
        confined = (min(surest, 1 / max(spread, 1e-9)) - 1) * explained[surest] / (steps * covariance[0])
        doubt[multiples] = np.maximum(doubt[multiples], math.sqrt(1 + max(confined, 0)))
        _remove_leakage(spectrum, background, surest, steps)
        left = harmonics(lags_of(spectrum - background))
        own = np.where(settled, own, _own(left.copy()))
        evidence = np.where(settled, evidence, np.maximum(own / own_chance, left / whole_chance) / doubt)
    credit = np.minimum(explained - whole_noise.deviation, OWN_CREDIT * (own - own_noise.deviation))
    clear = np.flatnonzero(settled & (evidence > 1) & (periods > 1))
    outdone = (clear[:, None] % periods[clear] == 0) & (credit[clear][:, None] > credit[clear])
    credit[clear[outdone.any(axis=0)]] /= 2  # a divisor of a better period only repeats part of it
    return np.where(evidence > 1, (credit / (steps * covariance[0])).clip(1e-9, 1), np.maximum(evidence, 0) - 1)


def _covariance(data: Transactions, steps: int, machine: Machine) -> tuple[np.ndarray, float]:
    """Sum the items' autocovariances, and give the greatest weight among them.

    Each item is weighted to about the same variance, except those too rare for that to be safe.
    """
    counts = np.bincount(data.items, minlength=data.n_items)
    density = counts / steps
    weights = np.maximum(1, np.rint(1 / np.maximum(density * (1 - density), min(0.25, 3 / steps**0.5)))).astype(
        np.int64
    )
    starts = np.concatenate([[0], np.cumsum(counts)])
    by_item, expected = np.empty(len(data.items), np.int32), np.zeros(steps)
    _transpose(data, starts[:-1].copy(), by_item, weights * density, expected)
    pairs = np.zeros(steps, np.int64)
    for first, found in machine.run(
        Distances(Occurrences(by_item, starts, weights, steps), machine.threads), lambda: None
    ):
        pairs[first : first + len(found)] += found
    centring = np.cumsum(expected)[::-1] + np.cumsum(expected[::-1])[::-1]
    covariance = pairs - centring + (weights * density**2).sum() * np.arange(steps, 0, -1)
    return covariance, float(weights.max(initial=1))


def _blocks(bins: int, oversampling: float) -> np.ndarray:
    """Cut the spectrum into blocks, narrow at first so that they follow the steep slope of drift."""
    edges, widest = [0], max(64 * oversampling, bins / 2000)
    while edges[-1] < bins:
        edges.append(edges[-1] + int(min(max(6 * oversampling, edges[-1] / 2), widest)))
    return np.array([*(edges[:-2] or [0]), bins])


def _background(spectrum: np.ndarray, oversampling: float) -> tuple[np.ndarray, float]:
    """Give the spectrum's local mean without its peaks, and the relative variance about that."""
    edges = _blocks(len(spectrum), oversampling)
    widths, floor = np.diff(edges), 1e-9 * spectrum.mean()
    medians = np.repeat(
        [np.median(block[:: len(block) // 1000 + 1]) + floor for block in np.split(spectrum, edges[1:-1])], widths
    )
    relative = spectrum / medians
    low, high = np.quantile(relative[:: len(relative) // 100_000 + 1], [0.25, 0.75])
    rough = min(1.0, ((high - low) / 1.35) ** 2)
    peak = 1 + 14 * rough + 6 * rough**0.5
    beside = np.convolve(relative > peak, np.ones(3), "same") > 0
    beside[: edges[1]] = False  # a peak this slow is drift
    clipped = np.where(beside, medians, spectrum)
    background = np.repeat(np.add.reduceat(clipped, edges[:-1]) / widths + floor, widths)
    return background, float(np.mean((clipped / background - 1) ** 2))


def _between(spectrum: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate a spectrum between its bins."""
    bins = places.astype(int)[:, None] + np.arange(-7, 9)
    offsets = places[:, None] - bins
    return (spectrum.take(np.abs(bins), mode="clip") * np.sinc(offsets) * np.sinc(offsets / 8)).sum(axis=1)


def _parzen(steps: int) -> np.ndarray:
    """A lag window that smooths a spectrum, and never takes from a quiet frequency beside a loud one."""
    lag = np.arange(steps) / steps
    rest = 1 - lag
    return np.where(lag < 0.5, 1 - 6 * lag * lag * rest, 2 * rest * rest * rest)


@kernel
def _transpose(data: Any, cursors: Any, by_item: Any, loads: Any, expected: Any) -> None:
    steps, offsets, items, _ = spans(data)
    for row in range(len(steps)):
        for at in range(offsets[row], offsets[row + 1]):
            by_item[cursors[items[at]]] = steps[row]
            cursors[items[at]] += 1
            expected[steps[row]] += loads[items[at]]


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
def _own(result: Any) -> Any:
    """Take from each period's sum those of its divisors, in place: a Möbius inversion, prime by prime."""
    sums, composite = spans(result), np.zeros(len(result), np.uint8)
    for prime in range(2, len(sums)):
        if not composite[prime]:
            for factor in range((len(sums) - 1) // prime, 0, -1):
                sums[factor * prime] -= sums[factor]
                composite[factor * prime] = 1
    return result


@kernel
def _remove_leakage(spectrum: Any, background: Any, period: int, steps: int) -> None:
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

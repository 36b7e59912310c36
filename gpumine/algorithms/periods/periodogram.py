"""The periodogram of some series, each scaled to about the same variance and then summed.

Sets of items go through their exact autocovariance, on any device. Numbers, and readings with gaps, are transformed
one series at a time.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.periods.distances import Distances, Occurrences, added_up, fast_length
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import kernel, spans
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import in_order

_FINE_STEPS = 1 << 16  # up to which the frequencies are sampled four times a bin, and not twice
_TAPERED = 0.05  # of the steps, at each end
_FEW_JUMPS = 4
_OUTLIER = 8  # robust standard deviations


class Periodogram(NamedTuple):
    """`power[i]` is at i / `size` cycles a step."""

    power: np.ndarray
    steps: int
    series: int  # how many of them vary
    events: float  # how many equal impulses the variation amounts to; if few, two may line up by chance
    observed: float  # the share of the steps

    @property
    def size(self) -> int:
        return 2 * (len(self.power) - 1)


def _size(steps: int) -> int:
    return fast_length((4 if steps <= _FINE_STEPS else 2) * steps)


def _least_variance(steps: int) -> float:
    """An item that is rarer than this isn't scaled up in full, or its few occurrences would drown the rest."""
    return min(0.25, 3 / steps**0.5)


def of_items(data: Transactions, steps: int, machine: Machine) -> Periodogram:
    """The times of `data` are steps, and each item is a series of 0 and 1."""
    counts = supports(data)
    density = counts / steps
    weights = np.maximum(1, np.rint(1 / np.maximum(density * (1 - density), _least_variance(steps)))).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(counts)])
    by_item, expected, runs = np.empty(len(data.items), np.int32), np.zeros(steps), np.zeros(data.n_items, np.int64)
    _transpose(data, (starts, starts[:-1].copy(), by_item, weights * density, expected, runs))
    distances = Distances(Occurrences(by_item, starts, weights, steps), machine.threads)
    pairs = added_up(machine.run(distances, lambda: None), steps)
    centring = np.cumsum(expected)[::-1] + np.cumsum(expected[::-1])[::-1]
    covariance = pairs - centring + (weights * density**2).sum() * np.arange(steps, 0, -1)
    power = np.maximum(2 * np.fft.rfft(covariance, _size(steps)).real - covariance[0], 0)
    varying = (counts > 0) & (counts < steps)
    return Periodogram(power, steps, int(varying.sum()), float(runs[varying].sum()), 1.0)


@kernel
def _transpose(data: Transactions, arrays: tuple[np.ndarray, ...]) -> None:
    """List each item's steps, and count its runs of consecutive ones."""
    steps, offsets, items, _ = spans(data)
    starts, cursors, by_item, loads, expected, runs = spans(arrays)
    for row in range(len(steps)):
        for at in range(offsets[row], offsets[row + 1]):
            item = items[at]
            runs[item] += cursors[item] == starts[item] or by_item[cursors[item] - 1] < steps[row] - 1
            by_item[cursors[item]] = steps[row]
            cursors[item] += 1
            expected[steps[row]] += loads[item]


def of_values(series: Iterable[np.ndarray], steps: int, threads: int, flags: bool = False) -> Periodogram:
    """Each series has a value for each step, or NaN where that is unknown. With `flags`, they are 0 and 1."""
    power, varying, events, observed = np.zeros(_size(steps) // 2 + 1), 0, 0.0, 0.0
    for one in filter(None, in_order(partial(_of_series, flags=flags), series, threads)):
        power += one.power
        varying, events, observed = varying + 1, events + one.events, observed + one.observed
    return Periodogram(power, steps, varying, events, observed / varying if varying else 1.0)


def _of_series(values: np.ndarray, flags: bool) -> Periodogram | None:
    steps, known = len(values), np.flatnonzero(np.isfinite(values))
    if len(known) < 4 or not np.ptp(values[known]):
        return None
    values = values[known] / np.abs(values[known]).max()
    rest = _detrended(known, values if flags else _without_jumps(_without_spikes(values)))
    rest = rest if flags else _winsorized(rest, _range(rest))
    variance = float(np.mean(rest**2))
    if variance < 1e-20:  # a row number, say
        return None
    events = min(_impulses(rest), _impulses(np.diff(rest)))
    # A gap is bridged, since zeros would copy the slow drift to the gaps' own period.
    rest = rest if len(known) == steps else np.interp(np.arange(steps), known, rest, 0, 0)
    ramp = np.sin(np.linspace(0, np.pi / 2, int(_TAPERED * steps) + 2)[1:-1]) ** 2
    rest[: len(ramp)] *= ramp
    rest[steps - len(ramp) :] *= ramp[::-1]
    spectrum = np.fft.rfft(rest, _size(steps))
    power = (spectrum.real**2 + spectrum.imag**2) / max(variance, _least_variance(steps) * flags)
    return Periodogram(power, steps, 1, events, len(known) / (known[-1] - known[0] + 1))


def _detrended(steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Take off the best parabola."""
    line = (steps - steps.mean()) / steps.std()
    bend = line**2 - 1
    bend -= line * np.mean(bend * line)
    return np.asarray(values - values.mean() - line * np.mean(values * line) - bend * (values @ bend) / (bend @ bend))


def _without_spikes(values: np.ndarray) -> np.ndarray:
    """Pull in the values that lie far from the median of themselves and their neighbours (Hampel's filter)."""
    before, after = np.append(values[2], values[:-1]), np.append(values[1:], values[-3])
    median = np.clip(values, np.minimum(before, after), np.maximum(before, after))
    return np.asarray(median + _winsorized(values - median, _range(values)))


def _without_jumps(values: np.ndarray) -> np.ndarray:
    """Take out the few jumps that dwarf all others, as where a sensor is replaced or sends a code for a while."""
    changes = np.diff(values)
    usual = np.partition(np.abs(changes), -_FEW_JUMPS - 1)[-_FEW_JUMPS - 1] if len(changes) > 10 * _FEW_JUMPS else 0
    jumps = np.where(np.abs(changes) > 3 * usual, changes, 0) if usual else 0 * changes
    level = values - np.append(0, np.cumsum(jumps))
    return level if 2 * level.var() < values.var() else values


def _range(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values[:: len(values) // 10_000 + 1], [0.02, 0.98])))


def _winsorized(deviations: np.ndarray, otherwise: float) -> np.ndarray:
    """Clip outliers. Where nearly all deviations are 0, `otherwise` is the limit, if that isn't 0 too."""
    usual = float(np.quantile(np.abs(deviations[:: len(deviations) // 10_000 + 1]), 0.9)) / 1.645
    limit = _OUTLIER * usual or otherwise or np.inf
    return deviations.clip(-limit, limit)


def _impulses(values: np.ndarray) -> float:
    squares = values**2
    return float(squares.sum() ** 2 / max(squares @ squares, 1e-300))

"""How often an item recurs at each distance: the autocorrelation, summed over items.

Common items go through the FFT and rare ones are counted pair by pair, whichever is cheaper.
Weights are integers and the sums are rounded to integers, so every device gives the same numbers.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpumine.native.jit import kernel, spans
from gpumine.runtime.device import WARP, Device
from gpumine.runtime.scheduler import Outcome
from gpumine.runtime.work import Specimen

_PAIRS_PER_FFT_STEP = 25  # what one item's transform costs, in pairs counted for each step
_PAIRS_PER_TASK = 100_000_000
_CACHED_DISTANCES = 1 << 16


def fast_length(least: int) -> int:
    """Give an even length, at least that, which has only small prime factors."""
    return min(odd << max(1, (-(-least // odd) - 1).bit_length()) for odd in (1, 3, 5, 9, 15, 25, 27, 45, 75))


Task = np.ndarray | range


class Occurrences(NamedTuple):
    """The rising steps of item i are `steps[starts[i]:starts[i + 1]]`."""

    steps: np.ndarray
    starts: np.ndarray
    weights: np.ndarray
    length: int


def added_up(results: Iterable[tuple[int, np.ndarray]], length: int) -> np.ndarray:
    pairs = np.zeros(length, np.int64)
    for first, found in results:
        pairs[first : first + len(found)] += found
    return pairs


class Distances:
    """The work. A task is some items to transform, or a range of distances to count. Its result is a
    first distance and the weighted pairs from there on, which are to be added up."""

    unsuited_to_gpu, variant = "", "distances"

    def __init__(self, occurrences: Occurrences, workers: int) -> None:
        self._all, self._workers = occurrences, workers
        counts = np.diff(occurrences.starts)
        common = counts**2 // 2 > _PAIRS_PER_FFT_STEP * occurrences.length
        self._common, self._is_rare = np.flatnonzero(common), ~common
        self._pairs = int((counts[~common] ** 2).sum()) // 2
        self._on_device: dict[str, np.ndarray] = {}

    def tasks(self) -> list[Task]:
        length = self._all.length
        share = max(1, min(-(-len(self._common) // self._workers), 40_000_000 // length))
        stretch = max(64, min(_CACHED_DISTANCES, length * _PAIRS_PER_TASK // (2 * self._pairs + 1)))
        if self._pairs < length * (length // stretch):  # too few for the cache to matter
            stretch = length
        tasks: list[Task] = [self._common[at : at + share] for at in range(0, len(self._common), share)]
        return tasks + [range(at, min(at + stretch, length)) for at in range(0, length * self._is_rare.any(), stretch)]

    def halves(self, task: Task) -> list[Task]:
        return [task]

    def specimens(self) -> list[Specimen]:
        present = np.random.default_rng(0).random((3, 300)) < np.array([[0.9], [0.2], [0.05]])
        steps, starts = np.nonzero(present)[1].astype(np.int32), np.cumsum([0, *present.sum(axis=1)])

        return [
            Specimen(
                Distances(Occurrences(steps, starts, np.array([1, 4, 9]), 300), 1),
                None,
                lambda found: added_up(found, 300).tolist(),
            )
        ]

    @property
    def on_cpu(self) -> "Distances":
        return self

    @cached_property
    def _share(self) -> float:
        return 1 / len(self.tasks())

    def run(self, task: Task, query: None, seconds: float, split: bool) -> Outcome:
        if not isinstance(task, range):
            return Outcome((0, self._transform(np, task)), [], self._share)
        pairs = np.zeros(len(task), np.int64)
        _count_distances((*self._all[:3], self._is_rare.view(np.uint8), pairs), task.start)
        return Outcome((task.start, pairs), [], self._share)

    def on_gpu(self, device: Device, task: Task, query: Callable[[], None]) -> Iterator[Outcome]:
        xp = device.xp
        if not isinstance(task, range):
            yield Outcome((0, device.fetch(self._transform(xp, task))), [], self._share)
            return
        self._on_device = self._on_device or self._rare_events(xp)
        events, pairs = len(self._on_device["times"]), xp.zeros(len(task), np.int64)
        batch = {"events": events, "nearest": task.start, "beyond": task.stop, "pairs": pairs}
        device.launch("periods/distances", "count_distances", WARP * events, self._on_device | batch)
        yield Outcome((task.start, device.fetch(pairs)), [], self._share)

    def _rare_events(self, xp: ModuleType) -> dict[str, np.ndarray]:
        """Give each occurrence of a rare item its step, the end of its item's occurrences, and its weight."""
        steps, starts, weights, _ = self._all
        counts, rare = np.diff(starts), self._is_rare
        arrays = {
            "times": steps[np.repeat(rare, counts)],
            "ends": np.repeat(np.cumsum(counts[rare]), counts[rare]),
            "weights": np.repeat(weights[rare], counts[rare]),
        }
        return {name: xp.asarray(array.astype(np.int32)) for name, array in arrays.items()}

    def _transform(self, xp: ModuleType, items: np.ndarray) -> np.ndarray:
        steps, starts, weights, length = self._all
        size = fast_length(2 * length)
        power = xp.zeros(size // 2 + 1)
        for item in items.tolist():
            series = xp.zeros(size)
            series[xp.asarray(steps[starts[item] : starts[item + 1]])] = float(weights[item]) ** 0.5
            spectrum = xp.fft.rfft(series)
            power += spectrum.real**2
            power += spectrum.imag**2
        return xp.rint(xp.fft.irfft(power, size)[:length]).astype(np.int64)


@kernel
def _count_distances(arrays: tuple[np.ndarray, ...], nearest: int) -> None:
    steps, starts, weights, is_rare, pairs = spans(arrays)
    for item in range(len(weights)):
        near = far = starts[item]
        stop, weight = starts[item + 1], weights[item]
        if not is_rare[item]:
            continue
        for event in range(starts[item], stop):
            origin = steps[event] + nearest
            while near < stop and steps[near] < origin:
                near += 1
            while far < stop and steps[far] < origin + len(pairs):
                far += 1
            for later in range(near, far):
                pairs[steps[later] - origin] += weight

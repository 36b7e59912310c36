"""Indexing instances by event."""

import numpy as np

from gpumine.algorithms.seasons.instances import Instances
from gpumine.algorithms.seasons.kernels import Index
from gpumine.native.jit import kernel, spans


def build_index(instances: Instances, kept: np.ndarray, n_events: int, phases: np.ndarray) -> Index:
    """Index the instances of the rising events `kept`, which are renumbered from 0."""
    starts, ends, events, bounds = instances
    if len(kept) < n_events:
        numbers = np.full(n_events, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        events = numbers[events]
        wanted = np.flatnonzero(events >= 0)
        starts, ends, events, bounds = starts[wanted], ends[wanted], events[wanted], np.searchsorted(wanted, bounds)
    words = (len(bounds) - 1 + 63) // 64
    present, repeated = np.zeros((2, len(kept) * words), np.int64)
    _mark((events, bounds, present, repeated), words)
    ranks = np.concatenate([[0], np.cumsum(np.bitwise_count(present.view(np.uint64)), dtype=np.int64)]).astype(np.int32)
    buckets, by_event = np.full(ranks[-1] + 1, len(events), np.int32), np.empty(len(events), np.int32)
    counts = np.bincount(events, minlength=len(kept))
    next_place, next_bucket = np.cumsum(counts) - counts, ranks[:-1:words].copy()
    _list((events, bounds, next_place, next_bucket, np.full(len(kept), -1), buckets, by_event))
    return Index(starts, ends, events, bounds, present, repeated, ranks, buckets, by_event, words, len(kept), phases)


@kernel
def _mark(arrays: tuple[np.ndarray, ...], words: int) -> None:
    events, bounds, present, repeated = spans(arrays)
    for granule in range(len(bounds) - 1):
        for instance in range(bounds[granule], bounds[granule + 1]):
            at, bit = events[instance] * words + (granule >> 6), 1 << (granule & 63)
            repeated[at] |= present[at] & bit
            present[at] |= bit


@kernel
def _list(arrays: tuple[np.ndarray, ...]) -> None:
    events, bounds, next_place, next_bucket, last_granule, buckets, by_event = spans(arrays)
    for granule in range(len(bounds) - 1):
        for instance in range(bounds[granule], bounds[granule + 1]):
            event = events[instance]
            if last_granule[event] != granule:
                buckets[next_bucket[event]], last_granule[event] = next_place[event], granule
                next_bucket[event] += 1
            by_event[next_place[event]] = instance
            next_place[event] += 1

"""The frequent single cells of a range of periods, as work for any back end. `misses.py` has the method."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from gpumine.algorithms.cycles.misses import Channels, count_cells, new_scratch, pack_steps
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.rows.answers import Ready, whole_rows
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.algorithms.transactions import MinSupport, Transactions
from gpumine.native.simd import BLOCK, LANES
from gpumine.runtime.device import Device
from gpumine.runtime.scheduler import Outcome
from gpumine.runtime.work import Specimen

_CELL_WORDS_PER_SECOND = 300_000_000
_ROOM = 1 << 18  # cells in the output of one call
_GPU_THREADS = 1 << 24


def as_rows(cells: np.ndarray) -> Rows:
    """Take (period, offset, item, support) lines. A cycle's items are offset, item, offset, item..."""
    offsets, support = np.arange(0, 2 * len(cells) + 1, 2, dtype=np.int32), cells[:, 3].astype(np.int64)
    pairs = cells[:, 1:3].view(np.int64).copy()  # each as one word, which copies many times faster
    return Rows(offsets, pairs.view(np.int32).ravel(), support, support, cells[:, 0].copy())


class CellScan:
    """The work of one scan. `data` has a transaction for each step that isn't empty, and its times are steps."""

    unsuited_to_gpu, variant = "", "cells"

    def __init__(self, data: Transactions, steps: int, periods: range, need: MinSupport) -> None:
        self._data, self._steps, self._periods, self._need = data, steps, periods, need
        self._counts = supports(data)
        self._items = np.flatnonzero(self._counts >= need.of(steps // periods[-1])).astype(np.int32)
        self._words = steps // 64 + 2 * LANES + 1

    def __reduce__(self) -> Any:
        return CellScan, (self._data, self._steps, self._periods, self._need)

    def tasks(self) -> list[range]:
        return [self._periods] if len(self._items) else []

    def halves(self, task: range) -> list[range]:
        return [half for half in (task[len(task) // 2 :], task[: len(task) // 2]) if half]

    def specimens(self) -> list[Specimen]:
        symbols = np.random.default_rng(0).choice(3, 700, p=[0.7, 0.2, 0.1]).astype(np.int32)
        work = CellScan(
            Transactions(np.arange(700), np.arange(701), symbols, 3), 700, range(2, 150), MinSupport(Fraction(7, 10), 2)
        )
        return [Specimen(work, True, whole_rows)]

    @property
    def on_cpu(self) -> "CellScan":
        _ = self._channels
        return self

    def _bitmaps(self, channel_of: np.ndarray) -> np.ndarray:
        bits = np.zeros((channel_of.max() + 1) * self._words, np.int64)
        pack_steps(self._data, channel_of, self._words, bits)
        return bits

    @cached_property
    def _channels(self) -> Channels:
        """Fill each bitmap with items up to a density at which few offsets survive by chance."""
        segments = self._steps // self._periods[-1]
        room = max(int(self._need.of(segments)) / segments / 3, 1 / 64) * self._steps
        items = self._items[np.argsort(self._counts[self._items], kind="stable")]
        channel_of, channel, held = np.full(self._data.n_items, -1, np.int32), -1, math.inf
        for item, count in zip(items.tolist(), self._counts[items].tolist(), strict=True):
            if held + count > room:
                channel, held = channel + 1, 0
            channel_of[item], held = channel, held + count
        sole = np.full(channel + 1, -1, np.int32)
        alone = items[np.bincount(channel_of[items])[channel_of[items]] == 1]
        sole[channel_of[alone]] = alone
        shared = (channel_of >= 0) & (sole[channel_of] < 0)
        starts = self._data.offsets[np.searchsorted(self._data.times, np.arange(self._steps + 1))]
        return Channels(self._bitmaps(channel_of), sole, shared.view(np.uint8), starts, self._data.items)

    def _needs(self, periods: range) -> np.ndarray:
        return np.asarray(self._need.of(self._steps // np.arange(periods.start, periods.stop)))

    def _outcome(self, cells: np.ndarray, listing: bool, done: int, rest: list[range]) -> Outcome:
        chunk = Ready(as_rows(cells)) if listing else Ready(empty_rows(0, 0), len(cells))
        return Outcome(chunk, rest, done / len(self._periods))

    def run(self, task: range, listing: bool, seconds: float, split: bool) -> Outcome:
        cost = len(self._channels.sole) * (self._steps // min(task.start, BLOCK) + 1) * 4
        periods, room = task[: max(1, int(seconds * _CELL_WORDS_PER_SECOND / cost))], _ROOM
        while True:
            scratch = new_scratch(self._data.n_items, room)
            done, found = count_cells(self._channels, self._needs(periods), periods.start, self._steps, scratch)
            if done:
                break
            room *= 4
        cells, rest = scratch.out[: 4 * found].reshape(-1, 4), task[done:]
        return self._outcome(cells, listing, done, self.halves(rest) if split or not rest else [rest])

    def on_gpu(self, device: Device, task: range, listing: Callable[[], bool]) -> Iterator[Outcome]:
        xp, items = device.xp, len(self._items)
        device.require(8 * items * self._words, "the bit matrix")
        channel_of = np.full(self._data.n_items, -1, np.int32)
        channel_of[self._items] = np.arange(items)
        fixed = {"bits": xp.asarray(self._bitmaps(channel_of)), "items": xp.asarray(self._items), "n_items": items}
        fixed |= {"words": self._words, "steps": self._steps}
        room, most = _ROOM, _GPU_THREADS
        while task:
            periods = task[: max(1, min(task.start + 64, most // (items * (task.start // 32 + 2))))]
            stretches = -(-periods[-1] // 64)
            batch = {"first": periods.start, "periods": len(periods), "stretches": stretches, "room": room}
            counter = xp.zeros(1, np.int64)
            batch |= {"needs": xp.asarray(self._needs(periods)), "found": counter}
            out = xp.empty((room, 4), np.int32)
            device.launch(
                "cycles/cells", "count_cells", len(periods) * items * stretches, fixed | batch | {"cells": out}
            )
            found = int(device.fetch(counter)[0])
            if found <= room:
                task = task[len(periods) :]
                yield self._outcome(device.fetch(out[:found]), listing(), len(periods), [])
            elif found <= 16 * _ROOM or len(periods) == 1:
                room = found
            else:
                most = len(periods) * items * stretches // 4

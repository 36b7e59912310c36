"""The frequent single cells of a range of periods. `count_cells` in `kernels/rhythms.cu` is the twin.

An item's steps are a bitmap, and a period's segments are shifted stretches of it. Bit-sliced
counters tally the misses of 512 offsets at once, and stop when all have missed too often. On the
CPU, rare items share a bitmap, so the time doesn't grow with their number: an offset that survives
in a shared one is then counted from the transactions.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpumine.engine.answers import Ready
from gpumine.engine.cuda.device import Device
from gpumine.engine.jit import helper, kernel, spans
from gpumine.engine.query import Transactions
from gpumine.engine.rows import Rows, empty_rows
from gpumine.engine.simd import BLOCK, LANES, load, occupied, splat, store, trailing_zeros
from gpumine.engine.spread import Outcome

_CELL_WORDS_PER_SECOND = 300_000_000
_ROOM = 1 << 18  # cells in the output of one call
_GPU_THREADS = 1 << 24


class Need(NamedTuple):
    """The support that a cycle needs: a share of the segments, and at least a count."""

    share: Fraction
    least: int

    def of(self, segments: Any) -> Any:
        if not isinstance(segments, int) and self.share.denominator >= 2**31:
            segments = segments.astype(object)
        return np.maximum(-(-segments * self.share.numerator // self.share.denominator), self.least).astype(np.int64)


def as_rows(cells: np.ndarray) -> Rows:
    """Take (period, offset, item, support) lines. A cycle's items are offset, item, offset, item..."""
    support = cells[:, 3].astype(np.int64)
    return Rows(
        np.arange(0, 2 * len(cells) + 1, 2, dtype=np.int32), cells[:, 1:3].ravel(), support, support, cells[:, 0].copy()
    )


class CellScan:
    """The work of one scan. `data` has a transaction for each step that isn't empty, and its times are steps."""

    unsuited_to_gpu = ""

    def __init__(self, data: Transactions, steps: int, periods: range, need: Need) -> None:
        self._data, self._steps, self._periods, self._need = data, steps, periods, need
        self._counts = np.bincount(data.items, minlength=data.n_items)
        self._items = np.flatnonzero(self._counts >= need.of(steps // periods[-1])).astype(np.int32)
        self._words = steps // 64 + 2 * LANES + 1

    def __reduce__(self) -> Any:
        return CellScan, (self._data, self._steps, self._periods, self._need)

    def tasks(self) -> list[range]:
        return [self._periods] if len(self._items) else []

    def halves(self, task: range) -> list[range]:
        return [half for half in (task[len(task) // 2 :], task[: len(task) // 2]) if half]

    @property
    def on_cpu(self) -> "CellScan":
        _ = self._channels
        return self

    def _bitmaps(self, channel_of: np.ndarray) -> np.ndarray:
        bits = np.zeros((channel_of.max() + 1) * self._words, np.int64)
        _pack(self._data, channel_of, self._words, bits)
        return bits

    @cached_property
    def _channels(self) -> tuple[np.ndarray, ...]:
        """Fill each bitmap with items up to a density at which few offsets survive by chance."""
        segments = self._steps // self._periods[-1]
        room = max(int(self._need.of(segments)) / segments / 3, 1 / 64) * self._steps
        items = self._items[np.argsort(self._counts[self._items], kind="stable")]
        channel_of, channel, load_so_far = np.full(self._data.n_items, -1, np.int32), -1, math.inf
        for item, count in zip(items.tolist(), self._counts[items].tolist(), strict=True):
            channel, load_so_far = (
                (channel + 1, count) if load_so_far + count > room else (channel, load_so_far + count)
            )
            channel_of[item] = channel
        sole = np.full(channel + 1, -1, np.int32)
        alone = items[np.bincount(channel_of[items])[channel_of[items]] == 1]
        sole[channel_of[alone]] = alone
        shared = (channel_of >= 0) & (sole[channel_of] < 0)
        starts = self._data.offsets[np.searchsorted(self._data.times, np.arange(self._steps + 1))]
        return self._bitmaps(channel_of), sole, shared.view(np.uint8), starts, self._data.items

    def _needs(self, periods: range) -> np.ndarray:
        return np.asarray(self._need.of(self._steps // np.arange(periods.start, periods.stop)))

    def _outcome(self, cells: np.ndarray, listing: bool, done: int, rest: list[range]) -> Outcome:
        chunk = Ready(as_rows(cells)) if listing else Ready(empty_rows(0, 0), len(cells))
        return Outcome(chunk, rest, done / len(self._periods))

    def run(self, task: range, listing: bool, seconds: float, split: bool) -> Outcome:
        cost = len(self._channels[1]) * (self._steps // min(task.start, BLOCK) + 1) * 4
        periods, room = task[: max(1, int(seconds * _CELL_WORDS_PER_SECOND / cost))], _ROOM
        while True:
            out, counters = np.empty(4 * room, np.int32), np.zeros(2 * self._data.n_items + 1, np.int32)
            scratch = (np.empty(35 * LANES, np.int64), counters, out)
            done, found = _count_cells(self._channels, self._needs(periods), periods.start, self._steps, scratch)
            if done:
                break
            room *= 4
        rest = task[done:]
        return self._outcome(
            out[: 4 * found].reshape(-1, 4), listing, done, self.halves(rest) if split or not rest else [rest]
        )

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
            batch |= {"needs": xp.asarray(self._needs(periods)), "found": xp.zeros(1, np.int64)}
            out = xp.empty((room, 4), np.int32)
            device.launch("rhythms", "count_cells", len(periods) * items * stretches, fixed | batch | {"cells": out})
            found = int(device.fetch(batch["found"])[0])
            if found <= room:
                task = task[len(periods) :]
                yield self._outcome(device.fetch(out[:found]), listing(), len(periods), [])
            elif found <= 16 * _ROOM or len(periods) == 1:
                room = found
            else:
                most = len(periods) * items * stretches // 4


@kernel
def _pack(data: Any, channel_of: Any, words: int, bits: Any) -> None:
    steps, offsets, items, _ = spans(data)
    for row in range(len(steps)):
        for at in range(offsets[row], offsets[row + 1]):
            if channel_of[items[at]] >= 0:
                bits[channel_of[items[at]] * words + (steps[row] >> 6)] |= 1 << (steps[row] & 63)


@helper
def _survivors(bitmap: Any, period: int, first: int, segments: int, allowed: int, digits: int, planes: Any) -> bool:
    """Count misses at 512 offsets from `first`. The counters overflow on miss `allowed` + 1.

    Their binary digits are left in `planes`, followed by the offsets that didn't overflow.
    """
    start = (1 << digits) - 1 - allowed
    for digit in range(digits):
        store(planes, digit * LANES, splat(-(start >> digit & 1)))
    for lane in range(LANES):
        inside = max(0, period - first - 64 * lane)
        planes[digits * LANES + lane] = -1 if inside >= 64 else (1 << inside) - 1
    alive = load(planes, digits * LANES)
    for segment in range(segments):
        at = segment * period + first
        present = load(bitmap, at >> 6) >> (at & 63) | load(bitmap, (at >> 6) + 1) << 1 << (63 - (at & 63))
        carry = present ^ -1
        for digit in range(digits):
            plane = load(planes, digit * LANES)
            store(planes, digit * LANES, plane ^ carry)
            carry &= plane
        alive &= carry ^ -1
        if not occupied(alive):
            return False
    store(planes, digits * LANES, alive)
    return True


@helper
def _write(out: Any, found: int, period: int, offset: int, item: int, support: int) -> int:
    if 4 * found < len(out):
        out[4 * found], out[4 * found + 1], out[4 * found + 2], out[4 * found + 3] = period, offset, item, support
    return found + 1


@kernel
def _count_cells(channels: Any, needs: Any, first_period: int, steps: int, scratch: Any) -> tuple[int, int]:
    """Give how many periods were done before the output filled, and their number of cells."""
    bits, sole, shared, starts, items = spans(channels)
    planes, counters, out = spans(scratch)
    words, touched, suspects, found = len(bits) // len(sole), counters[len(shared) :], planes[34 * LANES :], 0
    for done in range(len(needs)):
        period, before = first_period + done, found
        segments = steps // period
        allowed, digits = segments - needs[done], 0
        while allowed >> digits > 0:
            digits += 1
        for first in range(0, period if allowed >= 0 else 0, BLOCK):
            store(suspects, 0, splat(0))
            for channel in range(len(sole)):
                if not _survivors(bits[channel * words :], period, first, segments, allowed, digits, planes):
                    continue
                if sole[channel] < 0:
                    store(suspects, 0, load(suspects, 0) | load(planes, digits * LANES))
                    continue
                for lane in range(LANES):
                    alive = planes[digits * LANES + lane]
                    while alive:
                        bit, support = trailing_zeros(alive), needs[done] + (1 << digits) - 1
                        alive &= alive - 1
                        for digit in range(digits):
                            support -= (planes[digit * LANES + lane] >> bit & 1) << digit
                        found = _write(out, found, period, first + 64 * lane + bit, sole[channel], support)
            for lane in range(LANES):
                while suspects[lane]:
                    offset, seen = first + 64 * lane + trailing_zeros(suspects[lane]), 0
                    suspects[lane] &= suspects[lane] - 1
                    for step in range(offset, segments * period, period):
                        for at in range(starts[step], starts[step + 1]):
                            touched[seen] = item = items[at]
                            seen += counters[item] == 0
                            counters[item] += 1
                    for at in range(seen):
                        item = touched[at]
                        if shared[item] and counters[item] >= needs[done]:
                            found = _write(out, found, period, offset, item, counters[item])
                        counters[item] = 0
        if 4 * found > len(out):
            return done, before
    return len(needs), found

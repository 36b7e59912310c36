"""Counting the cells of a period. `count_cells` in `kernels/cycles/cells.cu` is the CUDA twin.

An item's steps are a bitmap, and a period's segments are shifted stretches of it. Bit-sliced
counters tally the misses of 512 offsets at once, and stop when all have missed too often. On the
CPU, rare items share a bitmap, so the time doesn't grow with their number: an offset that survives
in a shared one is then counted from the transactions.
"""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.simd import BLOCK, LANES, load, occupied, splat, store, trailing_zeros

_MOST_DIGITS = 32


class Channels(NamedTuple):
    """Bitmaps of the steps, each for one item or for several."""

    bits: np.ndarray
    sole: np.ndarray  # each bitmap's item, or -1 if it has several
    shared: np.ndarray  # whether each item shares its bitmap
    starts: np.ndarray  # where each step's items begin
    items: np.ndarray


class Scratch(NamedTuple):
    planes: np.ndarray  # the counters' binary digits, then the offsets that survive
    suspects: np.ndarray  # the offsets that survive in a shared bitmap
    counts: np.ndarray
    touched: np.ndarray
    out: np.ndarray  # period, offset, item and support for each cell


def new_scratch(items: int, cells: int) -> Scratch:
    planes, suspects = np.empty((_MOST_DIGITS + 1) * LANES, np.int64), np.empty(LANES, np.int64)
    counts, touched = np.zeros((2, items + 1), np.int32)
    return Scratch(planes, suspects, counts, touched, np.empty(4 * cells, np.int32))


@kernel
def pack_steps(data: Transactions, channel_of: np.ndarray, words: int, bits: np.ndarray) -> None:
    steps, offsets, items, _ = spans(data)
    for row in range(len(steps)):
        for at in range(offsets[row], offsets[row + 1]):
            if channel_of[items[at]] >= 0:
                bits[channel_of[items[at]] * words + (steps[row] >> 6)] |= 1 << (steps[row] & 63)


@helper
def _survivors(
    bitmap: np.ndarray, period: int, first: int, segments: int, allowed: int, digits: int, planes: np.ndarray
) -> bool:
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
def _write(out: np.ndarray, found: int, period: int, offset: int, item: int, support: int) -> int:
    if 4 * found < len(out):
        out[4 * found], out[4 * found + 1], out[4 * found + 2], out[4 * found + 3] = period, offset, item, support
    return found + 1


@kernel
def count_cells(arrays: Channels, needs: np.ndarray, first_period: int, steps: int, space: Scratch) -> tuple[int, int]:
    """Give how many periods were done before the output filled, and their number of cells."""
    channels, scratch = spans(arrays), spans(space)
    words, found = len(channels.bits) // len(channels.sole), 0
    for done in range(len(needs)):
        period, need, before = first_period + done, needs[done], found
        segments = steps // period
        allowed, digits = segments - need, 0
        while allowed >> digits > 0:
            digits += 1
        for first in range(0, period if allowed >= 0 else 0, BLOCK):
            suspects = splat(0)
            for channel in range(len(channels.sole)):
                bitmap, item = channels.bits[channel * words :], channels.sole[channel]
                if not _survivors(bitmap, period, first, segments, allowed, digits, scratch.planes):
                    continue
                if item < 0:
                    suspects |= load(scratch.planes, digits * LANES)
                else:
                    found = _read_counters(scratch, found, period, first, item, need, digits)
            store(scratch.suspects, 0, suspects)
            found = _recount(channels, scratch, found, period, first, segments, need)
        if 4 * found > len(scratch.out):
            return done, before
    return len(needs), found


@helper
def _read_counters(scratch: Scratch, found: int, period: int, first: int, item: int, need: int, digits: int) -> int:
    for lane in range(LANES):
        alive = scratch.planes[digits * LANES + lane]
        while alive:
            bit, support = trailing_zeros(alive), need + (1 << digits) - 1
            alive &= alive - 1
            for digit in range(digits):
                support -= (scratch.planes[digit * LANES + lane] >> bit & 1) << digit
            found = _write(scratch.out, found, period, first + 64 * lane + bit, item, support)
    return found


@helper
def _recount(
    channels: Channels, scratch: Scratch, found: int, period: int, first: int, segments: int, need: int
) -> int:
    """Count the items at each suspect offset, and write those that share a bitmap and pass."""
    counts, touched = scratch.counts, scratch.touched
    for lane in range(LANES):
        suspects = scratch.suspects[lane]
        while suspects:
            offset, seen = first + 64 * lane + trailing_zeros(suspects), 0
            suspects &= suspects - 1
            for step in range(offset, segments * period, period):
                for at in range(channels.starts[step], channels.starts[step + 1]):
                    touched[seen] = item = channels.items[at]
                    seen += counts[item] == 0
                    counts[item] += 1
            for at in range(seen):
                item = touched[at]
                if channels.shared[item] and counts[item] >= need:
                    found = _write(scratch.out, found, period, offset, item, counts[item])
                counts[item] = 0
    return found

"""The one order of rows: highest measure, then fewest items, then the items themselves."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.errors import LimitError
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import copy_short, prefetch, shift_right
from gpumine.runtime.scheduler import side_by_side

_THREADED_ROWS = 1 << 16
_NARROW_KEY = 1 << 22
_ROWS_AHEAD = 24  # for prefetching


def concatenate(parts: Sequence[Rows], threads: int = 1) -> Rows:
    if len(parts) < 2:
        return parts[0] if parts else empty_rows(0, 0)
    rows, items = np.cumsum([(0, 0)] + [(part.count, len(part.items)) for part in parts], axis=0).T.tolist()
    if items[-1] >= 2**31:
        raise LimitError(
            f"{rows[-1]:,} rows with {items[-1]:,} items are too many to sort; use --count or --max-length"
        )
    whole = empty_rows(rows[-1], items[-1])

    def put(index: int) -> None:
        part, start, stop = parts[index], rows[index], rows[index + 1]
        np.add(part.offsets[1:], items[index], out=whole.offsets[start + 1 : stop + 1])
        whole.items[items[index] : items[index + 1]] = part.items
        for target, column in zip(whole[2:], part[2:], strict=True):
            target[start:stop] = column

    side_by_side(put, range(len(parts)), threads)
    return whole


class _Key(NamedTuple):
    """How a sort key is packed: falling strength, length, a code of the first items, and the row number."""

    strongest: int
    length_bits: int
    code_bits: int  # negative if even the length has to lose some
    index_bits: int
    item_bits: int
    as_set: bool  # the code has a bit for each item in use, rather than a few items in full
    marks: np.ndarray  # each item's bit, or else its number among those in use


def ranking(rows: Rows, strength: np.ndarray, sets: bool, threads: int = 1) -> np.ndarray:
    """Order rows by falling `strength` (under 2**48), then by length, then by their items.

    NumPy sorts one machine word for each row with vector instructions, which leaves few ties to
    compare. `sets` says that the items of each row rise.
    """
    if rows.count < 2:
        return np.arange(rows.count)
    shares = min(threads, rows.count // _THREADED_ROWS + 1)
    cuts = [share * rows.count // shares for share in range(shares + 1)]
    in_use = np.zeros(int(rows.items.max()) + 1, np.uint8)
    extremes = side_by_side(lambda cut: _survey(rows, strength, *cut, in_use), pairwise(cuts), threads)
    strongest, minus_weakest, longest = map(max, zip(*extremes, strict=True))
    places = np.cumsum(in_use, dtype=np.int64) - 1
    index_bits, length_bits = rows.count.bit_length(), longest.bit_length()
    code_bits = 63 - index_bits - length_bits - (strongest + minus_weakest).bit_length()
    as_set = bool(sets and places[-1] < 64 and code_bits > 0)
    marks = 1 << (63 - places) if as_set else places
    key = _Key(strongest, length_bits, code_bits, index_bits, max(1, int(places[-1]).bit_length()), as_set, marks)

    keys = empty(rows.count, np.int64)
    side_by_side(lambda cut: _make_keys(rows, strength, key, *cut, keys), pairwise(cuts), threads)
    keys.sort()
    between_ties = keys.searchsorted(keys[_THREADED_ROWS::_THREADED_ROWS] >> index_bits << index_bits)
    runs = np.split(keys, between_ties)
    side_by_side(lambda part: _break_ties(rows, strength, key, part, empty(len(part), np.int64)), runs, threads)
    return keys


def select(rows: Rows, strength: np.ndarray, sets: bool, how_many: int) -> Rows:
    """Give the first rows of the ranking, the weakest last. Only those that tie with it are sorted."""
    weakest = np.partition(strength, -how_many)[-how_many] if how_many else np.inf
    stronger, tied = np.flatnonzero(strength > weakest), np.flatnonzero(strength == weakest)
    tied = tied[ranking(take(rows, tied), strength[tied], sets)]
    return take(rows, np.concatenate([stronger, tied])[:how_many])


def ranks(*keys: np.ndarray) -> np.ndarray:
    """Make one strength of several keys, the first of which counts most."""
    rank = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        key = _dense(key) if key.dtype.kind == "f" or np.ptp(key) >= _NARROW_KEY else key - key.min()
        rank = (_dense(rank) if rank.max() >= _NARROW_KEY else rank) * (int(key.max()) + 1) + key
    return rank


def _dense(key: np.ndarray) -> np.ndarray:
    return np.unique(key, return_inverse=True)[1]


def take(rows: Rows, order: np.ndarray) -> Rows:
    taken, starts = empty_rows(len(order), 0), empty(len(order), np.int32)
    _take_measures(rows, order, taken, starts)
    taken = taken._replace(items=empty(taken.offsets[-1], np.int32))
    _take_items(rows.items, starts, taken)
    return taken


@kernel
def _survey(arrays: Rows, strength: np.ndarray, first: int, last: int, in_use: np.ndarray) -> tuple[int, int, int]:
    """Mark the items of some rows. Gives the highest strength, minus the lowest, and the greatest length."""
    rows, strengths, marks = spans(arrays), spans(strength), spans(in_use)
    for at in range(rows.offsets[first], rows.offsets[last]):
        if not marks[rows.items[at]]:  # threads that only read don't contend for the cache line
            marks[rows.items[at]] = 1
    highest, lowest, longest = strengths[first], strengths[first], 0
    for row in range(first, last):
        highest, lowest = max(highest, strengths[row]), min(lowest, strengths[row])
        longest = max(longest, rows.offsets[row + 1] - rows.offsets[row])
    return highest, -lowest, longest


@helper
def _code(rows: Rows, key: _Key, row: int, skip: int, bits: int) -> int:
    """Spell as much of a row as fits in some bits, after what `skip` earlier bits had room for."""
    start, stop = rows.offsets[row], rows.offsets[row + 1]
    if key.as_set:
        present = 0
        for at in range(start, stop):
            present |= key.marks[rows.items[at]]
        return shift_right(~present << skip, 64 - bits)  # a set with an earlier item comes first
    start, code = start + skip // key.item_bits, 0
    for at in range(start, min(stop, start + bits // key.item_bits)):
        bits -= key.item_bits
        code |= key.marks[rows.items[at]] << bits
    return code


@kernel
def _make_keys(arrays: Rows, strength: np.ndarray, packing: _Key, first: int, last: int, keys: np.ndarray) -> None:
    rows, key = spans(arrays), spans(packing)
    for row in range(first, last):
        lead = (key.strongest - strength[row]) << key.length_bits | (rows.offsets[row + 1] - rows.offsets[row])
        bits = key.code_bits
        keys[row] = (
            lead << bits | _code(rows, key, row, 0, bits) if bits > 0 else lead >> -bits
        ) << key.index_bits | row


@helper
def _precedes(rows: Rows, strength: np.ndarray, index_bits: int, key_a: int, key_b: int) -> bool:
    if (key_a ^ key_b) >> index_bits:
        return key_a < key_b
    a, b = key_a & (1 << index_bits) - 1, key_b & (1 << index_bits) - 1
    start_a, start_b = rows.offsets[a], rows.offsets[b]
    length_a, length_b = rows.offsets[a + 1] - start_a, rows.offsets[b + 1] - start_b
    if strength[a] != strength[b] or length_a != length_b:
        return bool(strength[a] > strength[b] or (strength[a] == strength[b] and length_a < length_b))
    for at in range(length_a):
        if rows.items[start_a + at] != rows.items[start_b + at]:
            return bool(rows.items[start_a + at] < rows.items[start_b + at])
    return bool(rows.detail[a] <= rows.detail[b])


@kernel
def _break_ties(arrays: Rows, strength: np.ndarray, packing: _Key, all_keys: np.ndarray, scratch: np.ndarray) -> None:
    """Turn sorted keys into row numbers. Each run of equal keys gets keys of its next items, and a merge sort."""
    rows, key, keys, spare = spans(arrays), spans(packing), spans(all_keys), spans(scratch)
    index_bits, row_mask = key.index_bits, (1 << key.index_bits) - 1
    start = 0
    while start < len(keys):
        stop = start + 1
        while stop < len(keys) and keys[stop] >> index_bits == keys[start] >> index_bits:
            stop += 1
        for at in range(start, stop if stop - start > 2 and key.code_bits >= 0 else start):
            row = keys[at] & row_mask
            keys[at] = _code(rows, key, row, key.code_bits, 63 - index_bits) << index_bits | row
        width = 1
        while width < stop - start:
            for low in range(start, stop - width, 2 * width):
                left, right, high = 0, low + width, min(stop, low + 2 * width)
                if _precedes(rows, strength, index_bits, keys[right - 1], keys[right]):
                    continue
                for at in range(width):
                    spare[at] = keys[low + at]
                while left < width:
                    from_left = right == high or _precedes(rows, strength, index_bits, spare[left], keys[right])
                    keys[left + right - width] = spare[left] if from_left else keys[right]
                    left += from_left
                    right += 1 - from_left
            width *= 2
        start = stop
    for at in range(len(keys)):
        keys[at] &= row_mask


@kernel
def _take_measures(source: Rows, order: np.ndarray, target: Rows, starts: np.ndarray) -> None:
    rows, out = spans(source), spans(target)
    used = 0
    for place in range(len(order)):
        row, ahead = order[place], order[min(place + _ROWS_AHEAD, len(order) - 1)]
        prefetch(rows.support, ahead)
        prefetch(rows.measure, ahead)
        prefetch(rows.detail, ahead)
        prefetch(rows.offsets, ahead)
        out.support[place], out.measure[place], out.detail[place] = (
            rows.support[row],
            rows.measure[row],
            rows.detail[row],
        )
        starts[place] = rows.offsets[row]
        used += rows.offsets[row + 1] - rows.offsets[row]
        out.offsets[place + 1] = used


@kernel
def _take_items(source: np.ndarray, starts: np.ndarray, target: Rows) -> None:
    items, out = spans(source), spans(target)
    for place in range(len(starts)):
        ahead = starts[min(place + _ROWS_AHEAD, len(starts) - 1)]
        prefetch(items, ahead)
        prefetch(items, ahead + 15)
        used = out.offsets[place]
        copy_short(items[starts[place] :], out.items[used:], out.offsets[place + 1] - used)

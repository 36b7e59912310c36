"""The one order of rows: highest score, then fewest items, then the items themselves."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gpumine.engine.jit import helper, kernel, spans
from gpumine.engine.memory import empty
from gpumine.engine.rows import Rows, empty_rows
from gpumine.engine.simd import copy_short, prefetch
from gpumine.engine.spread import side_by_side
from gpumine.errors import LimitError

_THREADED_ROWS = 1 << 15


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

    side_by_side(put, list(range(len(parts))), threads if whole.count > _THREADED_ROWS else 1)
    return whole


def ranking(rows: Rows, strength: np.ndarray, sets: bool, threads: int = 1) -> np.ndarray:
    """Order rows by falling `strength` (under 2**31), then by length, then by their items.

    One machine word for each row holds its strength, its length, as much of its items as fits,
    and its number. NumPy sorts those with vector instructions, which leaves few ties to compare.
    `sets` says that the items of each row rise.
    """
    if rows.count < 2:
        return np.arange(rows.count)
    threads = min(threads, rows.count // _THREADED_ROWS + 1)
    in_use = np.zeros(int(rows.items.max()) + 1, np.uint8)
    side_by_side(lambda items: _mark(items, in_use), np.array_split(rows.items, threads), threads)
    places = np.cumsum(in_use, dtype=np.int64) - 1
    strongest, index_bits, length_bits = (
        int(strength.max()),
        rows.count.bit_length(),
        int(np.diff(rows.offsets).max()).bit_length(),
    )
    spare = 63 - index_bits - length_bits - (strongest - int(strength.min())).bit_length()
    # Where items are sets, a bit for each says more than a few of them in full.
    item_bits = 0 if sets and places[-1] < 64 and spare > 0 else max(1, int(places[-1]).bit_length())
    places = places if item_bits else (1 << spare - 1) >> places.clip(0)
    keys, layout = empty(rows.count, np.int64), (strongest, length_bits, spare, item_bits, index_bits)
    cuts = np.linspace(0, rows.count, threads + 1).astype(int)
    side_by_side(
        lambda part: _make_keys(rows, strength, places, layout, *part, keys), list(pairwise(cuts.tolist())), threads
    )
    keys.sort()
    cuts[:-1] = np.searchsorted(keys, keys[cuts[:-1]] >> index_bits << index_bits)  # between runs of ties
    side_by_side(
        lambda part: _break_ties(rows, strength, index_bits, part, np.empty_like(part)),
        np.split(keys, cuts[1:-1]),
        threads,
    )
    return keys


def take(rows: Rows, order: np.ndarray) -> Rows:
    taken, starts = empty_rows(len(order), 0), empty(len(order), np.int32)
    _take_measures(rows, order, taken, starts)
    taken = taken._replace(items=empty(taken.offsets[-1], np.int32))
    _take_items(rows.items, starts, taken)
    return taken


@kernel
def _mark(items: Any, in_use: Any) -> None:
    for item in items:
        if not in_use[np.uint32(item)]:  # threads that only read don't contend for the cache line
            in_use[np.uint32(item)] = 1


@kernel
def _make_keys(arrays: Any, strength: Any, all_places: Any, layout: Any, first: int, last: int, keys: Any) -> None:
    rows, places = spans(arrays), spans(all_places)
    strongest, length_bits, spare, item_bits, index_bits = layout
    for row in range(first, last):
        start, stop = rows.offsets[row], rows.offsets[row + 1]
        key = (strongest - strength[row]) << length_bits | (stop - start)
        if item_bits:
            code, left = 0, spare
            for at in range(start, min(stop, start + spare // item_bits)):
                left -= item_bits
                code |= places[rows.items[at]] << left
        else:
            code, at = (1 << spare) - 1, start
            while at < stop and places[rows.items[at]]:
                code -= places[rows.items[at]]
                at += 1
        keys[row] = (key << spare | code if spare > 0 else key >> -spare) << index_bits | row


@helper
def _precedes(rows: Any, strength: Any, a: int, b: int) -> bool:
    start_a, start_b = rows.offsets[a], rows.offsets[b]
    length_a, length_b = rows.offsets[a + 1] - start_a, rows.offsets[b + 1] - start_b
    if strength[a] != strength[b] or length_a != length_b:
        return bool(strength[a] > strength[b] or (strength[a] == strength[b] and length_a < length_b))
    for at in range(length_a):
        if rows.items[start_a + at] != rows.items[start_b + at]:
            return bool(rows.items[start_a + at] < rows.items[start_b + at])
    return bool(rows.mark[a] <= rows.mark[b])


@kernel
def _break_ties(arrays: Any, strength: Any, index_bits: int, all_keys: Any, scratch: Any) -> None:
    """Turn sorted keys into row numbers, merge-sorting each run of equal keys."""
    rows, keys, spare = spans(arrays), spans(all_keys), spans(scratch)
    start = 0
    while start < len(keys):
        stop, shared = start, keys[start] >> index_bits
        while stop < len(keys) and keys[stop] >> index_bits == shared:
            keys[stop] &= (1 << index_bits) - 1
            stop += 1
        width = 1
        while width < stop - start:
            for low in range(start, stop - width, 2 * width):
                left, right, high = 0, low + width, min(stop, low + 2 * width)
                if _precedes(rows, strength, keys[right - 1], keys[right]):
                    continue
                for at in range(width):
                    spare[at] = keys[low + at]
                while left < width:
                    from_left = right == high or _precedes(rows, strength, spare[left], keys[right])
                    keys[left + right - width] = spare[left] if from_left else keys[right]
                    left += from_left
                    right += 1 - from_left
            width *= 2
        start = stop


@kernel
def _take_measures(source: Any, order: Any, target: Any, starts: Any) -> None:
    rows, out = spans(source), spans(target)
    used = 0
    for place in range(len(order)):
        row = order[place]
        out.support[place], out.score[place], out.mark[place] = rows.support[row], rows.score[row], rows.mark[row]
        starts[place] = rows.offsets[row]
        used += rows.offsets[row + 1] - rows.offsets[row]
        out.offsets[place + 1] = used


@kernel
def _take_items(source: Any, starts: Any, target: Any) -> None:
    items, out = spans(source), spans(target)
    for place in range(len(starts)):
        ahead = starts[min(place + 24, len(starts) - 1)]
        prefetch(items, ahead)
        prefetch(items, ahead + 15)
        used = out.offsets[place]
        copy_short(items[starts[place] :], out.items[used:], out.offsets[place + 1] - used)

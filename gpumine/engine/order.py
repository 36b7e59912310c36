"""The one order of rows: highest score, then fewest items, then the items themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpumine.engine.jit import helper, kernel, spans
from gpumine.engine.rows import Rows, empty_rows
from gpumine.engine.simd import copy_short, prefetch


def concatenate(parts: Sequence[Rows]) -> Rows:
    if len(parts) < 2:
        return parts[0] if parts else empty_rows(0, 0)
    starts = np.cumsum([0] + [len(part.items) for part in parts], dtype=np.int32)
    offsets = np.concatenate([starts[:1], *(p.offsets[1:] + s for p, s in zip(parts, starts, strict=False))])
    return Rows(offsets, *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]))


def ranking(rows: Rows, strength: np.ndarray, sets: bool) -> np.ndarray:
    """Order rows by falling `strength` (under 2**31), then by length, then by their items.

    `sets` says that the items of each row rise.

    One machine word for each row holds its strength, its length, as much of its items as fits,
    and its number. NumPy sorts those with vector instructions, which leaves few ties to compare.
    """
    if rows.count < 2:
        return np.arange(rows.count)
    keys, index_bits = np.empty(rows.count, np.int64), rows.count.bit_length()
    _make_keys(rows, strength, index_bits, sets, keys)
    keys.sort()
    _break_ties(rows, strength, index_bits, keys, np.empty_like(keys))
    return keys


def take(rows: Rows, order: np.ndarray) -> Rows:
    taken = empty_rows(len(order), _items_in(rows.offsets, order))
    _take(rows, order, taken)
    return taken


@helper
def _bit_length(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


@kernel
def _make_keys(arrays: Any, strength: Any, index_bits: int, sets: bool, keys: Any) -> None:
    rows = spans(arrays)
    weakest, strongest, longest, highest = strength[0], strength[0], 0, 0
    for row in range(len(keys)):
        weakest, strongest = min(weakest, strength[row]), max(strongest, strength[row])
        longest = max(longest, rows.offsets[row + 1] - rows.offsets[row])
    for at in range(len(rows.items)):
        highest = max(highest, rows.items[at])
    places = np.zeros(highest + 1, np.int64)  # among the items in use
    for at in range(len(rows.items)):
        places[np.uint32(rows.items[at])] = 1
    used = 0
    for item in range(len(places)):
        places[item], used = used, used + places[item]
    length_bits, item_bits = _bit_length(longest), _bit_length(used)
    spare = 63 - index_bits - length_bits - _bit_length(strongest - weakest)
    # Where items are sets, a bit for each says more than a few of them in full.
    as_mask = sets and used <= 64 and spare > 0
    for item in range(len(places) if as_mask else 0):
        places[item] = 1 << (spare - 1 - places[item]) if places[item] < spare else 0
    for row in range(len(keys)):
        start, stop = rows.offsets[row], rows.offsets[row + 1]
        key = (strongest - strength[row]) << length_bits | (stop - start)
        code = (1 << spare) - 1 if as_mask else 0
        if as_mask:
            for at in range(start, stop):
                code -= places[np.uint32(rows.items[at])]
        else:
            left = spare
            for at in range(start, min(stop, start + spare // item_bits)):
                left -= item_bits
                code |= places[np.uint32(rows.items[at])] << left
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
def _items_in(offsets: Any, order: Any) -> int:
    items = 0
    for row in order:
        items += offsets[row + 1] - offsets[row]
    return items


@kernel
def _take(source: Any, order: Any, target: Any) -> None:
    rows, out = spans(source), spans(target)
    for place in range(len(order)):  # two passes, so that the cache misses of many rows overlap
        row = order[place]
        out.support[place], out.score[place], out.mark[place] = rows.support[row], rows.score[row], rows.mark[row]
        out.offsets[place + 1] = out.offsets[place] + rows.offsets[row + 1] - rows.offsets[row]
    for place in range(len(order)):
        prefetch(rows.offsets, order[min(place + 32, len(order) - 1)])
        prefetch(rows.items, rows.offsets[order[min(place + 16, len(order) - 1)]])
        start, used = rows.offsets[order[place]], out.offsets[place]
        copy_short(rows.items[start:], out.items[used:], out.offsets[place + 1] - used)

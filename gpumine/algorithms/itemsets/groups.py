"""From compressed groups to one row an itemset."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.query import TALLIED, Groups, Head, Query
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import copy_short

PIECE_ITEMS = 1 << 20  # items in one piece of a listing, which bounds its memory
_NARROW = 24  # codes in a group, up to which it is quickest to look at each for every row


@helper
def count_rows(required: int, optional: int, min_length: int, max_length: int) -> int:
    """Count the itemsets of a group with at most TALLIED optional items."""
    if min_length <= required and required + optional <= max_length:
        return 1 << optional
    rows, ways = 0, 1
    for chosen in range(min(optional, max_length - required) + 1):
        rows += ways if required + chosen >= min_length else 0
        ways = ways * (optional - chosen) // (chosen + 1)
    return rows


def _sizes(required: int, optional: int, query: Query) -> range:
    return range(max(0, query.min_length - required), min(optional, query.max_length - required) + 1)


def _count_wide(required: int, optional: int, query: Query) -> int:
    sizes = _sizes(required, optional, query)
    if 2 * len(sizes) <= optional:
        return sum(math.comb(optional, size) for size in sizes)
    outside = (*range(sizes.start), *range(sizes.stop, optional + 1))
    return (1 << optional) - sum(math.comb(optional, size) for size in outside)


def _counts(heads: np.ndarray, query: Query) -> tuple[np.ndarray, dict[int, int]]:
    """Count each group's itemsets. Wide groups have 0 in the array, and are in the dictionary."""
    counts = empty(len(heads), np.int64)
    if not len(heads) or not _count_groups(heads, query, counts):
        return counts, {}
    wide = np.flatnonzero(heads["optional"] > TALLIED)
    shapes = list(zip(heads["required"][wide].tolist(), heads["optional"][wide].tolist(), strict=True))
    known = {shape: _count_wide(*shape, query) for shape in set(shapes)}
    return counts, {index: known[shape] for index, shape in zip(wide.tolist(), shapes, strict=True)}


def count(groups: Groups, query: Query) -> int:
    """Count the itemsets in some groups, however many bits that takes."""
    counts, wide = _counts(groups.heads, query)
    return groups.tally + int(counts.sum()) + sum(wide.values())


@kernel
def _count_groups(heads: np.ndarray, query: Query, counts: np.ndarray) -> bool:
    any_wide = False
    for index in range(len(heads)):
        head = heads[index]
        wide = head.optional > TALLIED
        counts[index] = 0 if wide else count_rows(head.required, head.optional, query.min_length, query.max_length)
        any_wide |= wide
    return any_wide


class Piece(NamedTuple):
    """A bounded stretch of a listing, which any thread can expand."""

    groups: Groups
    query: Query
    counts: np.ndarray  # how many rows to take from each group
    skip: int  # rows of the first group that belong to earlier pieces
    rows: int
    items: int  # at most
    widest: int  # the most codes in a group

    def expand(self) -> Rows:
        heads, codes, _ = self.groups
        rows, scratch = empty_rows(self.rows, self.items), np.empty((4, self.widest + 32), np.int32)
        chosen = _unrank(int(heads[0]["required"]), int(heads[0]["optional"]), self.query, self.skip)
        scratch[0, : len(chosen)] = chosen
        _expand(heads, codes, self.counts, self.query.min_length, len(chosen), tuple(scratch), rows)
        return rows._replace(items=rows.items[: rows.offsets[-1]])


def pieces(groups: Groups, query: Query, most: np.ndarray | None = None, room: int = 0) -> Iterator[Piece]:
    """Cut the listing of some groups into pieces of `room` items, with at most `most` rows from each group."""
    room = room or PIECE_ITEMS
    heads, codes, _ = groups
    counts, wide = _counts(heads, query)
    for index, rows in wide.items():
        counts[index] = min(rows, 2**62)
    if most is not None:
        np.minimum(counts, most, out=counts)
    while len(heads):
        taken, used, rows, items, widest = _next_piece(heads, counts, query.max_length, room)
        part = Groups(heads[:taken], codes)
        if items > room:  # one group that needs several pieces
            longest = min(widest, query.max_length)
            step = max(1, room // longest)
            for skip in range(0, rows, step):
                some = min(step, rows - skip)
                yield Piece(part, query, np.array([some]), skip, some, some * longest, widest)
        elif rows:
            yield Piece(part, query, counts, 0, rows, items, widest)
        heads, counts, codes = heads[taken:], counts[taken:], codes[used:]


@kernel
def _next_piece(heads: np.ndarray, counts: np.ndarray, max_length: int, room: int) -> tuple[int, int, int, int, int]:
    """Take the groups that fit, or the first alone. Gives their number, codes, rows, items and greatest width."""
    taken = codes = rows = items = widest = 0
    while taken < len(heads):
        width = heads[taken].required + heads[taken].optional
        more = min(counts[taken], room + 1) * min(width, max_length)
        if taken and items + more > room:
            break
        codes, rows, items, widest = codes + width, rows + counts[taken], items + more, max(widest, width)
        taken += 1
    return taken, codes, rows, items, widest


def _unrank(required: int, optional: int, query: Query, rank: int) -> list[int]:
    """Find which optional items a group's row number `rank` has."""
    size = _sizes(required, optional, query).start
    while rank and rank >= math.comb(optional, size):
        rank -= math.comb(optional, size)
        size += 1
    chosen: list[int] = []
    for index in range(optional):
        if len(chosen) == size:
            break
        with_it = math.comb(optional - index - 1, size - len(chosen) - 1)
        if rank < with_it:
            chosen.append(index)
        else:
            rank -= with_it
    return chosen


@kernel
def _expand(
    heads: np.ndarray,
    all_codes: np.ndarray,
    counts: np.ndarray,
    min_length: int,
    size: int,
    scratch: tuple[np.ndarray, ...],
    out: Rows,
) -> None:
    """List `counts` rows of each group. The first group's start from the `size` choices in `scratch`."""
    codes, rows, space = spans(all_codes), spans(out), spans(scratch)
    chosen, row = space[0], 0
    for group in range(len(heads)):
        head, count = heads[group], counts[group]
        width = head.required + head.optional
        if width <= _NARROW and count == 1 << head.optional:
            _list_all(codes, width, count, rows, row)
        else:
            if group:
                size = min(head.optional, max(0, min_length - head.required))
                for index in range(size):
                    chosen[index] = index
            _list_by_size(codes, head, count, size, space, rows, row)
        for _ in range(count):
            rows.support[row], rows.measure[row], rows.detail[row] = head.support, head.measure, head.detail
            row += 1
        codes = codes[width:]
    for index in range(rows.offsets[row]):
        rows.items[index] >>= 1  # from codes to items


@helper
def _list_all(codes: np.ndarray, width: int, count: int, rows: Rows, first: int) -> None:
    """List a whole group, with no branch on its items. Rows of one length come in order, which helps the sort."""
    copy_short(codes, rows.items[rows.offsets[first] :], width)  # the first row has them all, and is often the only one
    rows.offsets[first + 1] = used = rows.offsets[first] + width
    optional = left_out = 0
    for index in range(width if count > 1 else 0):
        optional = optional << 1 | codes[index] & 1
    for row in range(first + 1, first + count):
        left_out = (left_out - optional) & optional  # the next subset
        for index in range(width):
            rows.items[used] = codes[index]
            used += ~left_out >> width - 1 - index & 1
        rows.offsets[row + 1] = used


@helper
def _list_by_size(
    codes: np.ndarray, head: Head, count: int, size: int, space: tuple[np.ndarray, ...], rows: Rows, first: int
) -> None:
    """List part of a group, shortest first and then in the order of its items."""
    (chosen, fixed, free, places), used, required = space, rows.offsets[first], 0
    for index in range(head.required + head.optional if count else 0):
        fixed[required] = free[index - required] = codes[index]
        places[index - required] = required
        required += 1 - (codes[index] & 1)
    for row in range(first, first + count):
        copy_short(fixed, rows.items[used:], required)
        for index in range(size):  # each chosen item goes in, and the required ones after it move up
            place = places[chosen[index]]
            rows.items[used + place + index] = free[chosen[index]]
            copy_short(fixed[place:], rows.items[used + place + index + 1 :], required - place)
        rows.offsets[row + 1] = used = used + required + size
        size = _next_choice(chosen, size, head.optional)


@helper
def _next_choice(chosen: np.ndarray, size: int, optional: int) -> int:
    """Step to the next choice of `size` of `optional` items, or the first of one more."""
    place = size - 1
    while place >= 0 and chosen[place] == optional - size + place:
        place -= 1
    if place < 0:
        place, size, chosen[0] = 0, size + 1, -1
    chosen[place] += 1
    for index in range(place + 1, size):
        chosen[index] = chosen[index - 1] + 1
    return size

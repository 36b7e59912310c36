"""Dealing groups into bands of falling measure. Each band is then expanded and sorted by itself, in the cache."""

from collections.abc import Sequence

import numpy as np

from gpumine.algorithms.itemsets.groups import count_rows
from gpumine.algorithms.itemsets.query import HEAD, TALLIED, Groups, Query
from gpumine.native.jit import kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import INT32_LANES, copy_short

_BINS = 1 << 14  # of measures; a band is a stretch of them


def bands(chunks: Sequence[Groups], query: Query, rows_each: int) -> list[Groups]:
    """Give bands of about `rows_each` rows. One may be far larger, since a measure is never divided."""
    lowest = min(int(groups.heads["measure"].min()) for groups in chunks)
    highest = max(int(groups.heads["measure"].max()) for groups in chunks)
    shift = ((highest - lowest) // _BINS).bit_length()
    rows, heads, codes = sizes = np.zeros((3, ((highest - lowest) >> shift) + 1), np.int64)
    for groups in chunks:
        _tally(groups.heads, query, highest, shift, tuple(sizes))

    firsts, band_of_bin = np.unique((rows.cumsum() - rows) // rows_each, return_index=True, return_inverse=True)[1:]
    head_counts = np.add.reduceat(heads, firsts)
    code_counts = np.add.reduceat(codes, firsts) + INT32_LANES  # `copy_short` may write past a band's last
    head_ends, code_ends = head_counts.cumsum(), code_counts.cumsum()
    dealt = Groups(empty(head_ends[-1], HEAD), empty(code_ends[-1], np.int32))
    places = head_ends - head_counts, code_ends - code_counts
    for groups in chunks:
        _deal(groups, highest, shift, band_of_bin, places, dealt)
    return list(map(Groups, np.split(dealt.heads, head_ends[:-1]), np.split(dealt.codes, code_ends[:-1])))


@kernel
def _tally(heads: np.ndarray, query: Query, highest: int, shift: int, sizes: tuple[np.ndarray, ...]) -> None:
    """Add each group to its bin's rows, groups and codes. The rows of a very wide one are only a guess."""
    rows, groups, codes = spans(sizes)
    for index in range(len(heads)):
        head = heads[index]
        at = (highest - head.measure) >> shift
        rows[at] += count_rows(head.required, min(head.optional, TALLIED), query.min_length, query.max_length)
        groups[at] += 1
        codes[at] += head.required + head.optional


@kernel
def _deal(
    groups: Groups, highest: int, shift: int, bands: np.ndarray, places: tuple[np.ndarray, np.ndarray], dealt: Groups
) -> None:
    """Copy each group to the next places in its band."""
    source, target, band_of_bin = spans(groups), spans(dealt), spans(bands)
    (next_head, next_code), codes = spans(places), source.codes
    for index in range(len(source.heads)):
        head = source.heads[index]
        band, width = band_of_bin[(highest - head.measure) >> shift], head.required + head.optional
        target.heads[next_head[band]] = head
        copy_short(codes, target.codes[next_code[band] :], width)
        next_head[band] += 1
        next_code[band] += width
        codes = codes[width:]

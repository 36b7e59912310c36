"""Finding a node's children where its items are bitmaps."""

import numpy as np

from gpumine.algorithms.itemsets.cpu.workspace import Frame, Workspace
from gpumine.algorithms.itemsets.measures.gaps import period_support
from gpumine.algorithms.itemsets.query import ALL, CLOSED, Occurrences, Query
from gpumine.algorithms.itemsets.root import Matrix
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.native.jit import helper
from gpumine.native.simd import LANES, load, occupied, popcount, splat, store, total

_LONG_BITMAP = 256  # words
_TWO_WORDS = 128  # columns
_LOW_HALF = 0xFFFFFFFF


@helper
def conjoin(target: np.ndarray, left: np.ndarray, right: np.ndarray, words: int) -> int:
    """Store the AND of two bitmaps, and count its bits."""
    bits = splat(0)
    for at in range(0, words, LANES):
        both = load(left, at) & load(right, at)
        store(target, at, both)
        bits += popcount(both)
    return total(bits)


@helper
def intersect_siblings(
    work: Workspace, matrix: Matrix, query: Query, parent: Frame, node: Frame, bitmap: np.ndarray
) -> None:
    """Give a node the siblings that are frequent in its `bitmap`. An earlier perfect extension ends that."""
    words, support = matrix.plan.shape[0].words, work.entries[parent.at].support
    if query.kind == CLOSED and words > _LONG_BITMAP:
        node.first = _carry_over(work, matrix, bitmap, support, parent.begin, parent.at, node.begin)
    elif query.kind != ALL:
        near = max(parent.begin, parent.at - 2)  # a twin of this item would stand just before it
        node.first = _intersect(work, matrix, bitmap, near, parent.at, node.begin, query.min_ps)
        if not _has_perfect_extension(work.entries, node.begin, node.first, support):
            node.first = _intersect(work, matrix, bitmap, parent.begin, near, node.first, query.min_ps)
    node.end = node.first
    if not _has_perfect_extension(work.entries, node.begin, node.first, support):
        node.end = _intersect(work, matrix, bitmap, parent.at + 1, parent.end, node.first, query.min_ps)


@helper
def _has_perfect_extension(entries: np.ndarray, start: int, stop: int, support: int) -> bool:
    covered = False
    for index in range(start, stop):
        covered |= entries[index].support == support
    return covered


@helper
def _intersect(
    work: Workspace, matrix: Matrix, bitmap: np.ndarray, start: int, stop: int, end: int, min_ps: int
) -> int:
    """Append at `end` the entries `start:stop` that occur often enough in `bitmap`; give the new end.

    Often enough is more than `min_ps` times, since ps is at most support - 1.
    Two entries share each load of `bitmap`; an odd one out is simply paired with itself.
    """
    entries, words = work.entries, matrix.plan.shape[0].words
    work.progress[0].effort += (stop - start) * (words // 4 + 8)
    if matrix.plan.shape[0].columns <= _TWO_WORDS:  # adding up a vector's lanes would cost more than these two words
        low, high = bitmap[0], bitmap[1]
        for index in range(start, stop):
            slot = entries[index].slot
            row = matrix.bits[slot * words :]
            entries[end].slot, entries[end].support = slot, popcount(low & row[0]) + popcount(high & row[1])
            end += entries[end].support > min_ps
        return end
    for index in range(start, stop, 2):
        paired = index + 1 < stop
        one, two = entries[index].slot, entries[index + paired].slot
        first_bits, second_bits = matrix.bits[one * words :], matrix.bits[two * words :]
        bits_one = bits_two = splat(0)
        for at in range(0, words, LANES):
            shared = load(bitmap, at)
            bits_one += popcount(shared & load(first_bits, at))
            bits_two += popcount(shared & load(second_bits, at))
        both = total(bits_one + (bits_two << 32))  # one sum across the lanes serves the two
        support_one, support_two = both & _LOW_HALF, both >> 32
        entries[end].slot, entries[end].support = one, support_one
        end += support_one > min_ps
        entries[end].slot, entries[end].support = two, support_two
        end += paired & (support_two > min_ps)
    return end


@helper
def _carry_over(
    work: Workspace, matrix: Matrix, bitmap: np.ndarray, support: int, start: int, stop: int, end: int
) -> int:
    """Like `_intersect`, where it matters only whether an entry has all of `bitmap`.

    On long bitmaps, stopping at the first bit that it lacks saves more than dropping rare entries would.
    So an entry's support is given as the node's, or as one less to mean "not all".
    """
    entries, words = work.entries, matrix.plan.shape[0].words
    work.progress[0].effort += (stop - start) * (words // 16 + 8)
    for index in range(start, stop):
        row, at = matrix.bits[entries[index].slot * words :], 0
        while at < words and not occupied(load(bitmap, at) & (load(row, at) ^ -1)):
            at += LANES
        entries[end].slot, entries[end].support = entries[index].slot, support - (at < words)
        end += 1
    return end


@helper
def candidate_ps(
    work: Workspace, matrix: Matrix, query: Query, node: Occurrences, node_ps: int, index: int, child: bool
) -> int:
    """Give the ps of a node joined with entry `index`. Where no ps is asked for, a lower bound that passes will do."""
    shape, entry = matrix.plan.shape[0], work.entries[index]
    if not shape.breaks or (not child and query.kind == CLOSED):
        return entry.support - 1
    lost = node.support - entry.support  # each of these occurrences took at most two periodic gaps with it
    bound = max(entry.support - 1 - shape.breaks, node_ps - 2 * lost)
    exact = query.listing | query.full | query.floor | (query.below < UNLIMITED)
    if bound >= query.min_ps and not (exact and child):
        return int(bound)
    work.progress[0].effort += shape.words
    return period_support(matrix.plan, node.bitmap, matrix.bits[entry.slot * shape.words :])


@helper
def look_ahead(work: Workspace, matrix: Matrix, node: Frame, bitmap: np.ndarray, min_ps: int) -> tuple[int, int, bool]:
    """Give the support and ps of a node joined with all its children, and whether that is maximal.

    The support is 0 if that itemset fails.
    """
    words = matrix.plan.shape[0].words
    joint, support, ps = bitmap[words:], 0, 0
    work.progress[0].effort += (node.end - node.first) * (words // 4 + 8)
    for index in range(node.first, node.end):
        row = matrix.bits[work.entries[index].slot * words :]
        support = conjoin(joint, bitmap if index == node.first else joint, row, words)
        if support <= min_ps:
            return 0, 0, False
    for index in range(node.first, node.begin - 1, -1):  # itself, then with each earlier sibling
        row = matrix.bits[work.entries[index].slot * words :]
        found = conjoin(joint[words:], joint, row, words) - 1
        if found >= min_ps and matrix.plan.shape[0].breaks:
            found = period_support(matrix.plan, joint, row)
        if index == node.first:
            ps = found
            if found < min_ps:
                return 0, 0, False
        elif found >= min_ps:
            return support, ps, False
    return support, ps, True

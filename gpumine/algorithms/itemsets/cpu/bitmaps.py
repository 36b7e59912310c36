"""Finding a node's children where its items are bitmaps."""

import numpy as np

from gpumine.algorithms.itemsets.cpu.criteria import Criteria, borders_all, is_measured, score_bitmap
from gpumine.algorithms.itemsets.cpu.workspace import Frame, Workspace
from gpumine.algorithms.itemsets.measures.gaps import period_support
from gpumine.algorithms.itemsets.query import ALL, Occurrences, Query
from gpumine.algorithms.itemsets.root import Entry, Matrix, compiled_only_counts
from gpumine.native.jit import helper
from gpumine.native.simd import LANES, load, occupied, popcount, splat, store, total

_SHORT_BITMAP = 16  # words
_WORTH_COUNTING = 4  # children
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
def bit_count(bitmap: np.ndarray, words: int) -> int:
    bits = splat(0)
    for at in range(0, words, LANES):
        bits += popcount(load(bitmap, at))
    return total(bits)


@helper
def intersect_siblings(
    work: Workspace, matrix: Matrix, query: Query, parent: Frame, node: Frame, bitmap: np.ndarray, whole: bool
) -> None:
    """Give a node the siblings that may be frequent in its `bitmap`.

    An earlier one that is in all of it ends that, unless the `whole` family is wanted.
    """
    words, support = matrix.plan.shape[0].words, work.entries[parent.at].support
    if query.kind != ALL and words > _SHORT_BITMAP:
        node.first = _carry_over(work, matrix, bitmap, support, parent.begin, parent.at, node.begin)
    elif query.kind != ALL:
        near = max(parent.begin, parent.at - 2)  # a twin of this item would stand just before it
        node.first = _intersect(work, matrix, bitmap, near, parent.at, node.begin, query.min_ps)
        if whole or not has_support(work.entries, node.begin, node.first, support):
            node.first = _intersect(work, matrix, bitmap, parent.begin, near, node.first, query.min_ps)
    node.end = node.first
    if whole or not has_support(work.entries, node.begin, node.first, support):
        node.end = _intersect(work, matrix, bitmap, parent.at + 1, parent.end, node.first, query.min_ps)


@helper
def drop_rare_earlier(work: Workspace, matrix: Matrix, node: Frame, bitmap: np.ndarray, min_ps: int) -> None:
    """Count the earlier siblings that were only carried over, where enough nodes below would have to try them."""
    if matrix.plan.shape[0].words <= _SHORT_BITMAP or node.end - node.first < _WORTH_COUNTING:
        return
    kept = _intersect(work, matrix, bitmap, node.begin, node.first, node.end, min_ps) - node.end
    node.begin = node.first - kept
    for index in range(kept):
        work.entries[node.begin + index] = work.entries[node.end + index]


@helper
def has_support(entries: np.ndarray, start: int, stop: int, support: int) -> bool:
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

    Stopping at the first bit that it lacks is far cheaper than counting.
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
    work: Workspace,
    matrix: Matrix,
    query: Query,
    criteria: Criteria | None,
    own: Occurrences,
    own_ps: int,
    entry: Entry,
) -> int:
    """Give the ps of a node joined with an entry. Where no ps is asked for, a lower bound that passes will do."""
    bound = _least_ps(matrix, criteria, own.support, own_ps, entry.support)
    if bound == entry.support - 1 or (bound >= query.min_ps and compiled_only_counts(query)):
        return bound
    return _ps(work, matrix, criteria, own.bitmap, matrix.bits[entry.slot * own.words :])


@helper
def join_tail(
    work: Workspace, matrix: Matrix, criteria: Criteria | None, node: Frame, own: Occurrences, own_ps: int, min_ps: int
) -> int:
    """Join a node with as many of its last children as pass all together, and give the first of those.

    If that is all of them, the bitmap after the node's own holds the joint itemset.
    """
    joint, first = own.bitmap[own.words :], node.end
    while first > node.first:
        slot = work.entries[first - 1].slot
        row = matrix.bits[slot * own.words :]
        support = conjoin(joint, own.bitmap if first == node.end else joint, row, own.words)
        work.progress[0].effort += own.words // 4 + 8
        if support <= min_ps or not borders_all(criteria, work, matrix.items, matrix.items[slot], first, node.end):
            break
        doubtful = first < node.end and _least_ps(matrix, criteria, own.support, own_ps, support) < min_ps
        if doubtful and _ps(work, matrix, criteria, joint, row) < min_ps:
            break
        first -= 1
    return first


@helper
def measures_of(work: Workspace, matrix: Matrix, criteria: Criteria | None, bitmap: np.ndarray) -> tuple[int, int]:
    """Give a bitmap's support and ps."""
    support = bit_count(bitmap, matrix.plan.shape[0].words)
    return support, support - 1 if _is_plain(matrix, criteria) else _ps(work, matrix, criteria, bitmap, bitmap)


@helper
def extends(
    work: Workspace, matrix: Matrix, criteria: Criteria | None, node: Frame, joint: np.ndarray, min_ps: int
) -> bool:
    """Whether the `joint` itemset of a node and all its children still passes with one of its earlier siblings."""
    words = matrix.plan.shape[0].words
    for index in range(node.first - 1, node.begin - 1, -1):  # the commonest first
        slot = work.entries[index].slot
        row = matrix.bits[slot * words :]
        work.progress[0].effort += words // 4 + 8
        near = borders_all(criteria, work, matrix.items, matrix.items[slot], node.first, node.end)
        frequent = near and conjoin(joint[words:], joint, row, words) > min_ps
        if frequent and (_is_plain(matrix, criteria) or _ps(work, matrix, criteria, joint, row) >= min_ps):
            return True
    return False


@helper
def _is_plain(matrix: Matrix, criteria: Criteria | None) -> bool:
    """Whether ps is always support - 1."""
    return not (matrix.plan.shape[0].breaks or is_measured(criteria))


@helper
def _least_ps(matrix: Matrix, criteria: Criteria | None, node_support: int, node_ps: int, support: int) -> int:
    """Bound the ps of a superset of a node. Each occurrence that it lost took at most two periodic gaps along."""
    if is_measured(criteria):
        return -1
    return int(max(support - 1 - matrix.plan.shape[0].breaks, node_ps - 2 * (node_support - support)))


@helper
def _ps(work: Workspace, matrix: Matrix, criteria: Criteria | None, left: np.ndarray, right: np.ndarray) -> int:
    if is_measured(criteria):
        return score_bitmap(criteria, work, matrix, left, right)
    work.progress[0].effort += matrix.plan.shape[0].words
    return period_support(matrix.plan, left, right)

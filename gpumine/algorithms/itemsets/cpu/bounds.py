"""Bounds that rule out a node's whole subtree, where only long itemsets are sought or only full ones.

Neither length nor fullness is anti-monotone, so without these the search would meet every itemset whose ps passes.
They have no CUDA twin, and `auto` leaves the searches that depend on them to the CPU.
"""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.cpu.bitmaps import conjoin
from gpumine.algorithms.itemsets.cpu.repacking import matrix_of
from gpumine.algorithms.itemsets.cpu.workspace import LISTED, Frame, Workspace
from gpumine.algorithms.itemsets.measures.gaps import Plan, period_support, periodic_bits
from gpumine.algorithms.itemsets.query import Query
from gpumine.algorithms.itemsets.root import Matrix, Root
from gpumine.native.jit import helper
from gpumine.native.memory import empty
from gpumine.native.simd import LANES, Words, load, popcount, preceding, splat, store, total, trailing_zeros

# Below these, a subtree is as quickly searched as bounded.
_FEWEST_CHILDREN = 6
_FEWEST_MISSING = 5  # items, to reach `min_length`
_FEWEST_CHOICES = 24  # those, times the children to spare
_ROUNDING = 1e-3
_BIT_EFFORT = 4
_MOST_PASSES = 256  # over a bitmap, in showing that its runs recur
_NEVER = 1 << 60


class Bounds(NamedTuple):
    """A thread's room for them, with a block of columns or a number for each child."""

    lacked: np.ndarray
    repeats: np.ndarray
    charges: np.ndarray
    measured: bool


def bounds_for(root: Root, query: Query) -> Bounds | None:
    """Give None where they have nothing to do, and so needn't be compiled."""
    if not query.needs_bounds:
        return None
    children = len(root.entries)
    return Bounds(
        empty(children * LANES, np.int64), empty(children * LANES, np.int64), np.empty(children), root.problem.measured
    )


@helper
def is_hopeless(room: Bounds | None, work: Workspace, query: Query, node: Frame) -> bool:
    """Whether nothing below a node can be reported."""
    if room is None:
        return False
    if node.bitmap == LISTED:
        return False
    matrix, least_ps = matrix_of(work, node), max(query.min_ps, query.floor + (node.required >= query.tie_length))
    children, missing = node.end - node.first, query.min_length - node.required - node.optional
    if query.full and children >= _FEWEST_CHILDREN and not _may_be_full(work, matrix, node, least_ps):
        return True
    far_off = missing >= _FEWEST_MISSING and missing * (children - missing) >= _FEWEST_CHOICES
    return far_off and not _may_be_long(room, work, matrix, node, missing, least_ps)


@helper
def _may_be_full(work: Workspace, matrix: Matrix, node: Frame, least_ps: int) -> bool:
    """A full itemset occurs only within one run of the node's periodic gaps.

    So there is none if each run that is long enough recurs. Showing that is given up where it takes too long.
    """
    shape, bitmap = matrix.plan.shape[0], work.stack[node.bitmap :]
    if not shape.breaks:
        return True
    first = last = -1
    gaps, allowance = 0, _MOST_PASSES * shape.words
    for at in range(shape.words):
        rest = bitmap[at] & _mask(at, 0, shape.columns - 1)
        work.progress[0].effort += _BIT_EFFORT * popcount(rest)
        while rest:
            column = 64 * at + trailing_zeros(rest)
            rest &= rest - 1
            if matrix.plan.reach[column] <= last:
                gaps += 1
            else:
                if gaps >= least_ps:
                    allowance -= _words_to_recur(work, matrix, node, first, last, least_ps)
                if allowance < 0:
                    return True
                first, gaps = column, 0
            last = column
    return gaps >= least_ps and _words_to_recur(work, matrix, node, first, last, least_ps) == _NEVER


@helper
def _words_to_recur(work: Workspace, matrix: Matrix, node: Frame, first: int, last: int, least_ps: int) -> int:
    """Take the children that are common enough in the columns `first` to `last`, and seek them together elsewhere.

    Gives how many words later that is, going round from the end to the start.
    """
    shape, bitmap, entries = matrix.plan.shape[0], work.stack[node.bitmap :], work.entries
    common = node.end  # they are listed after the node's own entries
    for index in range(node.first, node.end):
        row, inside = matrix.bits[entries[index].slot * shape.words :], 0
        for at in range(first >> 6, (last >> 6) + 1):
            inside += popcount(bitmap[at] & row[at] & _mask(at, first, last))
        entries[common].slot = entries[index].slot
        common += inside > least_ps
    work.progress[0].effort += _BIT_EFFORT * (node.end - node.first) * ((last - first) // 64 + 2)
    for distance in range(shape.words):
        at = (last >> 6) + distance
        at -= shape.words if at >= shape.words else 0
        work.progress[0].effort += _BIT_EFFORT
        outside, index = bitmap[at] & _mask(at, 0, shape.columns - 1) & ~_mask(at, first, last), node.end
        while outside and index < common:
            outside &= matrix.bits[entries[index].slot * shape.words + at]
            index += 1
        if outside:
            return distance
    return _NEVER


@helper
def _mask(at: int, first: int, last: int) -> int:
    """Give word `at` of a bitmap of the columns `first` to `last`."""
    low, high = max(first - 64 * at, 0), min(last - 64 * at, 63)
    return (-1 << low) & ~(-2 << high) if low <= high else 0


@helper
def _may_be_long(room: Bounds, work: Workspace, matrix: Matrix, node: Frame, missing: int, least_ps: int) -> bool:
    """Whether any `missing` children might together keep `least_ps`.

    They lose each column that one of them lacks. Where k children lack a column, each is charged
    1 / min(k, missing), so no choice pays more for it than 1. Hence a choice loses at least its charges.
    """
    shape, bitmap = matrix.plan.shape[0], work.stack[node.bitmap :]
    by_gaps = shape.breaks > 0 and not (shape.far or room.measured)
    if _commonest_pass(work, matrix, node, missing, least_ps, by_gaps):
        return True
    children = node.end - node.first
    ps = 0 if by_gaps else -1  # which is otherwise bounded by support - 1
    for child in range(children):
        room.charges[child] = 0.0
    for at in range(0, shape.words, LANES):
        counted = _counted(matrix.plan, bitmap, bitmap, at, by_gaps)
        ps += total(popcount(counted))
        for child in range(children):
            row = matrix.bits[work.entries[node.first + child].slot * shape.words :]
            store(room.lacked, child * LANES, counted & (_counted(matrix.plan, bitmap, row, at, by_gaps) ^ -1))
        _charge_block(room, children, missing)
    work.progress[0].effort += shape.words * children * missing
    return ps - _sum_of_lowest(room.charges, children, missing) + _ROUNDING >= least_ps


@helper
def _charge_block(room: Bounds, children: int, missing: int) -> None:
    """Start from the columns that any child lacks, and lower the charge on those that two lack, then three..."""
    for child in range(children):
        store(room.repeats, child * LANES, load(room.lacked, child * LANES))
    for k in range(1, missing + 1):
        shared = splat(0)  # by at least k children
        for child in range(k - 1, children):  # each column's first repeat is struck out
            repeats = load(room.repeats, child * LANES)
            store(room.repeats, child * LANES, repeats & shared)
            shared |= repeats
        change = 1.0 if k == 1 else 1 / k - 1 / (k - 1)
        for child in range(children):
            room.charges[child] += change * total(popcount(load(room.lacked, child * LANES) & shared))


@helper
def _commonest_pass(work: Workspace, matrix: Matrix, node: Frame, missing: int, least_ps: int, by_gaps: bool) -> bool:
    """Try the last children, which is far cheaper than the bound and makes it pointless if they pass."""
    words, bitmap = matrix.plan.shape[0].words, work.stack[node.bitmap :]
    joint, support = bitmap[words:], 0
    for index in range(node.end - missing, node.end):
        so_far = bitmap if index == node.end - missing else joint
        support = conjoin(joint, so_far, matrix.bits[work.entries[index].slot * words :], words)
    work.progress[0].effort += missing * (words // 4 + 8)
    return support > least_ps and (not by_gaps or period_support(matrix.plan, joint, joint) >= least_ps)


@helper
def _counted(plan: Plan, left: np.ndarray, right: np.ndarray, at: int, by_gaps: bool) -> Words:
    """Mark the occurrences of a conjunction in one block, or only those that end a periodic gap."""
    now = load(left, at) & load(right, at)
    if not by_gaps:
        return now
    earlier = load(left, at - LANES) & load(right, at - LANES) if at else splat(0)
    return now & periodic_bits(plan, at, now, preceding(earlier, now))


@helper
def _sum_of_lowest(values: np.ndarray, count: int, how_many: int) -> float:
    """A selection sort that stops early."""
    amount = 0.0
    for start in range(how_many):
        lowest = start
        for index in range(start + 1, count):
            lowest = index if values[index] < values[lowest] else lowest
        amount += values[lowest]
        values[lowest] = values[start]
    return amount

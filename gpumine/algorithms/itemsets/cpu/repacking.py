"""Re-packing a node's candidates onto its own transactions, so that the search below it ANDs shorter bitmaps.

Each bitmap keeps its slot, so the search tree is the same whether or not a node is re-packed.
"""

import numpy as np

from gpumine.algorithms.itemsets.cpu.workspace import Frame, Workspace
from gpumine.algorithms.itemsets.measures.gaps import PLANES, Plan, choose_methods
from gpumine.algorithms.itemsets.root import Matrix
from gpumine.native.jit import helper
from gpumine.native.simd import (
    BLOCK,
    FAST_PEXT,
    LANES,
    compiled_words_for,
    extract_bits,
    load,
    popcount,
    shift_right,
    splat,
    store,
    trailing_zeros,
)

_FEWEST_CHILDREN = 6
_FEWEST_WITH_COLUMNS = 11  # where something has to be worked out for each column too
_MOST_KEPT = 2 / 3  # of the words
_ROUNDS = 6  # one for each binary digit of a shift within a word
_SPARE_BITMAPS = 0 if FAST_PEXT else _ROUNDS + 1
_WORD_EFFORT, _COLUMN_EFFORT = 3, 12


@helper
def matrix_of(work: Workspace, frame: Frame) -> Matrix:
    """Give the bitmaps that a node's entries refer to."""
    if not frame.packings:
        return work.matrix
    packed, block = work.packed, frame.packed_block
    plan = Plan(
        packed.plan.shape[frame.packings :],
        packed.plan.reach[block * BLOCK :],
        packed.plan.methods[block:],
        packed.plan.planes[block * PLANES * LANES :],
    )
    return Matrix(packed.bits[frame.packed_bits :], work.matrix.items, packed.rows[block * BLOCK :], plan)


@helper
def repack(work: Workspace, node: Frame, old: Matrix, support: int, levels_left: int, with_rows: bool) -> None:
    """Re-pack a node if that is likely to pay and there is room. `with_rows` keeps each column's transaction."""
    old_shape, words = old.plan.shape[0], compiled_words_for(support)
    by_column = with_rows or old_shape.breaks > 0
    wide = node.tail > node.first and node.end - node.first >= (_FEWEST_WITH_COLUMNS if by_column else _FEWEST_CHILDREN)
    if not (wide and levels_left > 1 and words <= _MOST_KEPT * old_shape.words):
        return
    slots = 0
    for index in range(node.begin, node.end):
        slots = max(slots, work.entries[index].slot + 1)
    if node.packed_end + slots * words + _SPARE_BITMAPS * old_shape.words > len(work.packed.bits):
        return

    node.packed_block += old_shape.words // LANES if node.packings else 0
    node.packings += 1
    node.packed_bits = node.packed_end
    node.packed_end += slots * words
    new, kept = matrix_of(work, node), work.stack[node.bitmap :]
    spare = work.packed.bits[node.packed_end :]
    if not FAST_PEXT:
        _plan_moves(kept, old_shape.words, spare)
    for index in range(node.begin, node.end):
        slot = work.entries[index].slot
        source = old.bits[slot * old_shape.words :]
        if not FAST_PEXT:
            source = _squeezed(source, kept, old_shape.words, spare)
        _extract(source, kept, old_shape.words, new.bits[slot * words :], words)
    shape = new.plan.shape[0]
    shape.words, shape.columns, shape.breaks = words, support, old_shape.breaks
    if by_column:
        _carry_columns(old, kept, work.stack[node.bitmap + old_shape.words :], new)
    if shape.breaks:
        choose_methods(new.plan)
    for at in range(words):
        kept[at] = -1
    work.progress[0].effort += _WORD_EFFORT * old_shape.words * (node.end - node.begin)
    work.progress[0].effort += _COLUMN_EFFORT * support * by_column


@helper
def _extract(source: np.ndarray, kept: np.ndarray, words: int, target: np.ndarray, target_words: int) -> None:
    """Copy the bits of `source` that `kept` marks, closing up the rest. With no pext, each word is squeezed already."""
    store(target, target_words - LANES, splat(0))
    filled = pending = 0
    for at in range(words):
        bits = extract_bits(source[at], kept[at]) if FAST_PEXT else source[at]
        count, used = popcount(kept[at]), filled & 63
        pending |= bits << used
        if count:
            target[filled >> 6] = pending
        if used + count >= 64:
            pending = shift_right(shift_right(bits, 1), 63 - used)  # in two steps, since a shift by 64 is undefined
        filled += count
    if filled & 63:
        target[filled >> 6] = pending


@helper
def _plan_moves(kept: np.ndarray, words: int, moves: np.ndarray) -> None:
    """Prepare for pext by shifts, as in Warren's Hacker's Delight, section 7-4.

    A kept bit moves down by the number of dropped bits below it. Each round marks those for which one digit of
    that number is set, where the earlier rounds have left them.
    """
    for at in range(0, words, LANES):
        staying = load(kept, at)
        dropped = (staying ^ -1) << 1
        for digit in range(_ROUNDS):
            odd = dropped  # will mark where an odd number of those lie below
            for step in range(_ROUNDS):
                odd = odd ^ odd << (1 << step)
            moving = staying & odd
            store(moves, at * _ROUNDS + digit * LANES, moving)
            staying = staying ^ moving | moving >> (1 << digit)
            dropped &= odd ^ -1  # every second one, which halves the numbers


@helper
def _squeezed(source: np.ndarray, kept: np.ndarray, words: int, moves: np.ndarray) -> np.ndarray:
    """Gather the kept bits of each word into its low end. They are stored after the `moves`."""
    squeezed = moves[words * _ROUNDS :]
    for at in range(0, words, LANES):
        bits = load(source, at) & load(kept, at)
        for digit in range(_ROUNDS):
            moving = bits & load(moves, at * _ROUNDS + digit * LANES)
            bits = bits ^ moving | moving >> (1 << digit)
        store(squeezed, at, bits)
    return squeezed


@helper
def _carry_columns(old: Matrix, kept: np.ndarray, kept_before: np.ndarray, new: Matrix) -> None:
    """Give each kept column its transaction, and its reach among the kept columns."""
    shape, count = old.plan.shape[0], 0
    for at in range(shape.words):
        kept_before[at] = count
        rest = kept[at]
        while rest:
            column = 64 * at + trailing_zeros(rest)
            rest &= rest - 1
            new.rows[count] = old.rows[column]
            if shape.breaks:
                word, bit = old.plan.reach[column] >> 6, old.plan.reach[column] & 63
                new.plan.reach[count] = kept_before[word] + popcount(kept[word] & ((1 << bit) - 1))
            count += 1

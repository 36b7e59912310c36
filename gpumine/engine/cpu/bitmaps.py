"""Finding a node's children where its items are bitmaps."""

from typing import Any

from gpumine.engine.jit import helper
from gpumine.engine.simd import LANES, load, occupied, popcount, splat, store, total


@helper
def conjoin(target: Any, left: Any, right: Any, words: int) -> int:
    """Store the AND of two bitmaps, and count its bits."""
    bits = splat(0)
    for at in range(0, words, LANES):
        both = load(left, at) & load(right, at)
        store(target, at, both)
        bits += popcount(both)
    return total(bits)


@helper
def intersect(work: Any, bitmap: Any, start: int, stop: int, end: int, min_score: int) -> int:
    """Append at `end` the entries `start:stop` that occur often enough in `bitmap`; give the new end.

    Two entries share each load of `bitmap`; an odd one out is simply paired with itself.
    """
    entries, words = work.entries, work.matrix.plan.shape[0].words
    for index in range(start, stop, 2):
        paired = index + 1 < stop
        one, two = entries[index].slot, entries[index + paired].slot
        row_one, row_two = work.matrix.bits[one * words :], work.matrix.bits[two * words :]
        bits_one = bits_two = splat(0)
        for at in range(0, words, LANES):
            shared = load(bitmap, at)
            bits_one += popcount(shared & load(row_one, at))
            bits_two += popcount(shared & load(row_two, at))
        both = total(bits_one + (bits_two << 32))
        entries[end].slot, entries[end].support = one, both & 0xFFFFFFFF
        end += both & 0xFFFFFFFF > min_score
        entries[end].slot, entries[end].support = two, both >> 32
        end += paired & (both >> 32 > min_score)
    return end


@helper
def carry_over(work: Any, bitmap: Any, support: int, start: int, stop: int, end: int) -> int:
    """Like `intersect`, where it matters only whether an entry has all of `bitmap`.

    On long bitmaps, stopping at the first bit that it lacks saves more than dropping rare entries would.
    """
    entries, words = work.entries, work.matrix.plan.shape[0].words
    for index in range(start, stop):
        row, at = work.matrix.bits[entries[index].slot * words :], 0
        while at < words and not occupied(load(bitmap, at) & (load(row, at) ^ -1)):
            at += LANES
        entries[end].slot, entries[end].support = entries[index].slot, support - (at < words)
        end += 1
    return end

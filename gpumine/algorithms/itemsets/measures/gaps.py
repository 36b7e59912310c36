"""Period-support on bitmaps, without walking their bits. `kernels/itemsets/measures/gaps.cuh` is the CUDA twin.

An occurrence in column c is periodic when another lies in `reach[c]:c`. Each block of 512
columns gets the cheapest exact method for its look-backs c - reach[c]:

near    at most PLANES columns: OR the shifted bitmap under a mask for each distance.
even    all the same, and under a word: smear the bitmap by doubling.
open    past the start of the previous word: any earlier bit in these two words will do.
ranked  anything else. Subtraction carries each bit's position up to the next set bit, one binary
        digit at a time, and the digits are compared with those of `reach`.

These see a word and the one before it. Gaps across empty words are checked one by one.
"""

from typing import NamedTuple

import numpy as np

from gpumine.native.jit import helper
from gpumine.native.memory import empty
from gpumine.native.simd import (
    BLOCK,
    LANES,
    Words,
    compiled_words_for,
    lane_numbers,
    lane_of,
    leading_zeros,
    load,
    occupied,
    popcount,
    preceding,
    select,
    splat,
    total,
    trailing_zeros,
)

PLANES = 8
EVEN, OPEN, RANKED = 64, 128, 129  # near is its longest look-back; even is EVEN + its look-back

# For each binary digit, the positions in a word that have it set.
_DIGITS = tuple(sum(1 << p for p in range(64) if p >> digit & 1) - 2**64 for digit in range(6))

SHAPE = np.dtype([(name, np.int64) for name in ("words", "breaks", "far", "columns")])


class Plan(NamedTuple):
    """How to measure bitmaps over one set of columns.

    `shape[0]` holds the words in a bitmap, the most gaps that can exceed the period, whether
    a periodic gap can cross an empty word, and the number of columns.
    """

    shape: np.ndarray
    reach: np.ndarray
    methods: np.ndarray
    planes: np.ndarray


def empty_plan(columns: int) -> Plan:
    blocks = -(-columns // BLOCK)
    reach, methods = np.empty(columns, np.int32), np.empty(blocks, np.int32)
    return Plan(np.zeros(1, SHAPE), reach, methods, empty(blocks * PLANES * LANES, np.int64))


@helper
def fill_plan(plan: Plan, times: np.ndarray, columns: int, span: int, period: int) -> None:
    """Plan for columns with these times, which are read only if their `span` exceeds the period."""
    shape = plan.shape[0]
    shape.words, shape.columns, shape.far = compiled_words_for(columns), columns, 0
    shape.breaks = span // (period + 1)
    if shape.breaks == 0:
        return
    column = earliest = 0
    while times[column] - times[0] <= period:
        plan.reach[column] = 0
        column += 1
    while column < columns:  # a merge without branches
        plan.reach[column] = earliest
        within = times[column] - times[earliest] <= period
        column += within
        earliest += 1 - within
    choose_methods(plan)


@helper
def choose_methods(plan: Plan) -> None:
    """Give each block its method and planes, from `reach`."""
    shape = plan.shape[0]
    columns, shape.far = shape.columns, 0
    for block in range(shape.words // LANES):
        start, stop = block * BLOCK, min(columns, (block + 1) * BLOCK)
        shortest, longest, slack, excess = columns, 0, 0, 0
        for column in range(start, stop):
            reach = plan.reach[column]
            shortest = min(shortest, column - reach if reach else columns)
            longest = max(longest, column - reach)
            beyond = reach - max(0, (column & -64) - 64)
            slack, excess = min(slack, beyond), max(excess, beyond)
        shape.far |= slack < 0
        if excess == 0:
            plan.methods[block] = OPEN
        elif shortest == longest and 2 < longest < 64:
            plan.methods[block] = EVEN + longest
        else:
            near = longest <= PLANES
            plan.methods[block] = longest if near else RANKED
            for first in range(start, stop, 64):
                masks = splat(0)  # a lane for each plane
                for bit in range(min(64, stop - first)):
                    reach = plan.reach[first + bit]
                    digits = (1 << (first + bit - reach)) - 1 if near else ~max(0, reach - first + 64)
                    masks |= (splat(digits) >> lane_numbers() & 1) << bit
                for plane in range(PLANES):
                    plan.planes[(block * PLANES + plane) * LANES + (first - start) // 64] = lane_of(masks, plane)


@helper
def periodic_bits(plan: Plan, at: int, now: Words, before: Words) -> Words:
    """Mark those bits of the words from `at` that end a periodic gap within their word or the one `before` it."""
    method = plan.methods[at >> 3]
    planes = plan.planes[at * PLANES :]
    if method <= PLANES:
        periodic = splat(0)
        for k in range(method):
            periodic |= (now << (k + 1) | before >> (63 - k)) & load(planes, k * LANES)
    elif method < OPEN:
        back, covered = method - EVEN, 1
        periodic = now << 1
        while covered < back:
            periodic |= periodic << min(covered, back - covered)
            covered *= 2
        carried = before >> (64 - back)
        periodic |= select(carried, splat(-1) >> leading_zeros(carried | 1), carried)
    else:
        later = now - 1
        periodic = select(before, now, later)
        if method == RANKED:
            distance = leading_zeros(before)
            enough = splat(-1)
            for k in range(6):
                digit = (now & _DIGITS[k]) - (now & ~_DIGITS[k]) - (distance >> k & 1)
                spare = load(planes, k * LANES)
                enough = digit & spare | enough & (digit | spare)
            spare = load(planes, 6 * LANES)
            periodic &= later & spare | enough & (later | spare)
    return periodic


@helper
def period_support(plan: Plan, left: np.ndarray, right: np.ndarray) -> int:
    """Count the periodic gaps of the AND of two bitmaps."""
    shape = plan.shape[0]
    hits = earlier = splat(0)
    crossings, last = 0, -1
    for at in range(0, shape.words, LANES):
        now = load(left, at) & load(right, at)
        before = preceding(earlier, now)
        earlier = now
        hits += popcount(now & periodic_bits(plan, at, now, before))
        if shape.far:
            used = occupied(now)
            resumed = used & ~occupied(before)
            while resumed:
                lane = trailing_zeros(resumed)
                resumed &= resumed - 1
                below = used & ((1 << lane) - 1)
                source = at + 63 - leading_zeros(below) if below else last
                if source >= 0:
                    end = 64 * source + 63 - leading_zeros(left[source] & right[source])
                    start = 64 * (at + lane) + trailing_zeros(left[at + lane] & right[at + lane])
                    crossings += plan.reach[start] <= end
            last = at + 63 - leading_zeros(used) if used else last
    return total(hits) + crossings

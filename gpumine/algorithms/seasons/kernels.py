"""The CPU kernels of the seasonal search. `kernels/seasons/search.cu` has their twins, with the same names.

A pattern of k events is 2k words: each event, then its relations to the earlier events at two
bits each.
"""

from typing import NamedTuple

import numpy as np

from gpumine.native.jit import helper, kernel, spans
from gpumine.native.simd import popcount, shift_right, trailing_zeros

FOLLOWS, CONTAINS, OVERLAPS, UNRELATED = range(4)
LONGEST = 32  # events in a pattern


class Rules(NamedTuple):
    """The thresholds, in granules and in ticks."""

    max_period: int
    min_density: int
    min_seasons: int
    nearest: int
    farthest: int
    epsilon: int
    min_overlap: int


class Index(NamedTuple):
    """Instances, and where each event has them.

    `present` and `repeated` have a bitmap of granules for each event: where it has an instance,
    and where it has several. Its instances in the granule of its n-th set bit, counted on from
    `ranks` at that word, are `by_event[buckets[n]:buckets[n + 1]]`.
    """

    starts: np.ndarray
    ends: np.ndarray
    events: np.ndarray
    bounds: np.ndarray
    present: np.ndarray
    repeated: np.ndarray
    ranks: np.ndarray
    buckets: np.ndarray
    by_event: np.ndarray
    words: int
    n_events: int
    phases: np.ndarray  # a bitmap of granules for each month, say; or none


@helper
def _relation(rules: Rules, index: Index, a: int, b: int) -> int:
    shared = index.ends[a] - index.starts[b]
    overlaps = (index.starts[a] < index.starts[b]) & (shared >= rules.min_overlap - rules.epsilon)
    contains = index.ends[b] - index.ends[a] <= rules.epsilon
    return FOLLOWS if shared <= rules.epsilon else CONTAINS if contains else UNRELATED - overlaps


@helper
def _bucket(index: Index, event: int, word: int, bit: int) -> int:
    at = event * index.words + word
    return int(index.ranks[at] + popcount(index.present[at] & ((1 << bit) - 1)))


@kernel
def mark_pairs(rules: Rules, arrays: Index, first: int, count: int, bitmaps: np.ndarray, scratch: np.ndarray) -> None:
    """Fill the bitmap of (a, b, relation) for `count` events a from `first`."""
    index, out, gathered = spans(arrays), spans(bitmaps), spans(scratch)  # which has a word of each
    words = index.words
    for event in range(first, first + count):
        for word in range(words):
            granules = index.present[event * words + word]
            if not granules:
                continue
            bucket = index.ranks[event * words + word]
            while granules:
                bit = trailing_zeros(granules)
                granules &= granules - 1
                for at in range(index.buckets[bucket], index.buckets[bucket + 1]):
                    a = index.by_event[at]
                    for b in range(a + 1, index.bounds[64 * word + bit + 1]):
                        gathered[4 * index.events[b] + _relation(rules, index, a, b)] |= 1 << bit
                bucket += 1
            gathered[4 * event + CONTAINS] = gathered[4 * event + OVERLAPS] = 0
            for other in range(index.n_events):
                for relation in range(3):
                    slot = ((event - first) * index.n_events + other) * 3 + relation
                    out[slot * words + word] = gathered[4 * other + relation]
            scratch[:] = 0


@helper
def _promising(rules: Rules, a: np.ndarray, b: np.ndarray, c: np.ndarray, words: int) -> bool:
    """Bound the seasons of the AND of three bitmaps, and of all its subsets.

    Closing each season at `min_density` granules, as early as can be, fits in the most.
    """
    support = 0
    for word in range(words):
        support += popcount(a[word] & b[word] & c[word])
    if support < rules.min_seasons * rules.min_density:
        return False
    seasons = held = previous = start = 0
    while start < 64 * words:
        base = start & -64
        rest = shift_right(a[start >> 6] & b[start >> 6] & c[start >> 6], start & 63) << (start & 63)
        start = base + 64
        while rest:
            granule = base + trailing_zeros(rest)
            rest &= rest - 1
            held = held + 1 if granule - previous <= rules.max_period else 1
            previous = granule
            if held == rules.min_density:
                seasons += 1
                if seasons == rules.min_seasons:
                    return True
                held, start = 0, granule + max(rules.nearest, 1)
                break
    return False


@helper
def _seasons(rules: Rules, bitmap: np.ndarray, words: int, out: np.ndarray, skip: int, keep: int) -> tuple[int, int]:
    """Give the length of the longest chain, and how many seasons come before it.

    Of all the seasons, `keep` after the first `skip` are written to `out` as first, last, granules.
    """
    total = chain = longest = before = held = first = previous = 0
    ended = -1
    for word in range(words + 1):
        rest = bitmap[word] if word < words else 1
        while rest:
            granule = 64 * word + trailing_zeros(rest) if word < words else 1 << 40  # which ends the last run
            rest &= rest - 1
            if granule - previous > rules.max_period:
                if held >= rules.min_density:
                    chain = chain + 1 if first - ended <= rules.farthest else 1
                    if skip <= total < skip + keep:
                        at = 3 * (total - skip)
                        out[at], out[at + 1], out[at + 2] = first, previous, held
                    total, ended = total + 1, previous
                    if chain > longest:
                        longest, before = chain, total - chain
                held = 0
            if ended < 0 or granule - ended >= rules.nearest:
                first = first if held else granule
                held += 1
            previous = granule
    return longest, before


@kernel
def scan(rules: Rules, arrays: Index, count: int, bitmaps: np.ndarray, verdicts: np.ndarray) -> None:
    """Give each bitmap its support if it is promising, its seasons, and those before its chain."""
    words, out = arrays.words, spans(verdicts)
    for row in range(count):
        bitmap = spans(bitmaps)[row * words :]
        support = longest = before = 0
        if _promising(rules, bitmap, bitmap, bitmap, words):
            for word in range(words):
                support += popcount(bitmap[word])
            longest, before = _seasons(rules, bitmap, words, out, 0, 0)
        out[3 * row], out[3 * row + 1], out[3 * row + 2] = support, longest, before


@kernel
def list_seasons(
    rules: Rules,
    arrays: Index,
    count: int,
    bitmaps: np.ndarray,
    verdicts: np.ndarray,
    places: np.ndarray,
    seasons: np.ndarray,
) -> None:
    for row in range(count):
        bitmap, out = spans(bitmaps)[row * arrays.words :], spans(seasons)[places[row] :]
        _seasons(rules, bitmap, arrays.words, out, verdicts[3 * row + 2], verdicts[3 * row + 1])


@kernel
def screen(
    rules: Rules,
    arrays: Index,
    first: int,
    count: int,
    width: int,
    length: int,
    level: tuple[np.ndarray, ...],
    pairs: tuple[np.ndarray, ...],
    chosen: np.ndarray,
) -> None:
    """Join each node with each sibling under each relation. Note the pair, where the bound holds."""
    words = arrays.words
    patterns, bitmaps, families = spans(level)
    pair_keys, pair_bitmaps, pair_starts = spans(pairs)
    chosen[:] = -1
    for node in range(first, first + count):
        event = patterns[2 * length * (node + 1) - 2]
        pair, stop = pair_starts[event], pair_starts[event + 1]
        for sibling in range(families[2 * node], families[2 * node + 1]):  # both lists rise by event
            key = 3 * patterns[2 * length * (sibling + 1) - 2]
            while pair < stop and pair_keys[pair] < key:
                pair += 1
            for at in range(pair, min(pair + 3, stop)):
                relation = pair_keys[at] - key
                if relation < 3 and _promising(
                    rules, bitmaps[node * words :], bitmaps[sibling * words :], pair_bitmaps[at * words :], words
                ):
                    chosen[((node - first) * width + sibling - families[2 * node]) * 3 + relation] = at


@helper
def _first_from(index: Index, low: int, high: int, after: int, start: int) -> int:
    """Find in `by_event[low:high]` the first instance past `after` that starts at `start` or later."""
    while low < high:
        middle = (low + high) >> 1
        early = index.by_event[middle] <= after or index.starts[index.by_event[middle]] < start
        low, high = (middle + 1, high) if early else (low, middle)
    return low


@helper
def _choices(
    rules: Rules, index: Index, pattern: np.ndarray, buckets: np.ndarray, cursors: np.ndarray, chosen: int, place: int
) -> tuple[int, int]:
    """Narrow the instances for `place` to those whose starts suit the first `chosen` instances."""
    low, high = index.buckets[buckets[place]], index.buckets[buckets[place] + 1]
    for earlier in range(chosen):
        other = index.by_event[cursors[earlier]]
        split = _first_from(index, low, high, other, index.ends[other] - rules.epsilon)
        if pattern[2 * place + 1] >> 2 * earlier & 3 == FOLLOWS:
            low = split
        else:
            low, high = _first_from(index, low, split, other, index.starts[other]), split
    return low, high


@helper
def _occurs(
    rules: Rules, index: Index, pattern: np.ndarray, length: int, word: int, bit: int, state: np.ndarray
) -> bool:
    """Look for one choice of instances in a granule that has all of a pattern's relations."""
    buckets, stops, cursors = state, state[LONGEST:], state[2 * LONGEST :]
    for place in range(length):
        buckets[place] = _bucket(index, pattern[2 * place], word, bit)
    place, cursors[0], stops[0] = 0, index.buckets[buckets[0]], index.buckets[buckets[0] + 1]
    while place >= 0:
        if cursors[place] == stops[place]:
            place -= 1
            cursors[max(place, 0)] += 1
            continue
        instance, fits = index.by_event[cursors[place]], True
        for earlier in range(place):
            wanted = pattern[2 * place + 1] >> 2 * earlier & 3
            fits &= _relation(rules, index, index.by_event[cursors[earlier]], instance) == wanted
        later = length - 1
        while fits and later > place:  # give up at once if any later event is left with no choice
            cursors[later], stops[later] = _choices(rules, index, pattern, buckets, cursors, place + 1, later)
            fits, later = cursors[later] < stops[later], later - 1
        if fits and place + 1 == length:
            return True
        cursors[place] += not fits
        place += fits
    return False


@kernel
def verify(
    rules: Rules, arrays: Index, count: int, length: int, patterns: np.ndarray, bitmaps: np.ndarray, scratch: np.ndarray
) -> None:
    """Make bounds exact. They are so already in granules where no event of the pattern repeats."""
    index, out = spans(arrays), spans(bitmaps)
    words = index.words
    for row in range(count):
        pattern = spans(patterns)[2 * length * row :]
        for word in range(words):
            doubtful = 0
            for place in range(length):
                doubtful |= index.repeated[pattern[2 * place] * words + word]
            doubtful &= out[row * words + word]
            while doubtful:
                bit = trailing_zeros(doubtful)
                doubtful &= doubtful - 1
                if not _occurs(rules, index, pattern, length, word, bit, spans(scratch)):
                    out[row * words + word] &= ~(1 << bit)

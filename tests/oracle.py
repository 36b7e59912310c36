"""The definitions, computed in the slowest and most obvious way. A database is (time, items) pairs."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate, combinations, pairwise
from math import ceil, comb, floor, log, sqrt

from scipy import stats


def subsets(items, longest=None):
    items = sorted(set(items))
    return [each for size in range(1, (longest or len(items)) + 1) for each in combinations(items, size)]


def holders(db, longest=None):
    """Map each itemset that occurs to the rows that hold it, in time order."""
    rows = {}
    for row in sorted(range(len(db)), key=lambda row: db[row][0]):
        for itemset in subsets(db[row][1], longest):
            rows.setdefault(itemset, []).append(row)
    return rows


def periodic(
    db,
    period,
    min_ps=1,
    closed=False,
    maximal=False,
    top=None,
    rare_below=None,
    full=False,
    min_length=1,
    max_length=None,
    containing=(),
):
    rows = holders(db)
    scores = {s: sum(db[b][0] - db[a][0] <= period for a, b in pairwise(held)) for s, held in rows.items()}
    found = []
    for itemset, score in scores.items():
        if score < min_ps:
            continue
        # A larger itemset that matches or passes implies one that is larger by a single item.
        larger = {tuple(sorted({*itemset, item})) for row in rows[itemset] for item in db[row][1]} - {itemset}
        rejected = [
            closed and any(rows[other] == rows[itemset] for other in larger),
            maximal and any(scores[other] >= min_ps for other in larger),
            rare_below is not None and score >= rare_below,
            full and score != len(rows[itemset]) - 1,
            not min_length <= len(itemset) <= (max_length or len(itemset)),
            not set(containing) <= set(itemset),
        ]
        if not any(rejected):
            found.append((list(itemset), len(rows[itemset]), score))
    return sorted(found, key=lambda row: (-row[2], len(row[0]), row[0]))[:top]


def windows(rows, window, batch, mine_every=1):
    """Give the first and last row, from 1, of each window of a stream of that many rows."""
    ends = list(range(window, rows + 1, batch * mine_every))
    ends += [rows] if not ends or ends[-1] < rows else []
    return [(max(1, end - window + 1), end) for end in ends]


def cycles(steps, period, min_support, maximal=False, max_length=None):
    """`steps` has a collection of items for each step. `min_support` is a count or a Fraction."""
    count = len(steps) // period
    segments = [[(at, item) for at in range(period) for item in steps[each * period + at]] for each in range(count)]
    need = max(2, ceil(min_support * count) if isinstance(min_support, Fraction) else min_support)
    passing = {s: len(rows) for s, rows in holders(list(enumerate(segments)), max_length).items() if len(rows) >= need}
    kept = [s for s in passing if not (maximal and any(set(s) < set(other) for other in passing))]
    kept.sort(key=lambda cycle: (-passing[cycle], len(cycle), cycle))
    return [(period, [at for at, _ in s], [item for _, item in s], passing[s], count) for s in kept]


def transitional(db, min_support, min_change, low, high, max_length=None):
    found, times = [], [time for time, _ in db]
    up_to = {time: sum(other <= time for other in times) for time in set(times)}
    for itemset, rows in holders(db, max_length).items():
        milestones = []
        for time in sorted({times[row] for row in rows}):
            before = sum(times[row] <= time for row in rows)
            position = Fraction(up_to[time], len(db))
            if low <= position <= high and position < 1:
                sides = Fraction(before, up_to[time]), Fraction(len(rows) - before, len(db) - up_to[time])
                if min(sides) >= min_support:
                    milestones.append((time, position, (sides[1] - sides[0]) / max(sides), *sides))
        for direction, sign in (("up", 1), ("down", -1)):
            best = max((sign * each[2] for each in milestones), default=0)
            found += [(list(itemset), direction, *m) for m in milestones if sign * m[2] == best >= min_change]
    found.sort(key=lambda row: (-abs(row[4]), len(row[0]), row[0], row[2]))
    return [(*row[:3], *map(float, row[3:])) for row in found]


def _change(marks, cut, items):
    """Test one cut. `marks` has True or False for each row that counts, and None for the others."""
    sides = [marks[:cut], marks[cut:]]
    counts = [(side.count(True), len(side) - side.count(None)) for side in sides]
    if not all(rows for _, rows in counts):
        return 0, 1, None
    shares = [Fraction(*each) for each in counts]
    statistic = 2 * (sum(_likelihood(*each) for each in counts) - _likelihood(*map(sum, zip(*counts, strict=True))))
    plain, widened, freedom, ranges = 1, 1, 0, []
    for side, share in zip(sides, shares, strict=True):
        ranges.append([share])
        if 0 < share < 1:
            blocks = [side[len(side) * at // 16 : len(side) * (at + 1) // 16] for at in range(16)]
            blocks = [(block.count(True), rows) for block in blocks if (rows := len(block) - block.count(None))]
            residuals = [(held - share * rows) / sqrt(share * (1 - share) * rows) for held, rows in blocks]
            squares = sum(each**2 for each in residuals)
            alike = min(
                max(sum(a * b for a, b in pairwise(residuals)) / (squares or 1) * (1 + 4 / len(blocks)), 0), 0.9
            )
            plain = max(plain, squares / max(len(blocks) - 1, 1))
            widened = max(widened, squares / max(len(blocks) - 1, 1) * (1 + alike) / (1 - alike))
            ranges[-1] = [Fraction(*block) for block in blocks]
            freedom += len(blocks) - 1
    low, high = sorted(range(2), key=shares.__getitem__)
    dispersion = plain if max(ranges[low]) < min(ranges[high]) and 3 * counts[high][1] >= counts[low][1] else widened
    freedom = freedom or min(counts[0][1] + counts[1][1], 32) - 2
    return statistic, stats.f.sf(statistic / dispersion, 1, freedom) * items if freedom > 0 else 1, shares


def _likelihood(held, rows):
    return sum(count * log(count / rows) for count in (held, rows - held) if count)


def likelihood(db, min_support, min_change, low, high, max_length=3, absent=None):
    """`absent` has, for each row, the items whose series has no reading there. Maps itemsets to their rows."""
    size, absent, found = len(db), absent or [()] * len(db), {}
    first, last = max(1, ceil(low * size)), min(size - 1, floor(high * size))
    cuts = [cut for cut in range(first, last + 1) if db[cut - 1][0] != db[cut][0]]
    supports = Counter(item for _, items in db for item in items)
    unobserved = sum(sorted((sum(item in row for row in absent) for item in supports), reverse=True)[:max_length])
    frequent = sum(count >= min_support * max(1, min(first, size - last) - unobserved) for count in supports.values())
    for itemset in holders(db, max_length) if cuts else ():
        trials = 32 * 2 ** len(itemset) * comb(max(frequent, len(itemset)), len(itemset))

        def marks(subset, itemset=itemset):
            counted = (
                set(subset) <= set(items) and not set(itemset) & set(gone)
                for (_, items), gone in zip(db, absent, strict=True)
            )
            return [
                set(itemset) <= set(items) if counts else None for (_, items), counts in zip(db, counted, strict=True)
            ]

        own = marks(())
        held, rows = (
            list(accumulate(each)) for each in ((mark is True for mark in own), (mark is not None for mark in own))
        )
        cut = max(
            cuts,
            key=lambda c: round(
                _likelihood(held[c - 1], rows[c - 1]) + _likelihood(held[-1] - held[c - 1], rows[-1] - rows[c - 1]), 8
            ),
        )
        subsets = combinations(itemset, len(itemset) - 1) if len(itemset) > 1 else ()
        tests = [_change(each, cut, trials) for each in (own, *map(marks, subsets))]
        if all(p <= 0.05 and min(shares) <= (1 - min_change) * max(shares) for _, p, shares in tests):
            _, p_value, (before, after) = tests[0]
            if max(before, after) >= min_support:
                measures = Fraction(cut, size), (after - before) / max(before, after), before, after
                found[itemset] = ("up" if after > before else "down", db[cut][0], *map(float, measures), p_value)
    return found


def relation(a, b, epsilon, min_overlap):
    if a[1] - epsilon <= b[0]:
        return "follows"
    if a[1] + epsilon >= b[1]:
        return "contains"
    return "overlaps" if a[0] < b[0] and a[1] - b[0] >= min_overlap - epsilon else None


def seasons(granules, max_period, min_density, distance):
    runs, chains = [], []
    for granule in sorted(granules):
        if not runs or granule - runs[-1][-1] > max_period:
            runs.append([])
        runs[-1].append(granule)
    for run in runs:
        run = [granule for granule in run if not chains or granule - chains[-1][-1][1] >= distance[0]]
        if len(run) >= min_density:
            if not chains or run[0] - chains[-1][-1][1] > distance[1]:
                chains.append([])
            chains[-1].append((run[0], run[-1], len(run)))
    return max(chains, key=len, default=[])


def seasonal(
    intervals, max_period, min_density, min_seasons, distance, max_length=3, epsilon=0, min_overlap=0, rank=str
):
    """`intervals` are (start, end, event, granule). Maps (events, relations) to (support, seasons)."""
    by_granule, supporting = {}, {}
    for *instance, granule in intervals:
        by_granule.setdefault(granule, []).append(instance)
    for granule, instances in by_granule.items():
        instances.sort(key=lambda each: (each[0], -each[1], rank(each[2])))
        for chosen in (each for size in range(1, max_length + 1) for each in combinations(instances, size)):
            pairs = [(relation(a, b, epsilon, min_overlap), a[2] == b[2]) for a, b in combinations(chosen, 2)]
            if all(name == "follows" or (name and not same) for name, same in pairs):
                pattern = tuple(each[2] for each in chosen), tuple(name for name, _ in pairs)
                supporting.setdefault(pattern, set()).add(granule)
    found = {
        p: (len(granules), seasons(granules, max_period, min_density, distance)) for p, granules in supporting.items()
    }
    return {pattern: each for pattern, each in found.items() if len(each[1]) >= min_seasons}

"""The definitions, computed in the slowest and most obvious way. A database is (time, items) pairs."""

from fractions import Fraction
from itertools import combinations, pairwise
from math import ceil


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


def transitional(db, min_support, min_change, low, high, either_side=False, max_length=None):
    found, times = [], [time for time, _ in db]
    up_to = {time: sum(other <= time for other in times) for time in set(times)}
    for itemset, rows in holders(db, max_length).items():
        milestones = []
        for time in sorted({times[row] for row in rows}):
            before = sum(times[row] <= time for row in rows)
            position = Fraction(up_to[time], len(db))
            if low <= position <= high and position < 1:
                sides = Fraction(before, up_to[time]), Fraction(len(rows) - before, len(db) - up_to[time])
                if (max if either_side else min)(sides) >= min_support:
                    milestones.append((time, position, (sides[1] - sides[0]) / max(sides), *sides))
        for direction, sign in (("up", 1), ("down", -1)):
            best = max((sign * each[2] for each in milestones), default=0)
            found += [(list(itemset), direction, *m) for m in milestones if sign * m[2] == best >= min_change]
    found.sort(key=lambda row: (-abs(row[4]), len(row[0]), row[0], row[2]))
    return [(*row[:3], *map(float, row[3:])) for row in found]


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

"""The definitions, computed in the slowest and most obvious way. A database is (time, items) pairs."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate, combinations, pairwise
from math import ceil, comb, floor, log, sqrt

import pandas as pd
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


def selected(db, measure, closed=False, maximal=False, distinct=False, top=None, neighbours=None, **filters):
    """`measure` takes an itemset's times, and gives None or its strength and further fields."""

    def allowed(itemset):
        return neighbours is None or all(
            b in neighbours.get(a, ()) or a in neighbours.get(b, ()) for a, b in combinations(itemset, 2)
        )

    rows = {itemset: held for itemset, held in holders(db).items() if allowed(itemset)}
    passing = {s: value for s, held in rows.items() if (value := measure([db[row][0] for row in held]))}
    found = []
    for itemset, (strength, *fields) in passing.items():
        larger = {tuple(sorted({*itemset, item})) for row in rows[itemset] for item in db[row][1]} - {itemset}
        rejected = [
            closed and any(rows.get(other) == rows[itemset] for other in larger),
            maximal and any(other in passing for other in larger),
            not filters.get("min_length", 1) <= len(itemset) <= filters.get("max_length", len(itemset)),
            not set(filters.get("containing", ())) <= set(itemset),
        ]
        if not any(rejected):
            found.append((strength, list(itemset), len(rows[itemset]), *fields))
    found.sort(key=lambda row: (-row[0], len(row[1]), row[1]))
    if distinct:
        left, found = [row for row in found if len(row[1]) > 1], []
        while left:
            found.append(max(left, key=lambda row: (len(row[1]) - 1) * row[0]))
            left = [row for row in left if set(row[1]).isdisjoint(found[-1][1])]
    return [row[1:] for row in found[:top]]


def periodicity(times, period, min_ps):
    score = sum(b - a <= period for a, b in pairwise(times))
    return (score, score) if score >= min_ps else None


def frequency(times, start, end, min_support, max_gap=None, period=None, max_lability=None, min_ratio=None):
    gaps, support = [b - a for a, b in pairwise([start, *times, end])], len(times)
    if support < min_support:
        return None
    if max_gap is not None:
        return (support, max(gaps)) if max(gaps) <= max_gap else None
    if max_lability is not None:
        lability = max(accumulate(gaps, lambda level, gap: max(0, level + gap - period), initial=0))
        return (support, lability) if lability <= max_lability else None
    if min_ratio is not None:
        ratio = Fraction(sum(gap <= period for gap in gaps), len(gaps))
        return (support, float(ratio)) if ratio >= Fraction(min_ratio.rstrip("%")) / 100 else None
    return (support,)


def spells(times, period):
    cuts = [0, *(at for at in range(1, len(times)) if times[at] - times[at - 1] > period), len(times)]
    return [(times[a], times[b - 1], b - a) for a, b in pairwise(cuts)]


def local_intervals(times, end, period, max_spill):
    found, first, spill = [], None, 0
    for at, (a, b) in enumerate(pairwise(times)):
        if first is None and b - a <= period:
            first, spill = at, max_spill
        if first is not None and (spill := max(0, spill + b - a - period)) > max_spill:
            found.append((times[first], a, at + 1 - first))
            first = None
    if first is not None:
        runs_on = spill + end - times[-1] - period <= max_spill
        found.append((times[first], end if runs_on else times[-1], len(times) - first))
    return found


def recurrence(times, end, period, min_occurrences=2, min_duration=0, min_spells=1, max_spill=None):
    every = spells(times, period) if max_spill is None else local_intervals(times, end, period, max_spill)
    kept = [spell for spell in every if spell[2] >= min_occurrences and spell[1] - spell[0] >= min_duration]
    named = [dict(zip(("start", "end", "occurrences"), spell, strict=True)) for spell in kept]
    return (sum(spell[2] for spell in kept), named) if len(kept) >= min_spells else None


def rules(db, min_support, min_confidence=0, min_lift=0, then=None, within=None, max_length=None):
    found, end = [], max(time for time, _ in db)
    for item in then or {item for _, items in db for item in items}:
        counted = db
        if within:
            times = [time for time, items in db if item in items]
            counted = [
                (time, [*items, *[item] * any(time < later <= time + within for later in times)])
                for time, items in db
                if item not in items and end - time >= within
            ]
        rows = holders(counted, max_length)
        for itemset, held in rows.items():
            if item in itemset and len(itemset) > 1 and len(held) >= min_support:
                antecedent = tuple(other for other in itemset if other != item)
                confidence = Fraction(len(held), len(rows[antecedent]))
                lift = confidence / Fraction(len(rows[(item,)]), len(counted))
                if confidence >= min_confidence and lift >= min_lift:
                    found.append((list(antecedent), item, len(held), confidence, lift))
    found.sort(key=lambda row: (-row[4], -row[2], len(row[0]), row[0], row[1]))
    return [(*row[:3], float(row[3]), float(row[4])) for row in found]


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
    absent = not shares[low] and 3 * counts[low][1] >= counts[high][1]
    if absent and 3 * ranges[high].count(0) <= len(ranges[high]):
        dispersion = max(plain / 2, 1)
    freedom = freedom or min(counts[0][1] + counts[1][1], 32) - 2
    return statistic, stats.f.sf(statistic / dispersion, 1, freedom) * items if freedom > 0 else 1, shares


def like_for_like(present, months, cut):
    """Give the F of a fall at row `cut`, and its degrees of freedom. `months` numbers each row's month."""
    table = pd.DataFrame({"held": present, "month": months, "part": months % 12, "late": months >= months[cut]})
    table = table[(months != months[cut]) | (months[cut - 1] != months[cut])]
    strata = table.pivot_table("held", "part", "late", ["sum", "size"]).to_numpy().T
    (held_early, held_late, early, late), share = strata, strata[:2].sum(axis=0) / strata[2:].sum(axis=0)
    statistic = (held_early - share * early).sum() ** 2 / (share * (1 - share) * early * late / (early + late)).sum()
    ratio = (held_late * early / (early + late)).sum() / (held_early * late / (early + late)).sum()
    residuals = []
    for (_, part, is_late), block in table.groupby(["month", "part", "late"]).held:
        expected = len(block) * (held_early + held_late)[part] / (early + ratio * late)[part] * ratio**is_late
        residuals.append((block.sum() - expected) / sqrt(expected * (1 - share[part])))
    count, squares = len(residuals), sum(each**2 for each in residuals)
    alike = min(max((sum(a * b for a, b in pairwise(residuals)) / squares + 4 / count) * (1 + 4 / count), 0), 0.9)
    return statistic / max(squares / (count - 13) * (1 + alike) / (1 - alike), 1), min(count - 13, 31)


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

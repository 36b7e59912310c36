"""Long itemsets and full ones, for which the search rules out subtrees by bounds."""

from functools import cache

import numpy as np
import pytest
from support import rows

import gpumine
from gpumine.algorithms.itemsets.query import Query
from gpumine.runtime.machine import time_limit

ITEMS, ROWS = 14, 700
on_the_cpu = pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)


def spells(random):
    busy = np.repeat(random.random(ROWS // 20) ** 0.5, 20)
    return random.random((ROWS, ITEMS)) < busy[:, None] * random.uniform(0.35, 0.55, ITEMS)


def outages(random, items=ITEMS):
    """Items that fail alone or in teams. So the bound on length is tight, and the commonest aren't the best."""
    teams = random.integers(0, items // 2, items)
    failing = np.repeat(np.r_[teams, : items // 2], 10)
    alone = random.integers(0, 5 * items, ROWS)[:, None] == np.arange(items)
    return ~(alone | (np.pad(failing, (0, ROWS - len(failing)), constant_values=-1)[:, None] == teams))


@cache
def measured(kind, seed, period):
    """Give a database, and every itemset's support and ps."""
    random = np.random.default_rng(seed)
    present = kind(random)
    present[:, -1] |= present[:, 1]
    times = np.cumsum(random.integers(seed % 2, 2 + seed % 3, ROWS))
    held, measures = {(): np.arange(ROWS)}, {}
    for item in range(ITEMS):
        held |= {(*itemset, item): each[present[each, item]] for itemset, each in held.items()}
    for itemset, each in list(held.items())[1:]:
        measures[itemset] = len(each), int((np.diff(times[each]) <= period).sum())
    if seed % 3 == 2:  # so sparse that the search starts from occurrence lists
        present, times = np.pad(present, ((0, 40 * ROWS), (0, 0))), np.pad(times, (0, 40 * ROWS), "edge")
    return gpumine.Database.from_matrix(present, times), measures


def check(db, measures, wanted, min_ps, **options):
    passing = {itemset: each for itemset, each in measures.items() if each[1] >= min_ps}
    kept = {itemset: each for itemset, each in passing.items() if wanted(itemset, *each)}
    larger = {each: [tuple(sorted({*each, item})) for item in range(ITEMS) if item not in each] for each in kept}
    closed = [each for each in kept if all(measures[other][0] < kept[each][0] for other in larger[each])]
    maximal = [each for each in kept if not any(other in passing for other in larger[each])]
    assert gpumine.periodic(db, min_ps=min_ps, count=True, **options) == len(kept) > 0
    for kind, itemsets in (({}, kept), ({"closed": True}, closed), ({"maximal": True}, maximal)):
        found = rows(gpumine.periodic(db, min_ps=min_ps, **kind, **options))
        assert {tuple(sorted(map(int, items))): (support, ps) for items, support, ps in found} == {
            each: kept[each] for each in itemsets
        }
        assert rows(gpumine.periodic(db, min_ps=min_ps, top=5, **kind, **options)) == found[:5]


@on_the_cpu
@pytest.mark.parametrize(("seed", "period"), list(enumerate([1, 1, 3, 12, 40, 150, 10**6])))
@pytest.mark.parametrize("length", [6, 7, 8])
def test_long_itemsets(backend, seed, period, length):
    db, measures = measured(outages, seed, period)
    min_ps = sorted(ps for itemset, (_, ps) in measures.items() if len(itemset) >= length)[-12]
    check(db, measures, lambda itemset, *_: len(itemset) >= length, min_ps, period=period, min_length=length, **backend)


@on_the_cpu
@pytest.mark.parametrize(("seed", "period"), list(enumerate([2, 10, 30, 60, 150])))
@pytest.mark.parametrize("rank", [1, 30])
def test_full_itemsets(backend, seed, period, rank):
    db, measures = measured(spells, seed, period)
    scores = sorted((ps for support, ps in measures.values() if ps == support - 1 > 0), reverse=True)
    check(
        db, measures, lambda _, support, ps: ps == support - 1, scores[:rank][-1], period=period, full=True, **backend
    )


@pytest.mark.parametrize("period", [1, 3, 20, 200, 10**6])
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_on_length_changes_no_answer_among_more_items(monkeypatch, period, seed):
    db = gpumine.Database.from_matrix(outages(np.random.default_rng(seed), 26))
    options = {"period": period, "min_length": 8 + seed, "top": 10, "device": "cpu"}
    bounded = rows(gpumine.periodic(db, **options))
    monkeypatch.setattr(Query, "needs_bounds", False)
    assert len(bounded) == 10 and rows(gpumine.periodic(db, **options)) == bounded


@pytest.mark.slow
@pytest.mark.parametrize("max_gap", [150, 400])
def test_long_itemsets_under_a_measure(max_gap):
    db, _ = measured(outages, 1, 1)
    options = {"min_support": 20, "max_gap": max_gap, "device": "cpu"}
    long = [row for row in rows(gpumine.frequent(db, **options)) if len(row[0]) >= 7]
    assert len(long) > 10 and rows(gpumine.frequent(db, min_length=7, top=10, **options)) == long[:10]


def test_the_strongest_long_itemset_is_found_among_too_many_to_visit():
    """Each item lacks rows of its own, so the best 30 of 60 are the commonest 30."""
    lacking = np.repeat(np.arange(60), 20 + np.arange(60) // 30)
    db = gpumine.Database.from_matrix(lacking[:, None] != np.arange(60))
    with time_limit(5):
        [(items, support, _)] = rows(gpumine.periodic(db, period="100%", top=1, min_length=30, device="cpu"))
    assert (sorted(map(int, items)), support) == (list(range(30)), 30 * 21)


def test_no_full_itemset_is_sought_where_two_spells_share_their_items():
    spell = np.arange(200)[:, None] != np.arange(60)
    db = gpumine.Database.from_matrix(np.vstack([spell, spell]), np.r_[:200, 1000:1200])
    with time_limit(5):
        assert gpumine.periodic(db, period=100, min_ps=100, full=True, count=True, device="cpu") == 0


@pytest.mark.parametrize(
    "together", [slice(-1, None), slice(1_000_000, None, 1000)], ids=["at the end", "from halfway"]
)
def test_many_runs_are_bounded_in_linear_time(together):
    """Runs are of eight rows, each of which lacks an item, and so a run recurs only where all are together."""
    row = np.arange(2_000_000)
    present = row[:, None] % 8 != np.arange(8)
    present[together] = True
    db = gpumine.Database.from_matrix(present, row // 8 * 24 + row % 8)
    with time_limit(5):
        assert gpumine.periodic(db, period=1, min_ps=3, full=True, count=True, device="cpu") == 0

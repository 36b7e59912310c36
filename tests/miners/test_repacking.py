"""Long bitmaps with many items, which the search re-packs as it goes down."""

import numpy as np
import pytest
from support import rows

import gpumine
from gpumine.algorithms.itemsets.cpu import workspace

ITEMS, ROWS = 20, 9000


def spells(seed):
    """Items that are present together in spells, on an uneven clock."""
    random = np.random.default_rng(seed)
    busy = np.repeat(random.random(ROWS // 30), 30)
    present = random.random((ROWS, ITEMS)) < busy[:, None] * random.uniform(0.4, 0.8, ITEMS)
    present[: ROWS // 2, 0] &= random.random(ROWS // 2) < 0.2
    present[:, -1] |= present[:, 1]
    return present, np.cumsum(random.integers(0, 3, ROWS))


def slowly(present, times, period, min_ps):
    found, pending = {}, [((), np.arange(ROWS))]
    while pending:
        itemset, held = pending.pop()
        for item in range(itemset[-1] + 1 if itemset else 0, ITEMS):
            both = held[present[held, item]]
            if (ps := int((np.diff(times[both]) <= period).sum())) >= min_ps:
                found[(*itemset, item)] = len(both), ps
                pending.append(((*itemset, item), both))
    return found


@pytest.mark.parametrize("backend", ["cpu", "cramped", "hardware"], indirect=True)
@pytest.mark.parametrize(("period", "min_ps"), [(1, 25), (4, 80), (30, 200), (300, 280), (10**6, 300)])
def test_every_kind_of_answer(backend, period, min_ps):
    present, times = spells(period)
    expected = slowly(present, times, period, min_ps)
    larger = {each: [tuple(sorted({*each, item})) for item in range(ITEMS) if item not in each] for each in expected}
    closed = {each for each in expected if all(expected.get(o, [0])[0] != expected[each][0] for o in larger[each])}
    maximal = {each for each in expected if not any(other in expected for other in larger[each])}
    db, options = gpumine.Database.from_matrix(present, times), {"period": period, "min_ps": min_ps, **backend}
    assert gpumine.periodic(db, count=True, **options) == len(expected) > 1000
    for kind, kept in (({}, expected), ({"closed": True}, closed), ({"maximal": True}, maximal)):
        found = rows(gpumine.periodic(db, **kind, **options))
        assert {tuple(sorted(map(int, items))): (support, ps) for items, support, ps in found} == {
            each: expected[each] for each in kept
        }


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        (gpumine.periodic, {"period": 900, "min_ps": 200, "full": True}),
        (gpumine.periodic, {"period": 5, "top": 3000}),
        (gpumine.transitional, {"min_support": "4%", "min_change": "30%", "method": "tp-mine"}),
        (gpumine.transitional, {"min_support": "2%", "min_change": "30%", "max_length": 4}),
    ],
)
@pytest.mark.parametrize("room", [0, 1500])
def test_the_answer_is_the_same_with_little_room_or_none(monkeypatch, miner, options, room):
    db = gpumine.Database.from_matrix(*spells(0))
    expected = miner(db, device="cpu", **options).to_arrow()
    monkeypatch.setattr(workspace, "_PACKED_WORDS", room)
    assert len(expected) and miner(db, device="cpu", **options).to_arrow() == expected

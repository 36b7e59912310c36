from fractions import Fraction

import numpy as np
import oracle
import pytest
from support import EXAMPLES, dense, rows, sparse

import gpumine
from gpumine.algorithms.rules import search


def test_worked_example(backend):
    found = gpumine.rules(EXAMPLES / "periodic.tsv", all=True, min_support=6, min_confidence="85%", **backend)
    lifts = [("kml", 14 / 9), ("lmk", 7 / 5), ("ml", 4 / 3), ("lk", 56 / 45), ("mk", 6 / 5)]
    assert [("".join(row["antecedent"]) + row["consequent"], row["lift"]) for row in found] == lifts


def test_every_rule(monkeypatch, backend):
    monkeypatch.setattr(search, "_ITEMSETS_AT_ONCE", 7)
    total = 0
    for seed in range(15 if backend["device"] == "cuda" else 60):
        random = np.random.default_rng(seed)
        db = sparse(random, 200, items=40) if seed % 15 == 14 else dense(random, int(random.integers(20, 90)))
        choices = {
            "min_lift": Fraction(11, 10),
            "then": [next(items[0] for _, items in db if items)],
            "within": min(int(random.integers(1, 9)), db[-1][0] - db[0][0]) or None,
            "max_length": 3,
        }
        options = {name: value for name, value in choices.items() if random.random() < 0.4}
        options["min_support"], percent = int(random.integers(1, 6)), int(random.choice([0, 50, 75]))
        expected = oracle.rules(db, min_confidence=Fraction(percent, 100), **options)
        options |= {"min_confidence": f"{percent}%", "all": True, **backend}
        assert rows(gpumine.rules(db, **options)) == expected, options
        assert rows(gpumine.rules(db, top=3, **options)) == expected[:3]
        assert gpumine.rules(db, count=True, **options) == len(expected)
        total += len(expected)
    assert total > 300


def bursty(random, size, items, length, share):
    """Independent series that stay on for `length` rows on average, and are on for `share` of the time."""
    lasting = random.exponential(size=(items, size // 2, 2)) * [length * (1 - share) / share, length]
    switches = np.cumsum(lasting.reshape(items, -1), axis=1) - 20 * length / share
    return np.array([np.searchsorted(each, np.arange(size)) % 2 == 1 for each in switches]).T


NULLS = {
    "baskets": (lambda random: random.random((3000, 30)) < np.geomspace(0.4, 0.005, 30), {}),
    "few rows": (lambda random: random.random((25, 6)) < 0.5, {}),
    "short bursts": (lambda random: bursty(random, 5000, 8, 8, 0.3), {}),
    "long bursts": (lambda random: bursty(random, 5000, 8, 120, 0.4), {}),
    "rare bursts": (lambda random: bursty(random, 5000, 20, 30, 0.03), {}),
    "onsets": (lambda random: bursty(random, 5000, 6, 40, 0.3), {"within": 20}),
}


@pytest.mark.parametrize(("make", "options"), NULLS.values(), ids=NULLS)
def test_false_alarms(make, options):
    matrices = (make(np.random.default_rng(seed)) for seed in range(100))
    options = {"min_support": 4, "max_length": 3, "count": True, "device": "cpu", **options}
    assert sum(gpumine.rules(gpumine.Database.from_matrix(each), **options) > 0 for each in matrices) <= 5


def test_a_rule_stands_out_but_not_its_needless_extensions():
    random = np.random.default_rng(0)
    present = random.random((6000, 8)) < 0.3
    present[:, 0] |= present[:, 1] & (random.random(6000) < 0.6)
    present[:, 2] |= present[:, 3] & present[:, 4]
    found = gpumine.rules(gpumine.Database.from_matrix(present), min_support=20, then=["0", "2"])
    assert {("".join(each), then) for each, then, *_ in rows(found)} == {
        ("1", "0"),
        ("34", "2"),
        ("3", "2"),
        ("4", "2"),
    }


def test_what_precedes_an_onset_in_bursty_data():
    present = bursty(np.random.default_rng(0), 20_000, 4, 15, 0.15)
    present[10:, 0] = present[:-10, 1]
    found = gpumine.rules(gpumine.Database.from_matrix(present), min_support=20, within=10)
    assert [(row["antecedent"], row["consequent"]) for row in found] == [(["1"], "0")]

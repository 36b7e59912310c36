from collections import Counter
from fractions import Fraction

import numpy as np
import oracle
import pytest
from support import EXAMPLES, dense, rows, sparse

import gpumine


def agrees(db, backend, random):
    shares = [int(random.choice(choices)) for choices in ([0, 1, 5, 20], [1, 20, 50, 100], [0, 10, 50], [50, 90, 100])]
    extras = {"either_side": bool(random.integers(2)), "max_length": random.choice([None, 2])}
    options = {
        "min_support": f"{shares[0]}%",
        "min_change": f"{shares[1]}%",
        "range": f"{shares[2]}%:{shares[3]}%",
        **extras,
        **backend,
    }
    expected = oracle.transitional(db, *(Fraction(share, 100) for share in shares), **extras)
    assert rows(gpumine.transitional(db, **options)) == expected, options
    assert rows(gpumine.transitional(db[::-1], top=5, **options)) == expected[:5]
    assert gpumine.transitional(db, count=True, **options) == len(expected)
    return len(expected)


def test_worked_example(backend):
    found = gpumine.transitional(
        EXAMPLES / "transitional.tsv", min_support="5%", min_change="50%", range="25%:75%", **backend
    )
    milestones = {("".join(row["items"]), row["direction"]): (row["position"], row["ratio"]) for row in found}
    assert Counter(direction for _, direction in milestones) == {"up": 14, "down": 12}
    assert milestones["P1P3", "up"] == (10 / 16, 3 / 5)
    assert milestones["P1P2", "down"] == (7 / 16, -2 / 3)
    assert (milestones["P4P6", "up"], milestones["P4P6", "down"]) == ((6 / 16, 2 / 3), (10 / 16, -2 / 3))


def test_dense_data(backend):
    randoms = map(np.random.default_rng, range(30))
    assert sum(agrees(dense(random, int(random.choice([12, 40, 300])), 4), backend, random) for random in randoms) > 100


def test_long_rows(backend):
    db = [(time // 9, items) for time, (_, items) in enumerate(dense(np.random.default_rng(5), 2300, 3))]
    assert agrees(db, backend, np.random.default_rng(11))


@pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)
def test_sparse_data(backend):
    assert (
        sum(agrees(sparse(random, 500, 200), backend, random) for random in map(np.random.default_rng, range(8))) > 100
    )


@pytest.mark.parametrize("backend", ["cpu", "hardware"], indirect=True)
def test_thresholds_are_exact_at_ten_million(backend):
    """The support goes from exactly 1/10 to exactly 3/10, which is a ratio of 2/3."""
    at = np.arange(1, 10_000_001)
    db = gpumine.Database.from_matrix(np.where(at <= 5_000_000, at % 10 == 0, (at - 1) % 10 >= 7)[:, None])
    options = {"min_support": "10%", "range": "50%:50%", **backend}
    assert rows(gpumine.transitional(db, min_change="66.6666666666666666%", **options)) == [
        (["0"], "up", 5_000_000, 0.5, 2 / 3, 0.1, 0.3)
    ]
    assert not gpumine.transitional(db, min_change="66.6666666666666667%", **options)
    assert not gpumine.transitional(db, min_change="50%", **options | {"min_support": "10.0000000000000001%"})


def test_a_launch():
    db = [(time, ["new"] * ((time % 3 == 0 and time > 600) or time == 600) + ["old"]) for time in range(1, 1001)]
    late = gpumine.transitional(db, min_support="2%", min_change="50%")
    assert next(iter(late))["time"] > 630
    assert "--either-side dates new at 600" in late.summary
    dated = gpumine.transitional(db, min_support="2%", min_change="50%", either_side=True)
    assert dated.shown()[0][0]["milestone"] == "new: 0.2% to 33.2% after 600"
    steady = [(time, ["a"] * (time % (10 if time <= 500 else 2) == 0)) for time in range(1, 1001)]
    assert "either-side" not in gpumine.transitional(steady, min_support="2%", min_change="50%").summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range": "10%:120%"}, "between 0% and 100%"),
        ({"range": "-5%:50%"}, "negative"),
        ({"range": "90%:10%"}, "backwards"),
        ({"min_support": 0.05}, "did you mean 5%"),
        ({"min_change": "0%"}, "above 0%"),
        ({}, "same timestamp"),
    ],
)
def test_messages(options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        gpumine.transitional([(1, ["a"]), (1, ["b"])], **{"min_support": "5%", "min_change": "5%"} | options)


def test_either_side_prunes(backend):
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((4000, 80)) < 0.8)
    assert not gpumine.transitional(db, min_support="90%", min_change="50%", either_side=True, **backend)

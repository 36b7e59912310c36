from collections import Counter
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from support import CASES, EXAMPLES, clock, dense, rows, sparse

import gpumine


def agrees(db, backend, random):
    shares = [int(random.choice(choices)) for choices in ([0, 1, 5, 20], [1, 20, 50, 100], [0, 10, 50], [50, 90, 100])]
    extras = {"max_length": random.choice([None, 2])}
    options = {
        "min_support": f"{shares[0]}%",
        "min_change": f"{shares[1]}%",
        "range": f"{shares[2]}%:{shares[3]}%",
        "method": "tp-mine",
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
        EXAMPLES / "transitional.tsv", min_support="5%", min_change="50%", range="25%:75%", method="tp-mine", **backend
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
    options = {"min_support": "10%", "range": "50%:50%", "method": "tp-mine", **backend}
    assert rows(gpumine.transitional(db, min_change="66.6666666666666666%", **options)) == [
        (["0"], "up", 5_000_000, 0.5, 2 / 3, 0.1, 0.3)
    ]
    assert not gpumine.transitional(db, min_change="66.6666666666666667%", **options)
    assert not gpumine.transitional(db, min_change="50%", **options | {"min_support": "10.0000000000000001%"})


def changing(random, size, items):
    """Shares that step somewhere, and a pair that comes together although neither item changes."""
    shares = random.choice([0, 0.05, 0.5, 0.9, 1], (2, items))
    present = (
        random.random((size, items))
        < shares[(np.arange(size)[:, None] > random.integers(size, size=items)) * 1, range(items)]
    )
    present[:, 0] = random.random(size) < 0.5
    present[:, 1] = present[:, 0] ^ (random.random(size) < np.where(np.arange(size) < size // 3, 0.95, 0.05))
    return present


def agrees_by_likelihood(found, expected):
    found = {tuple(items): tuple(rest) for items, *rest in rows(found)}
    assert {items: row[:-1] for items, row in found.items()} == {items: row[:-1] for items, row in expected.items()}
    assert [found[items][-1] for items in expected] == pytest.approx([row[-1] for row in expected.values()], 1e-6, 0)
    return Counter(map(len, found))


def test_likelihood(backend):
    lengths = Counter()
    for random in map(np.random.default_rng, range(12)):
        size, shares = (
            int(random.choice([60, 400, 1700])),
            [int(random.choice(of)) for of in ([0, 5, 30], [10, 60, 100], [0, 20])],
        )
        present = changing(random, size, 5)
        db = [
            (time, np.array(list("abcde"))[row].tolist())
            for time, row in zip(clock(random, size), present, strict=True)
        ]
        options = {
            "min_support": f"{shares[0]}%",
            "min_change": f"{shares[1]}%",
            "range": f"{shares[2]}%:90%",
            **backend,
        }
        found = gpumine.transitional(db, **options)
        lengths += agrees_by_likelihood(
            found, oracle.likelihood(db, *(Fraction(share, 100) for share in (*shares, 90)))
        )
        assert rows(gpumine.transitional(db, top=2, **options)) == rows(found)[:2]
        assert gpumine.transitional(db, count=True, **options) == len(found)
    assert lengths[1] > 5 and lengths[2] > 2


def test_likelihood_with_missing_readings(backend):
    found = Counter()
    for random in map(np.random.default_rng, range(5)):
        table = pd.DataFrame(changing(random, 500, 4) * 1.0, columns=list("abcd"))
        table.loc[(start := random.integers(400)) : start + 150, "c"] = np.nan
        table.loc[random.integers(300) :, "d"] = table["d"].mask(random.random(500) < 0.6)
        db, absent = gpumine.read(table, above=0), [set(table.columns[row]) for row in table.isna().to_numpy()]
        expected = oracle.likelihood(list(db), *(Fraction(share, 100) for share in (5, 30, 10, 90)), absent=absent)
        found += agrees_by_likelihood(gpumine.transitional(db, min_support="5%", min_change="30%", **backend), expected)
    assert found[1] > 2


@pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)
def test_likelihood_on_sparse_data(backend):
    random = np.random.default_rng(0)
    db = [(time, [f"i{random.integers(300)}"]) for time in range(2500)]
    for time, items in db[::9]:
        items += ["x", "y"] if time > 1000 else ["xy"[time % 2], "z"]
    expected = oracle.likelihood(db, Fraction(1, 100), Fraction(1, 2), Fraction(1, 10), Fraction(9, 10), 2)
    found = gpumine.transitional(db, min_support="1%", min_change="50%", max_length=2, **backend)
    assert agrees_by_likelihood(found, expected) and ("x", "y") in expected


def test_a_launch_is_dated_at_its_first_sale():
    found = gpumine.transitional(
        gpumine.read(CASES / "launch.csv", time="day", item="item"), min_support="2%", min_change="50%"
    )
    assert found.shown()[0] == [{"pattern": "new", "change": "new", "share": "0% to 10.0%", "when": "from 501"}]
    assert "max_length 3" in found.summary


@pytest.mark.parametrize(("name", "above"), [("four_winters.csv", 0), ("outage.csv", 50)])
def test_a_season_and_a_dead_sensor_are_no_change(name, above):
    assert not gpumine.transitional(gpumine.read(CASES / name, above=above), min_support="1%", min_change="20%")


def wandering(random, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], random.normal(size=(3000, 8)), axis=0)[1000:]


@pytest.mark.parametrize(("memory", "swing"), [(0, 0), (0.9, 0), (0.97, 0), (0.5, 1)])
def test_false_alarms(memory, swing):
    def alarm(random):
        seasons = swing * np.sin(np.arange(2000)[:, None] / 90 + 6 * random.random(8))
        db = gpumine.Database.from_matrix(wandering(random, memory) + seasons > 1)
        return gpumine.transitional(db, min_support="1%", min_change="20%", count=True) > 0

    assert sum(map(alarm, map(np.random.default_rng, range(100)))) <= 8


DAYS = np.arange("2013-03-01", "2017-03-01", dtype="datetime64[D]")
WINTER = np.cos(2 * np.pi * np.arange(60, 60 + len(DAYS)) / 365.25)


def test_a_change_under_a_season_is_tested_like_for_like():
    hours = np.arange(DAYS[0], DAYS[-1] + np.timedelta64(1, "D"), dtype="datetime64[h]")
    shares = np.repeat((0.4 + 0.35 * WINTER) * np.where(np.datetime64("2015-03-20") > DAYS, 1, 0.6), 24)
    present, options = np.random.default_rng(0).random(len(hours)) < shares, {"min_support": "5%", "min_change": "20%"}
    assert not gpumine.transitional(present[:, None], **options)
    (row,) = gpumine.transitional(gpumine.Database.from_matrix(present[:, None], hours), **options)
    assert row["direction"] == "down" and f"{row['time']:%Y-%m}" in ("2015-03", "2015-04")
    cut, months = round(row["position"] * len(hours)), hours.astype("datetime64[M]").view(np.int64)
    statistic, freedom = oracle.like_for_like(present, months, cut)
    assert row["p_value"] == pytest.approx(64 * stats.f.sf(statistic, 1, freedom), 1e-6, 0)


@pytest.mark.parametrize(("memory", "swing"), [(0.5, 0), (0.9, 1), (0.96, 3)])
def test_false_alarms_over_years(memory, swing):
    def alarm(random):
        db = gpumine.Database.from_matrix(wandering(random, memory)[: len(DAYS)] + swing * WINTER[:, None] > 1, DAYS)
        return gpumine.transitional(db, min_support="1%", min_change="20%", count=True) > 0

    assert sum(map(alarm, map(np.random.default_rng, range(100)))) <= 8


def test_an_uneven_seller_that_was_withdrawn():
    """A bakery's Frittata, by sixteenths of its time on sale."""
    sales = [6, 7, 1, 9, 0, 0, 0, 0, 10, 5, 4, 10, 11, 3, 7, 8]
    present = np.random.default_rng(0).random((9000, 45)) < 0.02
    present[:, 0] = np.concatenate([*(np.arange(340) >= 340 - count for count in sales), np.zeros(3560, bool)])
    found = gpumine.transitional(present, min_support="1%", min_change="60%", max_length=1)
    assert [(row["items"], row["time"], row["ratio"]) for row in found] == [(["0"], 5441, -1.0)]


def test_power():
    def found(random):
        present = random.random((4000, 8)) < 0.1
        present[2400:, 3] = random.random(1600) < 0.2
        changes = gpumine.transitional(gpumine.Database.from_matrix(present), min_support="1%", min_change="30%")
        return [(row["items"], abs(row["time"] - 2400) < 300) for row in changes] == [(["3"], True)]

    assert sum(map(found, map(np.random.default_rng, range(40)))) >= 36


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range": "10%:120%"}, "between 0% and 100%"),
        ({"range": "-5%:50%"}, "negative"),
        ({"range": "90%:10%"}, "backwards"),
        ({"min_support": 0.05}, "did you mean 5%"),
        ({"min_change": "0%"}, "above 0%"),
        ({"method": "either"}, "expected likelihood or tp-mine"),
        ({}, "same timestamp"),
    ],
)
def test_messages(options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        gpumine.transitional([(1, ["a"]), (1, ["b"])], **{"min_support": "5%", "min_change": "5%"} | options)


def test_the_higher_side_prunes(backend):
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((4000, 80)) < 0.8)
    assert not gpumine.transitional(db, min_support="90%", min_change="50%", max_length=80, **backend)


@pytest.mark.parametrize(
    "shape",
    [lambda at: (at > 0.5) * (0.2 + 0.4 * np.exp(-10 * abs(at - 0.5))), lambda at: at - 0.5, lambda at: 0.5 - at],
)
def test_a_change_need_not_be_flat(shape):
    present = np.random.default_rng(0).random(20_000) < shape(np.arange(20_000) / 20_000)
    assert len(gpumine.transitional(present[:, None], min_support="2%", min_change="50%")) == 1

"""The contract of every measure: on each back end, mode and layout, the search gives what trying every itemset does.

A new measure needs only a line in MEASURES.
"""

import pickle
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial

import numpy as np
import oracle
import pandas as pd
import pytest
from support import EXAMPLES, command, dense, pairs, rows, sparse, write

import gpumine
from gpumine.algorithms.itemsets import index

# From a typical gap and a typical support to some thresholds.
MEASURES = {
    "periodic": (gpumine.periodic, lambda gap, n: {"period": gap, "min_ps": n}),
    "plain": (gpumine.frequent, lambda gap, n: {"min_support": n}),
    "max_gap": (gpumine.frequent, lambda gap, n: {"min_support": n, "max_gap": 12 * gap}),
    "lability": (gpumine.frequent, lambda gap, n: {"min_support": n, "period": 2.5 * gap, "max_lability": 20 * gap}),
    "ratio": (gpumine.frequent, lambda gap, n: {"min_support": n, "period": gap, "min_ratio": "55%"}),
    "spells": (
        gpumine.recurring,
        lambda gap, n: {"period": gap, "min_occurrences": n % 5 + 1, "min_spells": n % 3 + 1},
    ),
    "duration": (gpumine.recurring, lambda gap, n: {"period": gap, "min_duration": 2 * gap, "min_spells": n % 2 + 1}),
    "spill": (gpumine.recurring, lambda gap, n: {"period": gap, "max_spill": 1.5 * gap, "min_duration": 4 * gap}),
}


def expected(miner, db, thresholds, filters, start=None):
    exact = {name: Fraction(value) if isinstance(value, float) else value for name, value in thresholds.items()}
    measure = {
        gpumine.periodic: oracle.periodicity,
        gpumine.frequent: partial(oracle.frequency, start=db[0][0] if start is None else start, end=db[-1][0]),
        gpumine.recurring: partial(oracle.recurrence, end=db[-1][0]),
    }[miner]
    return oracle.selected(db, partial(measure, **exact), **filters)


def some_filters(random, db, thresholds):
    items = sorted({item for _, held in db for item in held})
    modes = [{}, {}, {"closed": True}, {"distinct": True}]
    modes += [{"maximal": True}] * ("min_ratio" not in thresholds and thresholds.get("min_spells", 1) == 1)
    near = {item: [other for other in items[:at] if random.random() < 0.7] for at, item in enumerate(items)}
    choices = {
        "top": int(random.integers(1, 12)),
        "min_length": 2,
        "max_length": int(random.integers(2, 4)),
        "containing": random.permutation(items[:3])[: random.integers(1, 3)].tolist(),
    }
    chosen = {name: value for name, value in choices.items() if random.random() < 0.2}
    return (
        modes[random.integers(len(modes))] | chosen | ({"neighbours": near} if items and random.random() < 0.35 else {})
    )


def agrees(name, db, random, backend, most_support, gaps):
    (miner, settle), gap = MEASURES[name], max(1, (db[-1][0] - db[0][0]) // len(db)) * int(random.choice(gaps))
    thresholds = settle(gap, int(random.integers(1, most_support)))
    filters = some_filters(random, db, thresholds)
    wanted = expected(miner, db, thresholds, filters)
    assert rows(miner(db, **thresholds, **filters, **backend)) == wanted, (thresholds, filters)
    assert miner(db, **thresholds, **filters, **backend, count=True) == len(wanted), (thresholds, filters)
    return len(wanted)


@pytest.mark.parametrize("name", MEASURES)
def test_short_bitmaps(backend, name):
    total = 0
    for seed in range(25 if backend["device"] == "cuda" else 80):
        random = np.random.default_rng(seed)
        db = dense(random, int(random.integers(1, 70)), items=7)
        total += agrees(name, db, random, backend, len(db) // 4 + 2, [1, 2, 3])
    assert total > 100


@pytest.mark.parametrize("name", MEASURES)
def test_long_bitmaps(backend, name):
    total = 0
    for seed in range(4 if backend["device"] == "cuda" else 10):
        random = np.random.default_rng(seed)
        total += agrees(name, dense(random, 1300, items=5), random, backend, 100, [1, 4, 20, 150])
    assert total > 5


@pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)
@pytest.mark.parametrize("name", MEASURES)
def test_occurrence_lists(monkeypatch, backend, name):
    monkeypatch.setattr(index, "_SPARE_WORDS", 400)
    total = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        total += agrees(name, sparse(random, 900, items=160), random, backend, 4, [10, 60, 300])
    assert total > 100


@pytest.mark.parametrize("backend", ["cpu", "emulator", "hardware"], indirect=True)
@pytest.mark.parametrize("name", MEASURES)
def test_repacked_bitmaps(backend, name):
    random = np.random.default_rng(0)
    busy = random.random(2400) < 0.3
    db = [
        (t, [f"i{i:02}" for i in random.choice(24, 4, replace=False)] + ["a"] * int(t % 150 < 4)) for t in range(2400)
    ]
    db = [(time, items if on or "a" in items else items[:1]) for (time, items), on in zip(db, busy, strict=True)]
    assert sum(agrees(name, db, random, backend, 6, [5, 40]) for _ in range(4))


def named(found, field):
    return {"".join(row["items"]): row[field] for row in found}


def test_worked_examples(backend):
    path = EXAMPLES / "periodic.tsv"
    assert named(gpumine.frequent(path, min_support=4, max_gap=3, **backend), "max_gap") == {"k": 2, "l": 2, "kl": 2}
    steady = gpumine.frequent(path, min_support=4, period=2, min_ratio="87.5%", **backend)
    assert named(steady, "periodic_ratio") == {"k": 1, "l": 1, "kl": 1, "p": 9 / 10, "m": 7 / 8}
    spells = named(gpumine.recurring(path, period=1, min_occurrences=2, min_spells=3, **backend), "spells")
    assert set(spells) == {"l", "p", "lp"}
    assert [(spell["start"], spell["end"]) for spell in spells["l"]] == [(3, 4), (6, 7), (11, 13)]
    assert list(named(gpumine.periodic(path, period=2, min_ps=2, distinct=True, **backend), "support")) == ["kl", "mn"]


def test_the_first_gap_runs_from_since():
    db = pairs("4:a 5:ab 7:a 9:ab")
    assert named(gpumine.frequent(db, min_support=1, max_gap=4), "max_gap") == {"a": 2, "b": 4, "ab": 4}
    assert named(gpumine.frequent(gpumine.read(db, since=0), min_support=1, max_gap=4), "max_gap") == {"a": 4}
    assert named(gpumine.frequent(gpumine.read(db, since=0.5), min_support=1, max_gap=4), "max_gap") == {"a": 3.5}


def test_date_times_give_seconds_and_real_times():
    db = [(datetime(2024, 1, 1) + timedelta(hours=hour), ["a"]) for hour in (0, 1, 2, 5, 6)]
    regular = gpumine.frequent(db, min_support=1, max_gap="1d")
    assert rows(regular) == [(["a"], 5, 10800)] and "3h" in repr(regular)
    found = gpumine.recurring(db, period="1h", min_duration="2h")
    assert found[0]["spells"] == [{"start": db[0][0], "end": db[2][0], "occurrences": 3}]
    assert rows(pickle.loads(pickle.dumps(found))) == rows(found)


@pytest.mark.parametrize("data", [dense, sparse])
def test_spells_of_periodic_patterns(monkeypatch, data):
    monkeypatch.setattr("gpumine.results.itemsets._OCCURRENCES_AT_ONCE", 500)
    db = data(np.random.default_rng(1), 700)
    found, held = gpumine.periodic(db, period=40, min_ps=2), oracle.holders(db)
    wanted = [
        (items, *spell)
        for items, *_ in rows(found)
        for spell in oracle.spells([db[row][0] for row in held[tuple(items)]], 40)
        if spell[2] > 1
    ]
    assert rows(found.spells().to_pylist()) == rows(gpumine.periodic(db, period=40, min_ps=2, spells=True)) == wanted
    assert gpumine.periodic(db, period=40, min_ps=2, spells=True, count=True) == len(wanted) > 20


def test_distances_are_on_the_sphere(tmp_path):
    db, places = pairs("1:abcd 2:abcd"), {"a": (0, 179.995), "b": (0, -179.995), "c": (0.02, 179.995)}

    def together(**options):
        return set(named(gpumine.frequent(db, min_support=2, min_length=2, **options), "support"))

    assert together(locations=places, max_distance="1111m") == set()
    assert together(locations=places, max_distance="1.112km") == {"ab"}
    assert together(locations=places, max_distance="2mi") == {"ab", "ac", "bc", "abc"}
    assert "1 item with no neighbours: d" in gpumine.frequent(db, top=1, locations=places, max_distance="1m").summary
    for text in ("a\tb\nd\ta\n", "a b\n\nd  a\n", "\ufeffa,b\r\nd,a\r\n"):
        assert together(neighbours=write(tmp_path, text)) == {"ab", "ad"}


def test_distinct_does_not_list_everything():
    random = np.random.default_rng(0)
    jams = (random.random((2000, 6)) < 0.2).repeat(30, axis=1) & (random.random((2000, 180)) < 0.995)
    found = gpumine.periodic(gpumine.Database.from_matrix(jams), period=3, top=6, distinct=True)
    corridors = [[int(item) // 30 for item in row["items"]] for row in found]
    assert sorted(corridor for each in corridors for corridor in set(each)) == list(range(6))
    assert min(map(len, corridors)) >= 25


def test_distinct_cycles():
    found = gpumine.cycles("abcd" * 3 + "abxy" * 4 + "zzcd" * 2, period=4, min_support=2, distinct=True)
    assert [(row["items"], row["support"]) for row in found] == [(list("abxy"), 4), (list("zzcd"), 2)]


@pytest.mark.parametrize(
    ("miner", "options", "message"),
    [
        (gpumine.frequent, {"max_gap": 1, "period": 1, "max_lability": 1}, "different kinds of regularity"),
        (gpumine.frequent, {"max_lability": 1}, "needs --period"),
        (gpumine.frequent, {"period": 1}, "--period goes with"),
        (gpumine.frequent, {"period": 1, "min_ratio": "50%", "maximal": True, "min_support": 1}, "--min-ratio"),
        (gpumine.frequent, {"max_distance": 2, "locations": {}}, "with its unit"),
        (gpumine.frequent, {"max_distance": "2km"}, "needs --locations"),
        (gpumine.frequent, {"neighbours": "absent.txt"}, "can't read the neighbours"),
        (gpumine.frequent, {"distinct": True, "closed": True}, "--distinct chooses among all"),
        (gpumine.frequent, {"spells": True}, "no option 'spells'"),
        (gpumine.recurring, {"period": 1}, "--min-occurrences or --min-duration"),
        (gpumine.recurring, {"period": 1, "min_duration": 1, "min_spells": 2, "maximal": True}, "--min-spells above 1"),
    ],
)
def test_bad_options_are_refused_before_reading(miner, options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        miner("no such file", top=1, **options)


def test_neighbours_of_other_items_are_refused():
    with pytest.raises(gpumine.InputError, match="name x, y, and none of a"):
        gpumine.frequent(pairs("1:a"), min_support=1, neighbours={"x": ["y"]})


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("frequent --min-support 4 --max-gap 3 --format pami", "k\tl:8:2"),
        ("recurring --period 1 --min-occurrences 2 --min-spells 3 --format pami", "l:9:3"),
        ("recurring --period 1 --min-occurrences 3 --spells", '"[""l""]",11,13,3'),
    ],
)
def test_formats(arguments, line):
    assert line in command(*arguments.split(), EXAMPLES / "periodic.tsv").stdout.splitlines()


def test_rows_by_index():
    found = gpumine.frequent(EXAMPLES / "periodic.tsv", min_support=2)
    for index_ in (0, -1, slice(3), slice(2, -2, 3), slice(None, None, -2), slice(5, 2), slice(999)):
        assert found[index_] == list(found)[index_]
    with pytest.raises(IndexError):
        found[999]
    assert pickle.loads(pickle.dumps(found))[3] == found[3]


def test_items_of_equal_support_of_which_only_some_have_bitmaps(monkeypatch):
    monkeypatch.setattr(index, "_SPARE_WORDS", 3 * 16)
    db = [(time, list("abcdef") * (time % 100 == 0)) for time in range(1000)]
    assert {row["max_gap"] for row in gpumine.frequent(db, min_support=1, max_gap=500)} == {100}


def test_counting_spells_has_no_limit():
    options = {"period": 2, "min_ps": 2, "spells": True, "max_patterns": 5, "count": True}
    assert gpumine.periodic(EXAMPLES / "periodic.tsv", **options) > 19


def test_the_first_gap_is_elapsed_time_across_daylight_saving():
    frame = pd.DataFrame({"time": pd.to_datetime(["2024-04-01"]).tz_localize("Europe/Berlin"), "item": "a"})
    found = gpumine.frequent(gpumine.read(frame, item="item", since="2024-03-30"), min_support=1, max_gap="9d")
    assert found[0]["max_gap"] == 47 * 3600


def test_conditions_are_where_their_stations_are():
    frame = pd.DataFrame({"time": 1, "station": list("abc"), "pm": 9})
    near = {"max_distance": "1km", "locations": {"a": (0, 0), "b": (0, 0), "c": (9, 9)}}
    found = gpumine.frequent(gpumine.read(frame, item="station", when="pm>5"), top=9, min_length=2, **near)
    assert [row["items"] for row in found] == [["a pm>5", "b pm>5"]]

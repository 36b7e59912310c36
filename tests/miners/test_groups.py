"""Each group must get the answer that it would get alone."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from support import command, rows

import gpumine
from gpumine.miners.common import pooling


def table(seed=0, size=1500):
    random = np.random.default_rng(seed)
    shop = random.choice(list("ABCDE"), size, p=[0.4, 0.2, 0.2, 0.19, 0.01])
    hours = random.integers(0, 400, size)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            "shop": shop,
            "item": random.choice(list("pqrs"), size),
            "till": hours // 2 * 2 + random.integers(0, 2, size),
            "x": random.normal(size=size).round(1) + (shop == "A") * 5 + np.sin(hours * np.pi / 12).round(1) * 2,
            "y": np.where(random.random(size) < 0.1, np.nan, random.normal(size=size)),
        }
    )


WIDE = {"columns": "x,y"}
LAYOUTS = {
    "events": {"item": "item"},
    "transactions": {"item": "item", "transaction": "till"},
    "numbered": {"item": "item", "transaction": "till", "time": "row", "start": "2024-05-01", "interval": "1h"},
    "resampled": {"item": "item", "resample": "6h", "calendar": "weekday"},
    "percentile": {"above": "p60", **WIDE},
    "bins": {"bins": 3, "resample": "3h", **WIDE},
    "long": {"item": "item", "value": "x,y", "below": "p50", "since": "2024-01-03"},
    "mixed": {"records": True, "columns": "item", "when": ["x>=p50", "y<0"], "before": "2024-01-15"},
}
QUESTIONS = [
    (gpumine.periodic, {"period": "6h", "min_ps": 3}),
    (gpumine.periodic, {"period": "6h", "min_ps": "5%", "closed": True, "spells": True}),
    (gpumine.periodic, {"period": "2%", "top": 3}),
    (gpumine.periodic, {"period": "6h", "top": 7, "min_length": 2}),
    (gpumine.frequent, {"min_support": 2, "period": "9h", "min_ratio": "20%", "top": 4}),
    (gpumine.recurring, {"period": "6h", "max_spill": "9h", "min_duration": "1d"}),
    (gpumine.frequent, {"min_support": 2, "maximal": True}),
    (gpumine.frequent, {"min_support": "3%", "max_gap": "4d"}),
    (gpumine.recurring, {"period": "6h", "min_duration": "12h", "min_spells": 2}),
    (gpumine.rules, {"min_support": 3, "all": True}),
]


def alone(miner, frame, reading, options):
    found = []
    for name, own in frame.groupby("shop"):
        found += [(name, *row) for row in rows(miner(gpumine.read(own.drop(columns="shop"), **reading), **options))]
    return found


@pytest.mark.parametrize("reading", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout(monkeypatch, reading):
    monkeypatch.setattr(pooling, "_SMALL", 350)
    frame = table().drop_duplicates(["time", "shop", *(["item"] if "item" in reading else [])])
    groups, total = gpumine.read(frame, by="shop", **reading), 0
    for miner, options in QUESTIONS:
        expected = alone(miner, frame, reading, options)
        assert rows(miner(groups, **options)) == expected, options
        assert miner(groups, count=True, **options) == len(expected)
        total += len(expected)
    assert total > 100


@pytest.mark.parametrize("reading", [{"item": "item"}, {"item": "item", "since": "2023-12-31"}])
def test_pooled_groups_on_every_back_end(backend, reading):
    frame, options = table(1, 400), {"min_support": 1, "period": "1d", "max_lability": "3d"}
    found = gpumine.frequent(gpumine.read(frame, by="shop", **reading), **options, **backend)
    assert rows(found) == alone(gpumine.frequent, frame, reading, options) != []


def test_a_group_with_a_crowd_of_ties_is_mined_alone():
    frame = pd.DataFrame([(time, who, f"i{item:02}") for who in "ab" for time in (1, 2) for item in range(40)])
    groups = gpumine.read(frame.set_axis(["time", "who", "item"], axis=1), by="who", item="item")
    assert rows(gpumine.frequent(groups, top=1)) == [("a", ["i00"], 2), ("b", ["i00"], 2)]


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        (gpumine.cycles, {"period": "1d", "step": "1h", "min_support": 4, "max_length": 2}),
        (gpumine.periods, {"top": 2, "step": "1h"}),
        (gpumine.seasonal, {"every": "1d", "max_length": 2, "min_seasons": 2}),
        (gpumine.transitional, {"min_support": "5%", "min_change": "20%", "method": "tp-mine"}),
    ],
)
def test_other_miners(tmp_path, miner, options):
    frame = table().drop_duplicates(["time", "shop"]).query("shop != 'E'")
    found = miner(gpumine.read(frame, by="shop", bins=2, **WIDE), plot=tmp_path / "groups.png", **options)
    assert rows(found) == alone(miner, frame, {"bins": 2, **WIDE}, options) != []
    assert repr(found).startswith("group") and (tmp_path / "groups.png").stat().st_size > 5000


def test_a_group_with_too_little_data_is_counted():
    frame = pd.DataFrame({"time": [*range(40), 7], "who": ["a"] * 40 + ["b"], "item": list("xy" * 20 + "x")})
    found = gpumine.cycles(gpumine.read(frame, by="who", item="item"), period=2, min_support=2)
    assert [row["group"] for row in found] == ["a"] and "1 group couldn't be mined, such as b" in found.summary
    with pytest.raises(gpumine.OptionError, match="has to fit twice"):
        gpumine.cycles(gpumine.read(frame, by="who", item="item"), period=30, min_support=2)


def test_what_groups_share(tmp_path):
    frame = table(2, 600)
    groups, options = gpumine.read(frame, by="shop", item="item"), {"min_support": 3}
    counts = pd.Series(
        [tuple(row[1]) for row in alone(gpumine.frequent, frame, {"item": "item"}, options)]
    ).value_counts()
    expected = sorted(
        ((list(k), n) for k, n in counts.items() if n >= 2), key=lambda row: (-row[1], len(row[0]), row[0])
    )
    assert rows(gpumine.frequent(groups, min_groups="40%", plot=tmp_path / "p.svg", **options)) == expected
    assert len({n for _, n in expected}) > 1
    with pytest.raises(gpumine.OptionError, match="--min-groups can't be used with --top"):
        gpumine.frequent(groups, min_groups=2, top=3)
    with pytest.raises(gpumine.OptionError, match="needs --by"):
        gpumine.frequent(groups["A"], min_groups=2, **options)


def test_names_of_groups_stay_text():
    text = "time,site,line,item\n1,=A1,7,x\n2,=A1,7,x\n1,,8,x\n"
    done = command("frequent", "-", "--by", "site,line", "--item", "item", "--min-support", 1, input=text)
    assert done.stdout.splitlines() == ["group,items,support", '(missing) 8,"[""x""]",1', '\'=A1 7,"[""x""]",2']


def test_each_group_has_its_own_period():
    steps = np.arange(600)
    frame = pd.concat(
        pd.DataFrame({"time": steps, "city": f"c{n}", "v": np.sin(2 * np.pi * steps / n)}) for n in (7, 12)
    )
    done = command("periods", "-", "--by", "city", "--top", 1, input=frame.to_csv(index=False))
    assert pd.read_csv(io.StringIO(done.stdout))[["group", "period"]].values.tolist() == [["c12", 12], ["c7", 7]]


@pytest.mark.parametrize("reading", [{"item": "item"}, {"item": "item", "resample": "2h"}, {"above": 0, **WIDE}])
def test_a_stream_mines_each_group_in_a_window_of_the_whole_feed(monkeypatch, tmp_path, reading):
    monkeypatch.setattr("gpumine.readers.text.lines.BLOCK_BYTES", 900)
    frame = table(3, 500).drop_duplicates(["time", "shop"]).sort_values("time")
    frame.to_csv(tmp_path / "feed.csv", index=False)
    options, before = {"period": "12h", "min_ps": 2}, set()
    feed = {"window": "4d", "batch": "2d", "by": "shop", **reading, **options}
    windows = list(gpumine.stream(tmp_path / "feed.csv", output=tmp_path / "found.parquet", **feed))
    for window, changes in zip(windows, gpumine.stream(frame, changes=True, **feed), strict=True):
        hours = frame["time"].dt.floor(reading.get("resample", "h"))
        own = frame[hours.between(window[0]["start"], window[0]["end"])]
        assert [row[:4] for row in rows(window)] == alone(gpumine.periodic, own, reading, options)
        now = {(row["group"], *row["items"]) for row in window}
        moved = {(*key, "appeared") for key in now - before} | {(*key, "vanished") for key in before - now}
        assert {(row["group"], *row["items"], row["change"]) for row in changes} == moved
        before = now
    assert list(gpumine.stream(frame, count=True, **feed)) == list(map(len, windows))
    assert len(pd.read_parquet(tmp_path / "found.parquet")) == sum(map(len, windows)) > 50


@pytest.mark.parametrize("miner", [["periodic"], ["stream", "--window", 2]])
def test_baskets_have_no_groups(miner):
    done = command(*miner, "sample:baskets", "--by", "shop", "--period", "1h", "--top", 1)
    assert done.returncode == 2 and "--by" in done.stderr


def test_each_group_keeps_its_own_wall_clock():
    text = b"time,city,item\n2024-01-01T09:00+01:00,Berlin,x\n2024-01-01T16:00+08:00,Beijing,x\n"
    cities = gpumine.read(io.BytesIO(text), by="city", item="item", calendar="hour")
    assert {name: db.items[0] for name, db in cities.items()} == {"Beijing": "hour=16", "Berlin": "hour=9"}


def test_a_group_may_lack_one_of_the_consequents():
    frame = pd.DataFrame({"time": 1, "shop": list("AABB"), "item": list("xyxz")})
    groups, options = gpumine.read(frame, by="shop", item="item"), {"min_support": 1, "all": True}
    assert [row[:3] for row in rows(gpumine.rules(groups, then=["y", "z"], **options))] == [
        ("A", ["x"], "y"),
        ("B", ["x"], "z"),
    ]
    with pytest.raises(gpumine.OptionError, match="no item 'w'"):
        gpumine.rules(groups, then=["y", "w"], **options)
    with pytest.raises(gpumine.OptionError, match="spans only 0"):
        gpumine.rules(groups, within="10%", **options)


def test_missing_readings_stay_with_their_group():
    frame = table().drop_duplicates(["time", "shop"])
    for name, db in gpumine.read(frame, by="shop", above=0, **WIDE).items():
        taken = frame[frame["shop"] == name].sort_values("time")["y"].notna()
        assert db.missing.observed(db.find(["y"]), len(db)).tolist() == taken.tolist()


def test_results_give_spells_and_can_be_pickled():
    groups, options = gpumine.read(table(), by="shop", item="item"), {"period": "3h", "min_ps": 2}
    found = gpumine.periodic(groups, **options)
    assert found.spells().to_pylist() == list(gpumine.periodic(groups, spells=True, **options))
    again = pickle.loads(pickle.dumps(found))
    assert rows(again) == rows(found) and repr(again) == repr(found)

from datetime import datetime
from itertools import groupby

import numpy as np
import oracle
import pandas as pd
import pytest
from support import CASES, EXAMPLES, rows, write

import gpumine

LAX = {"max_period": 1, "min_density": 1, "min_seasons": 1, "distance": "0:99"}


def patterns(result):
    found = {
        (tuple(e), tuple(r)): (n, [(s["first"], s["last"], s["granules"]) for s in seasons])
        for e, r, n, seasons, *_ in rows(result)
    }
    assert len(found) == len(result)
    return found


def some_thresholds(random):
    nearest = int(random.integers(0, 9))
    options = {
        name: int(random.integers(1, most))
        for name, most in (("max_period", 4), ("min_density", 4), ("min_seasons", 4), ("max_length", 5))
    }
    return options | {
        "distance": (nearest, nearest + int(random.integers(0, 25))),
        "epsilon": int(random.choice([0, 0, 1, 2])),
        "min_overlap": int(random.integers(0, 4)),
    }


def intervals(table):
    return gpumine.read(
        pd.DataFrame(table, columns=["start", "end", "event", "granule"][: len(table[0])]), intervals=True
    )


def test_worked_example(backend):
    db = gpumine.read(EXAMPLES / "seasonal.csv", records=True)
    result = gpumine.seasonal(
        db, granule="15min", max_period=2, min_density=3, distance="4:10", min_seasons=2, **backend
    )
    found = patterns(result)
    assert len(found) == 25
    assert found[("C=1", "D=1"), ("contains",)][1] == found[("C=1", "F=1"), ("follows",)][1] == [(1, 3, 3), (11, 14, 3)]
    assert found[("M=1", "I=1"), ("contains",)][1] == [(1, 6, 5), (10, 13, 3)]
    assert (("M=1",), ()) not in found
    season = next(row for row in result if row["events"] == ["C=1", "D=1"])["seasons"][0]
    assert (season["start"], season["end"]) == (datetime(2024, 1, 1, 7), datetime(2024, 1, 1, 7, 45))
    assert "max_length 3" in result.summary


def test_random_intervals_with_repeats_and_ties(backend):
    total = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        count, options = int(random.choice([20, 64, 150])), some_thresholds(random)
        drawn = zip(*(random.integers(0, most, 4 * count).tolist() for most in (7, 6, 3, count)), strict=True)
        table = [(start, start + length, "abC"[event], granule - 3) for start, length, event, granule in drawn]
        found = gpumine.seasonal(intervals(table), **options, **backend)
        assert patterns(found) == oracle.seasonal(table, **options), options
        assert gpumine.seasonal(intervals(table), **options, **backend, count=True) == len(found)
        assert rows(found) == rows(gpumine.seasonal(intervals(table[::-1]), **options, device="cpu"))
        total += len(found)
    assert total > 500


def test_random_readings(backend):
    for seed in range(12):
        random = np.random.default_rng(seed)
        size, options = int(random.integers(2, 5)), some_thresholds(random) | {"max_length": 3}
        table = pd.DataFrame(random.choice(["x", "y", None], (90, 3), p=[0.55, 0.4, 0.05]), columns=["z", "a", "m"])
        table = table.assign(t=range(90)).drop(index=[11, 40, 41])
        expected = []
        for name in "zam":
            cells = [
                (t // size + 1, t - at, value, t)
                for at, (t, value) in enumerate(zip(table["t"], table[name].fillna(""), strict=True))
            ]
            for (granule, _, value), run in groupby(cells, lambda cell: cell[:3]):
                times = [cell[3] for cell in run]
                expected += [(times[0], times[-1] + 1, f"{name}={value}", granule)] * bool(value)
        found = gpumine.seasonal(gpumine.read(table, time="t", records=True), granule=size, **options, **backend)
        assert patterns(found) == oracle.seasonal(expected, **options, rank=lambda event: "zam".index(event[0]))


def test_intervals_are_cut_at_borders(tmp_path):
    cut = [(0, 10, "a", 1), (10, 20, "a", 2), (20, 25, "a", 3), (8, 10, "b", 1), (22, 30, "b", 3)]
    for text in (
        "0,25,a\n8,10,b\n22,30,b\n",
        "0,0;25,0;a\n8,0;10,0;b\n22,0;30,0;b\n",
        "Event;Start;End\nb;22;30\na;0;25\nb;8;10\n",
    ):
        found = gpumine.seasonal(gpumine.read(write(tmp_path, text), intervals=True), granule=10, **LAX)
        assert patterns(found) == oracle.seasonal(cut, 1, 1, 1, (0, 99))
        assert "3 granules" in found.summary


def test_reads_like_a_sentence():
    table = [
        (f"{y}-01-{d}", f"{y}-01-{d + 4}", name)
        for y in range(2020, 2024)
        for d, name in ((10, "damp"), (12, "cold"), (20, "flu"))
    ]
    found = gpumine.seasonal(
        intervals(table), granule="1mo", max_period=1, min_density=1, min_seasons=4, distance="1y:1y"
    )
    assert {
        "pattern": "damp overlaps cold, followed by flu",
        "seasons": 4,
        "when": "Jan",
        "support": 4,
    } in found.shown()[0]


def test_thresholds_as_durations_and_shares():
    db = gpumine.read("sample:weather", bins=3)
    plain = gpumine.seasonal(db, granule="1w", max_period=2, min_density=5, min_seasons=5, distance="30:50")
    other = gpumine.seasonal(
        db, granule="1w", max_period="20d", min_density="1%", min_seasons=5, distance=("30w", "50w")
    )
    assert rows(plain) == rows(other) != []
    assert plain.levels["temperature=low"][1] < plain.levels["temperature=medium"][0]


def test_granules_follow_the_wall_clock():
    hours = pd.date_range("2024-03-29", "2024-04-02 23:00", freq="h", tz="Europe/Madrid")
    found = gpumine.seasonal(pd.DataFrame({"late": hours.hour == 23}, hours), granule="1d", **LAX)
    assert patterns(found) == {(("late",), ()): (5, [(1, 5, 5)])}
    assert str(next(iter(found))["seasons"][0]["end"]) == "2024-04-03 00:00:00+02:00"


def test_messages(tmp_path):
    with pytest.raises(gpumine.InputError, match="line 2: the interval ends at '3', before it starts at '5'"):
        gpumine.read(write(tmp_path, "1,2,a\n5,3,b\n"), intervals=True)
    data = intervals([(0, 50, "a")])
    for options, message in (
        ({"distance": "9:4"}, "9:4 is backwards"),
        ({"granule": None}, "--granule is needed"),
        ({"max_length": 33}, "at most 32"),
    ):
        with pytest.raises(gpumine.GpumineError, match=message):
            gpumine.seasonal(data, **LAX | {"granule": 5} | options)
    assert (
        "no room for 4 seasons"
        in gpumine.seasonal(data, **LAX | {"granule": 5, "min_seasons": 4, "distance": "4:9"}).summary
    )


@pytest.mark.parametrize("day", ["MS", "ME"])
def test_monthly_readings_keep_to_their_months(day):
    months = pd.date_range("2021-01-01", periods=12, freq=day).delete(2)
    found = gpumine.seasonal(
        pd.DataFrame({"a": True, "b": months.month == 2}, months), granule="1mo", **LAX, max_length=1
    )
    assert patterns(found) == {(("a",), ()): (11, [(1, 2, 2), (4, 12, 9)]), (("b",), ()): (1, [(2, 2, 1)])}


def test_missing_rows_do_not_stretch_readings():
    found = gpumine.seasonal([(time, ["a"]) for time in (0, 1, 10, 20, 30, 40)], granule=1, **LAX)
    assert next(iter(found))["support"] == 6 and "a reading lasts 1" in found.summary


def test_unix_seconds(tmp_path):
    path = write(tmp_path, "1700000000,1700000060,a,0\n" * 3)
    found = gpumine.seasonal(gpumine.read(path, intervals=True, date_format="%s"), **LAX)
    assert next(iter(found))["seasons"][0]["start"] == datetime(2023, 11, 14, 22, 13, 20)
    with pytest.raises(gpumine.InputError, match="give --intervals"):
        gpumine.seasonal(path, granule=60, **LAX)


def test_every_supplies_the_thresholds(backend):
    db = gpumine.read(CASES / "october_to_march.csv", above=0)
    found = gpumine.seasonal(db, every="1y", **backend)
    assert [(row["events"], row["when"], len(row["seasons"])) for row in found] == [(["smog"], "Oct–Mar", 5)]
    assert "max_period 37, min_density 16, min_seasons 3, distance 61:365" in found.summary
    trimmed = gpumine.seasonal(db, every="1y", distance="250:400", **backend)
    assert [row["when"] for row in trimmed] == ["Oct–Mar"] and "distance 250:400" in trimmed.summary


def test_confined_patterns_come_first():
    hours, random = pd.date_range("2024-01-01", periods=24 * 70, freq="h"), np.random.default_rng(0)
    flags = {
        "rush": hours.hour.isin([7, 8, 17]),
        "weekend": hours.day_of_week > 4,
        "noise": random.random(len(hours)) < 0.1,
    }
    db = gpumine.read(pd.DataFrame(flags, hours))
    for every, event, when in (("1w", "weekend", "Sat–Sun"), ("1d", "rush", "07:00–09:00, 17:00–18:00")):
        everything = gpumine.seasonal(db, every=every)
        assert [(row["events"], row["when"]) for row in gpumine.seasonal(db, every=every, top=1)] == [([event], when)]
        with_noise = [row for row in everything if "noise" in row["events"]]
        assert list(gpumine.seasonal(db, every=every, containing="noise")) == with_noise
        assert gpumine.seasonal(db, every=every, containing="noise", count=True) == len(with_noise)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("sample:baskets", {}, "give --every"),
        ("sample:baskets", {"every": "3d"}, "expected 1y, 1w or 1d"),
        ("sample:baskets", {"every": "1w", "containing": "Cofee"}, "did you mean 'Coffee'"),
        ([(1, ["a"]), (2, ["a"])], {"every": "1y"}, "needs date-times"),
    ],
)
def test_every_and_containing_are_checked(data, options, message):
    with pytest.raises(gpumine.OptionError, match=message):
        gpumine.seasonal(data, **options)


@pytest.mark.parametrize("clock", ["QE", "QS"])
def test_quarters(clock):
    quarters = pd.date_range("2010", periods=40, freq=clock)
    found = gpumine.seasonal(pd.DataFrame({"s": quarters.quarter == 4}, quarters), every="1y")
    assert [(row["when"], row["support"]) for row in found] == [("Oct–Dec", 10)]


def test_noise_keeps_to_no_months():
    noise = pd.DataFrame(np.random.default_rng(0).random((2000, 10)) < 0.1, pd.date_range("2010", periods=2000))
    assert {row["when"] for row in gpumine.seasonal(noise, every="1y")} == {"all year"}


def test_every_gives_each_reading_one_granule_and_leaves_out_the_calendar():
    weeks = pd.date_range("2001-01-04 09:00", periods=260, freq="7D")  # on Thursdays
    table = pd.DataFrame({"time": weeks, "month": weeks.month, "weekly_rain": 1 * weeks.month.isin([6, 7, 8])})
    table.loc[weeks.month == 1, "weekly_rain"] = 1 * (weeks[weeks.month == 1].day <= 7)  # a quarter of January's
    found = gpumine.seasonal(gpumine.read(table, bins=[0.5, 6]), every="1y", max_length=1)
    assert (found[0]["events"], found[0]["when"]) == (["weekly_rain=0.5 to 6"], "Jun–Aug")
    assert found[0]["support"] == table["weekly_rain"].sum() and "left out: month" in found.summary

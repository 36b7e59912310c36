from collections import Counter
from datetime import timedelta
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest
from support import CASES, EXAMPLES, rows, write

import gpumine


def spelt(result):
    return {row["cycle"].replace(" ", ""): int(row["support"].split()[0]) for row in result.shown(99)[0]}


def test_worked_examples(backend):
    def every(data, period, min_support):
        return spelt(gpumine.cycles(data, period=period, min_support=min_support, all=True, **backend))

    assert every(EXAMPLES / "cycles.tsv", 4, 3) == {"a***": 5} | dict.fromkeys(
        "*b** **d* ***d ab** a*d* a**d *bd* abd*".split(), 3
    )
    assert set(every("abcabjefghij", 3, 2)) == {"a**", "*b*", "**j", "ab*"}
    assert len(every("cabacabdcabccabb", 4, 4)) == 7
    assert spelt(gpumine.cycles("abcadcaec", period=3, min_support=3, **backend)) == {"a*c": 3}


def test_random_sequences(backend):
    for seed in range(25):
        random = np.random.default_rng(seed)
        steps = [
            set(random.choice(list("abc"), random.choice(3, p=[0.2, 0.65, 0.15])).tolist())
            for _ in range(random.integers(12, 40))
        ]
        support = Fraction(int(random.integers(1, 9)), 10) if seed % 2 else int(random.integers(1, 5))
        options = {"min_support": f"{support * 100}%" if seed % 2 else support, **backend}
        period = int(random.integers(1, 6))
        assert rows(gpumine.cycles(steps, period=period, **options)) == oracle.cycles(
            steps, period, support, maximal=True
        )
        assert rows(gpumine.cycles(steps, period=period, all=True, **options)) == oracle.cycles(steps, period, support)
        for longest in (None, 2):
            expected = [row for p in range(2, 7) for row in oracle.cycles(steps, p, support, max_length=longest or 1)]
            expected.sort(key=lambda row: -row[3])
            assert rows(gpumine.cycles(steps, period=(2, 6), max_length=longest, **options)) == expected
            assert gpumine.cycles(steps, period="2:6", max_length=longest, count=True, **options) == len(expected)


@pytest.mark.parametrize(
    ("share", "periods"), [(80, range(2, 40)), (30, range(60, 70)), (70, range(505, 520)), (100, range(1090, 1101))]
)
def test_the_scan_of_single_cells(backend, share, periods):
    random = np.random.default_rng(share)
    symbols = np.where(random.random(2200) < 0.3, 0, random.integers(1, 30, 2200))
    symbols[3::7], symbols[5::13] = 31, 0
    expected = set()
    for period in periods:
        count = len(symbols) // period
        cells = Counter((at % period, str(symbol)) for at, symbol in enumerate(symbols[: count * period]))
        expected |= {(period, *cell, seen) for cell, seen in cells.items() if seen >= 2 and 100 * seen >= share * count}
    found = rows(gpumine.cycles(symbols, period=(periods[0], periods[-1]), min_support=f"{share}%", **backend))
    assert len(found) == len(expected) > 0
    assert {(period, *offsets, *items, support) for period, offsets, items, support, _ in found} == expected


def test_a_missing_step_keeps_its_place():
    db = [(time, ["x" if time % 3 == 0 else "y"]) for time in range(12) if time != 4]
    assert spelt(gpumine.cycles(db, period=3, min_support=4)) == {"x*y": 4}


def test_the_clock_survives_daylight_saving():
    hours = pd.date_range("2024-03-04", "2024-04-28 23:00", freq="h", tz="Europe/Madrid")
    table = pd.DataFrame({"bus": hours.hour == 8, "bin": (hours.hour == 6) & (hours.day_of_week == 0)}, hours)
    assert gpumine.cycles(table, period="1d", min_support="100%").shown()[0] == [
        {"period": "1d", "cycle": "08:00 bus", "support": "56 of 56"}
    ]
    assert (
        gpumine.cycles(table, period="1w", min_support="100%")
        .shown()[0][0]["cycle"]
        .startswith("Mon 06:00 bin, Mon 08:00 bus, Tue")
    )


def test_months():
    months = pd.date_range("2020-03-01", periods=48, freq="MS")
    found = gpumine.cycles(pd.DataFrame({"sale": months.month == 12}, months), period="1y", min_support=4)
    assert (rows(found), found.shown()[0][0]["cycle"]) == ([(12, [9], ["sale"], 4, 4, ["Dec"])], "Dec sale")


def test_with_no_period_the_best_is_taken():
    found = gpumine.cycles("abcde" * 30, min_support="90%")
    assert list(spelt(found)) == ["abcde"]
    assert "clearest from `periods`: 5" in found.summary


def test_tracks(tmp_path):
    days = [f"2024-01-{day:02}" for day in range(1, 11)]
    points = [
        (40.0 + (hour > 8) / 10, 116.0 + (hour > 8) / 5, day, f"{hour:02}:00:00") for day in days for hour in (0, 9, 23)
    ]
    (tmp_path / "trips").mkdir()
    write(
        tmp_path / "trips", "preamble\n" * 6 + "".join(f"{a},{b},0,1,2,{d},{t}\r\n" for a, b, d, t in points), "a.plt"
    )
    table = pd.DataFrame(points, columns=["north", "east", "date", "time"])
    for db in (gpumine.read(tmp_path, grid=10), gpumine.read(table, lat="north", lon="east", grid=10)):
        assert rows(gpumine.cycles(db, period="1d", min_support=10)) == [
            (24, [0, 9, 23], ["r0c0", "r9c9", "r9c9"], 10, 10, ["00:00", "09:00", "23:00"])
        ]
        assert db.grid.centre("r9c9") == pytest.approx((40.095, 116.19))
    with pytest.raises(gpumine.InputError, match=r"row 1.*isn't a latitude"):
        gpumine.read(table, lat="east", lon="north", grid=10)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("abcabcab", {"period": 5}, "give at most 4"),
        ("abcabcab", {"period": "4:2"}, "backwards"),
        ([(0, ["a"]), (1, ["a"]), (9999, ["a"])], {"period": 2}, "irregular.*give --step"),
        ([(0, ["a"]), (10**12, ["a"])], {"period": 2, "step": 1}, "limit is 50,000,000"),
        ("sample:baskets", {"period": "90min", "step": "1h"}, "whole number of steps"),
        ("missing.csv", {"period": 2}, "No such file"),
    ],
)
def test_messages_say_what_to_give(data, options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        gpumine.cycles(data, min_support=2, **options)


def test_days_start_at_midnight_and_weeks_on_monday(backend):
    hours = pd.date_range("2024-01-03 09:00", periods=24 * 30, freq="h")
    db = gpumine.read(
        pd.DataFrame({"brunch": (hours.day_of_week == 5) & (hours.hour == 11), "open": hours.hour == 9}, hours)
    )
    options = {"min_support": "100%", "max_length": 1, **backend}
    assert rows(gpumine.cycles(db, period="1d", **options)) == [(24, [9], ["open"], 29, 29, ["09:00"])]
    assert (168, [131], ["brunch"], 3, 3, ["Sat 11:00"]) in rows(gpumine.cycles(db, period="1w", **options))
    each = [
        row
        for period in range(20, 171)
        for row in rows(gpumine.cycles(db, period=period, **options | {"device": "cpu"}))
    ]
    assert sorted(rows(gpumine.cycles(db, period="20:170", **options))) == sorted(each)
    assert gpumine.cycles(db, period="20:170", count=True, **options) == len(each)


def test_a_timedelta_means_what_its_string_does():
    db = gpumine.read("sample:air", above=75)
    assert rows(gpumine.cycles(db, period=timedelta(days=1), min_support="50%")) == rows(
        gpumine.cycles(db, period="1d", min_support="50%")
    )


@pytest.mark.parametrize("options", [{"period": 6}, {"period": 6, "all": True}, {"period": "2:9", "max_length": 2}])
def test_top(backend, options):
    symbols = np.random.default_rng(0).choice(3, 300, p=[0.6, 0.3, 0.1])
    everything = rows(gpumine.cycles(symbols, min_support=5, **options, device="cpu"))
    assert rows(gpumine.cycles(symbols, min_support=5, top=25, **options, **backend)) == everything[:25]


def test_no_chance_period_is_mined():
    found = gpumine.cycles(np.random.default_rng(0).integers(0, 4, 500), min_support=2)
    assert not found and "no period stands out" in found.summary


def test_a_cell_is_drawn_at_its_own_share():
    found = gpumine.cycles(
        gpumine.read(CASES / "coffee_cake.csv", item="item"), step="1h", period="1d", min_support="40%"
    )
    coffee, cake = found.plot().axes[0].collections[0].get_array()
    assert coffee == 1 > cake

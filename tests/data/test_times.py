import os
from datetime import datetime

import pandas as pd
import pytest
from support import command, scores, write

import gpumine

TIMES = [datetime(2024, 3, 5, 0, 30), datetime(2024, 3, 25, 13, 5)]
SPRING = "t,i\n2024-03-31 01:00+01:00,a\n2024-03-31 03:00+02:00,a\n2024-03-31 05:00+02:00,a\n"


def times(tmp_path, header, *lines, **options):
    text = f"{header};i\n" + "".join(f"{line};a\n" for line in lines)
    return gpumine.read(write(tmp_path, text), item="i", **options).times


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H.%M.%S",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M",
    ],
)
def test_everyday_spellings(tmp_path, spelling):
    lines = [time.strftime(spelling) for time in TIMES]
    assert times(tmp_path, "t", *lines) == TIMES
    assert times(tmp_path, "t", *lines, date_format=spelling, time="t") == TIMES


def test_split_columns(tmp_path):
    assert times(tmp_path, "Date;Time", "5/3/2024;0:30", "25/3/2024;13.05.00") == TIMES
    assert times(tmp_path, "y;m;d;h;n", "2024;3;5;0;30", "2024;03;25;13;5", time="y,m,d,h,n") == TIMES
    assert times(tmp_path, "Date;Hour", "2024-03-05;24", time=["date", "hour"]) == [datetime(2024, 3, 6)]
    assert times(tmp_path, "t", "2024-03-05 24:00") == [datetime(2024, 3, 6)]
    assert times(tmp_path, "t", "2024-03", "2024-04") == [datetime(2024, 3, 1), datetime(2024, 4, 1)]
    assert times(tmp_path, "t", "20240305", time="t", date_format="%Y%m%d") == [datetime(2024, 3, 5)]
    typed = pd.DataFrame({"d": [time.date() for time in TIMES], "t": [time.time() for time in TIMES], "i": "a"})
    assert gpumine.read(typed, time="d,t", item="i").times == TIMES


@pytest.mark.parametrize(
    ("header", "lines", "message"),
    [
        ("t", ["01/02/2024", "03/02/2024"], "line 2.*day-first or month-first.*--date-format '%d/%m/%Y' or '%m/%d/%Y'"),
        ("t", ["13/02/2024", "02/13/2024"], "line 3.*'02/13/2024'"),
        ("t", ["2024-01-01 10:00Z", "2024-01-01 11:00"], "line 3.*no UTC offset"),
        ("t", ["2024-01-01 10:00", "2024-01-01 25:00"], "line 3.*isn't a date-time"),
        ("t", ["2024-01-01 10:00 CET"], "line 2"),
        ("t", ["10:00"], "has no date"),
        ("y;m;d", ["2023;2;29"], "line 2: 2023-02 has no day 29"),
        ("y;m;d", ["2023;13;1"], "line 2.*month"),
    ],
)
def test_unclear_times(tmp_path, header, lines, message):
    with pytest.raises(gpumine.InputError, match=message):
        times(tmp_path, header, *lines, time=header.replace(";", ","))


def test_date_format_settles_the_order(tmp_path):
    assert times(tmp_path, "t", "01/02/2024 10:00", date_format="%d/%m/%Y") == [datetime(2024, 2, 1, 10)]
    assert times(tmp_path, "t", "01/02/2024", date_format="%m/%d/%Y") == [datetime(2024, 1, 2)]


def test_gaps_are_elapsed_time(tmp_path):
    found = gpumine.periodic(gpumine.read(write(tmp_path, SPRING), item="i"), period="1h", min_ps=1)
    assert scores(found) == {"a": 1}
    assert [time.isoformat(" ", "minutes") for time in found.occurrences(["a"])] == [
        line[:-2] for line in SPRING.split("\n")[1:-1]
    ]


def test_resampling_follows_the_wall_clock():
    hours = pd.date_range("2024-10-26", "2024-10-28 23:00", freq="30min", tz="Europe/Madrid")
    table = pd.DataFrame({"x": 2}, hours)
    assert len(gpumine.read(table, above=1, resample="1h")) == 73
    assert [str(time) for time in gpumine.read(table, above=1, resample="1d").times] == [
        str(time) for time in hours.normalize().unique()
    ]
    assert [time.day for time in gpumine.read(table, above=1, resample="1w").times] == [21, 28]
    assert [time.day for time in gpumine.read(table, above=1, resample="1mo").times] == [1]


def test_nanoseconds():
    db = [(f"2024-01-01T00:00:00.00000000{digit}", ["a"]) for digit in (1, 2, 4)]
    assert scores(gpumine.periodic(db, period="1ns", min_ps=1)) == {"a": 1}
    assert scores(
        gpumine.periodic([(pd.Timestamp(time), held) for time, held in db], period=pd.Timedelta(2), min_ps=1)
    ) == {"a": 2}


def test_the_machine_has_no_say():
    arguments = ("transitional", "sample:baskets", "--min-support", "2%", "--min-change", "60%")
    outputs = {
        command(*arguments, env=os.environ | {"TZ": zone, "LC_ALL": locale}).stdout
        for zone, locale in (("UTC", "C"), ("Asia/Tokyo", "C.UTF-8"))
    }
    assert len(outputs) == 1
    assert "2025-0" in outputs.pop()


def test_the_ends_of_the_calendar():
    db = [("0001-01-01", ["a"]), ("9999-12-31", ["a"])]
    found = gpumine.seasonal(db, granule="1y", max_period=1, min_density=1, min_seasons=1, distance="0:9")
    assert next(iter(found))["seasons"][0]["start"] == datetime(1, 1, 1) and "a" in repr(found)

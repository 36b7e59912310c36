"""The options that put a question to a table: conditions, edges, several columns, clocks and calendars."""

import io
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from support import CASES, command, pairs

import gpumine

AIR = """time,station,wind,PM2.5,speed
2024-03-01 23:00,Dongsi,N,80,0.5
2024-03-02 00:00,Dongsi,S,35,3
2024-03-02 01:00,Dongsi,N,,1
2024-03-02 02:00,Dongsi,N,151,1.5
"""


def items(text=AIR, **options):
    return [held for _, held in gpumine.read(io.BytesIO(text.encode()), **options)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"when": ["PM2.5>75", "speed <= 1"]}, [["PM2.5>75", "speed <= 1"], [], ["speed <= 1"], ["PM2.5>75"]]),
        ({"when": ["pm2.5>=p50", "pm2.5>p50"]}, [["pm2.5>=p50"], [], [], ["pm2.5>=p50", "pm2.5>p50"]]),
        ({"bins": "35,75,150", "columns": "PM2.5"}, [["PM2.5=75 to 150"], ["PM2.5=up to 35"], [], ["PM2.5=over 150"]]),
        (
            {"when": "PM2.5>75", "bins": 2},
            [["PM2.5>75", "speed=low"], ["speed=high"], ["speed=low"], ["PM2.5>75", "speed=high"]],
        ),
        (
            {"records": True, "bins": 2, "exclude": "station,PM2.5"},
            [["speed=low", "wind=N"], ["speed=high", "wind=S"], ["speed=low", "wind=N"], ["speed=high", "wind=N"]],
        ),
        (
            {"records": True, "when": "PM2.5>75", "columns": "wind", "resample": "1d"},
            [["PM2.5>75", "wind=N"], ["PM2.5>75", "wind=N", "wind=S"]],
        ),
        ({"item": "station,wind"}, [["Dongsi N"], ["Dongsi S"], ["Dongsi N"], ["Dongsi N"]]),
        (
            {"item": "station", "value": "PM2.5,speed", "above": 2},
            [["Dongsi PM2.5"], ["Dongsi PM2.5", "Dongsi speed"], [], ["Dongsi PM2.5"]],
        ),
        ({"item": "station", "when": "PM2.5>100"}, [[], [], [], ["Dongsi PM2.5>100"]]),
        ({"item": "wind", "value": "speed", "when": "N>0.7"}, [[], [], ["N>0.7"], ["N>0.7"]]),
        ({"item": "wind", "since": "2024-03-02", "before": datetime(2024, 3, 2, 2)}, [["S"], ["N"]]),
        ({"when": "speed>p50", "since": "2024-03-02 00:30"}, [[], ["speed>p50"]]),
        (
            {"item": "wind", "calendar": "hour,weekday,month", "before": "2024-03-02 01:00"},
            [["N", "hour=23", "month=Mar", "weekday=Fri"], ["S", "hour=0", "month=Mar", "weekday=Sat"]],
        ),
    ],
)
def test_a_file_and_a_stream(options, expected):
    assert items(**options) == expected
    if "p50" not in str(options) and options.get("bins") != 2:
        (window,) = gpumine.stream(io.BytesIO(AIR.encode()), window=9, period="1h", min_ps=1, **options)
        assert [held for _, held in window.database] == expected


@pytest.mark.parametrize(
    ("start", "interval", "last"),
    [
        ("2012-03-01", "5min", datetime(2012, 3, 1, 0, 10)),
        ("2012-03-01", "250ms", datetime(2012, 3, 1, 0, 0, 0, 500_000)),
        ("2012-12-15", "1mo", datetime(2013, 2, 15)),
        (10, 0.25, 10.5),
    ],
)
@pytest.mark.parametrize(("text", "layout"), [("a,b\n1,2\n3,4\n5,6\n", {"above": 0}), ("x y\nx\ny z\n", {})])
def test_a_clock_for_plain_rows(text, layout, start, interval, last):
    options = {"time": "row", "start": start, "interval": interval, **layout}
    assert gpumine.read(io.BytesIO(text.encode()), **options).times[-1] == last
    (window,) = gpumine.stream(io.BytesIO(text.encode()), window=9, period="100%", min_ps=1, **options)
    assert window[0]["end"] == last and window[0]["start"] == window.database.times[0]


def test_limits_follow_the_wall_clock_unless_they_have_an_offset():
    text = "time,item\n2024-01-01T23:00+08:00,a\n2024-01-02T01:00+08:00,b\n2024-01-02T09:00+08:00,c\n"
    assert items(text, item="item", since="2024-01-02") == [["b"], ["c"]]
    assert items(text, item="item", since="2024-01-02T00:00Z") == [["c"]]
    assert gpumine.read(pairs("1:a 2:b 3:c"), since=1.5, before=3).items == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"when": "PM25>75"}, "did you mean 'PM2.5'"),
        ({"when": "__import__('os').getpid()>0"}, "has no column"),
        ({"when": "PM2.5=75"}, "expected a column, one of"),
        ({"when": "PM2.5>75 and speed<1"}, "repeat --when"),
        ({"when": "PM2.5>high"}, "expected a number"),
        ({"when": "wind>1"}, "'N' in the column 'wind'"),
        ({"item": "wind", "value": "speed", "when": "W>1"}, "no readings of 'W'"),
        ({"bins": "75,35"}, "rising numbers"),
        ({"item": "wind", "calendar": "year"}, "hour, weekday, month"),
        ({"item": "wind", "time": "row", "calendar": "hour"}, "needs date-times"),
        ({"item": "wind", "since": 2024}, "expected a date"),
        ({"item": "wind", "since": "2025-01-01"}, "no row lies within"),
        ({"item": "wind", "since": "2024-01-01T00:00Z"}, "no UTC offset"),
        ({"item": "wind", "start": "2024-01-01", "interval": "1h"}, "need --time row"),
        ({"item": "wind", "time": "row", "start": "2024-01-01"}, "--start needs --interval"),
        ({"item": "wind", "by": "stations"}, "did you mean 'station'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        items(**options)


def test_a_repeated_value_column_is_kept():
    options = "--item station --value pm --value no2 --above 0 --min-support 1 --max-length 1"
    listed = command("frequent", CASES / "two_values.csv", *options.split()).stdout
    assert ' pm"' in listed and ' no2"' in listed


def test_the_summary_says_how_several_readings_count():
    twice = "time,series,value\n1,a,0\n1,a,9\n2,a,0\n"
    options = {"item": "series", "value": "value", "above": 5}
    assert "any of them" in repr(gpumine.read(io.BytesIO(twice.encode()), **options))
    assert "by their mean" in repr(gpumine.read(io.BytesIO(twice.encode()), resample=1, **options))


CLOCKED = {"time": "row", "start": "2024-01-01", "interval": "1h", "above": 5}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("ts,i\nTue Jan  2 10:11:12 2024,a\nTue Jan  2 12:00:00 2024,b\n", {"date_format": "%c"}, [["a"], ["b"]]),
        ("ts,i\n1,007\n2,7.0\n3,7E0\n", {"missing": 7}, [["007"], [], ["7E0"]]),
        (f'{{"ts":1,"i":{2**64 + 1}}}\n{{"ts":2,"i":{2**64}}}\n', {}, [[str(2**64 + 1)], [str(2**64)]]),
        ('{"ts":1,"i":["2024-01-01"]}\n', {}, [["2024-01-01"]]),
        ('{"ts":1,"i":"a"}\n{"ts":2,"i":NaN}\n', {}, [["a"], []]),
    ],
)
def test_nothing_is_merged_or_respelt(text, options, expected):
    assert items(text, item="i", **options) == expected


def test_a_missing_code_follows_the_decimal_mark():
    assert items('ts,a\n1,1\n2,"1,000"\n', above=0, missing="1,000", decimal=".") == [["a"], []]


def test_a_start_keeps_its_zone():
    start = datetime(2024, 3, 31, 1, tzinfo=ZoneInfo("Europe/Berlin"))
    assert items("a\n1\n1\n", **CLOCKED | {"start": start}, calendar="hour") == [["hour=1"], ["hour=3"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,9\n,\n9,1\n", CLOCKED, "line 3: this row is empty"),
        ("a\n1\n1\n", CLOCKED | {"interval": "1e18y"}, "10,000 years"),
        ("ts,x,y,i\n1,a b,c,p\n2,a,b c,q\n", {"item": "i", "by": "x,y"}, "the same name, a b c"),
        ("ts,i\n13/01/45,a\n", {"item": "i", "date_format": "%d/%m/%y", "before": "01/01/46"}, "four digits"),
        (AIR, {"item": "wind", "header": 10**12}, "empty from line"),
        (AIR, {"item": "wind", "header": "3:1"}, "backwards"),
        (AIR, {"when": "speed>1", "exclude": "speed"}, "leaves out"),
        (AIR, {"when": "speed>1", "columns": "speed", "above": 3}, "nothing to apply to"),
    ],
)
def test_doubtful_input_is_refused(text, options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        items(text, **options)


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("locations", "item,lat,lon\na,116.4,39.9\n", "a latitude, then a longitude"),
        ("locations", "item,lat,lon\na,1,2\na,1,3\n", "two different locations"),
        ("neighbours", 'a\tb\n"z\tq\nb\tc\n', "line 2: a quote"),
    ],
)
def test_doubtful_places_are_refused(tmp_path, option, text, message):
    (path := tmp_path / "places.csv").write_text(text)
    options = {option: path} | ({"max_distance": "1km"} if option == "locations" else {})
    with pytest.raises(gpumine.InputError, match=message):
        gpumine.frequent(pairs("1:ab"), min_support=1, **options)

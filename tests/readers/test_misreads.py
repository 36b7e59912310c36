"""Input is read rightly, or refused by a message that names the cause: whole, and as a stream."""

import bz2
import io
import itertools
import lzma
import tarfile
import uuid
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import CASES, command, scores, write

import gpumine
from gpumine.native import memory
from gpumine.readers.sources import stored
from gpumine.readers.text import lines

EVENTS = b"time,event\n1,a\n2,a\n"


def streamed(source, **options):
    return next(gpumine.stream(source, window=10**6, period="100%", min_ps=1, **options)).database


@pytest.fixture(params=["read", "stream"])
def read(request):
    return gpumine.read if request.param == "read" else streamed


@pytest.fixture
def file(tmp_path):
    """A case by its name, or a file with some content."""

    def path(given):
        if isinstance(given, list):
            return [CASES / name for name in given]
        return CASES / given if isinstance(given, str) and "\n" not in given else write(tmp_path, given)

    return path


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def tarred():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return packed.getvalue()


def column(header, values, rest=",1"):
    return header + "\n" + "".join(f"{value}{rest}\n" for value in values)


ABOVE = {"above": 0}
RIGHT = {
    "a named time of day": ("time_column_mst.csv", {"time": "Date,MST", **ABOVE}, "6h", {"sun": 2}),
    "an hour": ("Date,Hour,x\n13/01/2024,23,1\n14/01/2024,0,1\n14/01/2024,5,1\n", ABOVE, "1h", {"x": 1}),
    "hours with am": ("Date,Time,x\n2024-01-13,11 AM,1\n2024-01-13,12 PM,1\n", ABOVE, "1h", {"x": 1}),
    "AM and PM apart": (
        "Date,Time,Half,e\n2024-01-13,11:00,AM,a\n2024-01-13,01:00,PM,a\n",
        {"item": "e"},
        "2h",
        {"a": 1},
    ),
    "a time of something else": (
        "Date,x,Time of gust\n2024-01-13,5,01:00\n2024-01-14,5,23:00\n2024-01-15,5,02:00\n",
        ABOVE,
        "1d",
        {"x": 2},
    ),
    "names with spaces": ("figs,oat milk\nwhole milk\nwhole milk\nkiwi,ham\nsoft cheese\n", {}, 1, {"whole milk": 1}),
    "baskets in quotes": ('"a,b"\n"a"\n', {}, 1, {"a": 1}),
    "baskets in braces": ("{a,b}\n{a}\n", {}, 1, {"a": 1}),
    "R's write.table": ('"date" "x"\n"1" 2024-01-01 1\n"2" 2024-01-02 1\n', ABOVE, "1d", {"x": 1}),
    "parts": ("year,month,day,hour,x\n2024,1,31,23,1\n2024,2,1,0,1\n", ABOVE, "1h", {"x": 1}),
    "a date-time beats parts": (
        "year,month,day,date,at,e\n2024,1,2,2024-01-02,2024-01-02 10:00,a\n2024,1,2,2024-01-02,2024-01-02 11:00,a\n",
        {"item": "e"},
        "1h",
        {"a": 1},
    ),
    "hhmmss": (
        "hhmmss_clock.csv",
        {"item": "Event", "time": "Date,Time", "date_format": "%y%m%d %H%M%S"},
        "30s",
        {"ping": 1},
    ),
    "yyyymmdd": ("yyyymmdd.csv", {"time": "day", **ABOVE}, "1d", {"wind": 3}),
    "yyyymm": (column("time,x", [202311, 202312, 202401]), ABOVE, "31d", {"x": 2}),
    "yyyymmddhhmm": (column("time,x", [202401312359, 202402010000]), ABOVE, "1min", {"x": 1}),
    "numbers like dates": ("yyyymmdd.csv", {"time": "day", "date_format": "none", **ABOVE}, 1, {"wind": 2}),
    "century": ("century.csv", ABOVE, "1d", {"rain": 3}),
    "year last, by its order": (column("d,x", ["30/01/24", "31/01/24", "01/02/24", "02/02/24"]), ABOVE, "1d", {"x": 3}),
    "ctime": ("ctime.csv", {"item": "event"}, "1min", {"a": 1}),
    "date(1)": (
        column("t,x", ["Thu Mar  7 23:59:30 UTC 2024", "Fri Mar  8 00:00:00 UTC 2024"]),
        ABOVE,
        "30s",
        {"x": 1},
    ),
    "a web log's dates": (column("t,x", [f"10/Oct/2000:13:5{m}:36 -0700" for m in "45"]), ABOVE, "1min", {"x": 1}),
    "basic ISO": (column("t,x", ["20240314T100000", "20240314T100100"]), ABOVE, "1min", {"x": 1}),
    "half-hour zone": (column("t,x", [f"2024-03-14T1{h}:00+05:30" for h in "01"]), ABOVE, "1h", {"x": 1}),
    "epoch ms": ("epoch_ms.csv", {"item": "event", "date_format": "%ms"}, "1min", {"a": 1}),
    "epoch ns": (
        column("time,x", [17104 * 10**14, 17104 * 10**14 + 1]),
        {"date_format": "%ns", **ABOVE},
        "1ns",
        {"x": 1},
    ),
    "floats": ("float_clock.csv", {"above": 75}, 0.1, {"a": 599}),
    "summed floats": (column("time,x", itertools.accumulate([0.1] * 5000)), ABOVE, 0.1, {"x": 4999}),
    "uneven decimals": (column("time,x", [0, 0.1, 0.2001, 0.3]), ABOVE, 0.1, {"x": 2}),
    "filled down": ("filled_down.xlsx", ABOVE, "1h", {"x": 199}),
    "filled down, resampled": ("filled_down.xlsx", {"resample": "1h", **ABOVE}, "1h", {"x": 199}),
    "a day of 25 hours": ("dst_daily.csv", {"resample": "1d", **ABOVE}, "1d", {"x": 3}),
    "JSON Lines": ("events.jsonl", {"item": "event"}, "1min", {"ping": 2}),
    "nested JSON Lines": ('{"ts":1,"v":{"x":2}}\n\n{"ts":2,"v":{"x":2}}\n', ABOVE, 1, {"v.x": 1}),
    "JSON that changes type": ('{"ts":1,"e":7}\n{"ts":2,"e":"7"}\n', {"item": "e"}, 1, {"7": 1}),
    "SPMF's comments": ("spmf_comments.txt", {"time": "row"}, 1, {"tea": 2, "jam": 1, "jamtea": 1}),
    "hashtags": ("#tea #jam\nbun #tea\n#tea\n", {}, 1, {"#tea": 2}),
    "a stray comma": ("stray_comma.txt", {"separator": "space", "missing": ["eggs", "bread"]}, 1, {"milk": 100}),
    "padding": ("na_padding.csv", {}, 1, {"tea": 1}),
    "NA after a timestamp": ("1,NA,a\n2,NA,b\n", {}, 1, {"NA": 1}),
    "lists": ("list_cells.csv", {"item": "items"}, 1, {"tea": 2}),
    "NumPy's lists": ("time,i\n1,['a' 'b']\n2,['a']\n", {"item": "i"}, 1, {"a": 1}),
    "labels in brackets": ("time,i\n1,[INFO]\n2,[INFO]\n", {"item": "i"}, 1, {"[INFO]": 1}),
    "units": ("units_row.csv", {"above": 12}, "1h", {"AirT": 1, "RH": 2, "AirTRH": 1}),
    "TOA5": ("toa5.dat", {"above": 12}, "1h", {"AirT": 1, "RH": 2, "AirTRH": 1}),
    "unknown units": ("time,Hs\nseconds,metres\n1,2\n2,2\n", ABOVE, 1, {"Hs": 1}),
    "units by --header": ("p,q\nmetres,knots\n1,0\n2,0\n", {"time": "row", "header": "1:2", **ABOVE}, 1, {"p": 1}),
    "no header": ("2024-01-13,5\n2024-01-14,5\n", {"header": "none", **ABOVE}, "1d", {"2": 1}),
    "a commented header": ("# made by a script\n# time,x\n1,5\n2,5\n", ABOVE, 1, {"x": 1}),
    "row names": ("r_rownames.csv", ABOVE, "1min", {"temp": 1}),
    "a long preamble": ("# a, b\n" * 5000 + "time,x\n1,5\n2,5\n", ABOVE, 1, {"x": 1}),
    "pooled on purpose": ("entities.csv", {"above": 50, "exclude": "machine"}, 1, {"temp": 9}),
    "events share times": ("entities.csv", {"item": "machine"}, 1, {"A": 9, "B": 9, "AB": 9}),
    "codes for missing": ("below_limit.csv", {"above": 75, "missing": ["<0.5", "ND"], "columns": "a"}, "3h", {"a": 7}),
    "receipts by day": (
        "d,n,i\n1,1,a\n1,2,a\n2,1,a\n2,2,a\n",
        {"time": "d", "item": "i", "transaction": "d,n"},
        1,
        {"a": 3},
    ),
    "cp1251": ("1\tчай\n2\tчай\n".encode("cp1251"), {"encoding": "cp1251"}, 1, {"чай": 1}),
    "utf-16": ("1\tthé\n2\tthé\n".encode("utf-16"), {"encoding": "utf-16"}, 1, {"thé": 1}),
    "lookalikes": ("lookalike_items.csv", {"item": "item"}, 1, {"café au lait": 2}),
    "bzip2": (bz2.compress(EVENTS), {"item": "event"}, 1, {"a": 1}),
    "xz": (lzma.compress(EVENTS), {"item": "event"}, 1, {"a": 1}),
    "zstd": (pa.compress(EVENTS, "zstd", asbytes=True), {"item": "event"}, 1, {"a": 1}),
    "zip": (zipped(a=EVENTS), {"item": "event"}, 1, {"a": 1}),
}

REFUSED = {
    "an unnamed time of day": ("time_column_mst.csv", ABOVE, "--time Date,MST or --time Date"),
    "a time of day in digits": (
        "Date,HrMn,e\n2024-01-13,600,a\n2024-01-13,1200,a\n",
        {"item": "e"},
        "--time Date,HrMn",
    ),
    "two clocks": ("coarse_clock_wins.csv", {"item": "Event"}, "--time Timestamp or --time Date"),
    "hhmmss": ("hhmmss_clock.csv", {"item": "Event"}, "--time Date or --time Time.*--date-format"),
    "yymmdd": (column("time,x", [240130, 240131, 240201]), ABOVE, "--date-format %y%m%d"),
    "year first": ("year_first_2digit.csv", {"item": "Event"}, "year-first.*%y/%m/%d"),
    "JSON Lines with no layout": ("events.jsonl", {}, "is a table with the columns time, event"),
    "broken JSON Lines": ('{"ts":1,"e":"a"}\n{"ts":2,\n', {"item": "e"}, "line 2: this isn't a JSON object"),
    "JSON": ('[\n  {"time": 1, "event": "a"}\n]\n', {}, "is JSON"),
    "pandas' JSON": ('{"time":{"0":1},"event":{"0":"a"}}\n', {"item": "event"}, "is JSON"),
    "GPX": ("track.gpx", {}, "is GPX"),
    "XML": ("<log>\n<e>a</e>\n</log>\n", {}, "is XML"),
    "ARFF": ("% weather\n@RELATION w\n@ATTRIBUTE a {x,y}\n@DATA\nx\n", {}, "is ARFF"),
    "sequences": ("spmf_sequences.txt", {"time": "row"}, "sequence database"),
    "SPMF's utilities": ("spmf_utility_time.txt", {}, "utility database"),
    "PAMI's utilities": ("pami_utility.txt", {}, "utility database"),
    "PAMI's probabilities": ("a\tb:0.5\t0.4\nb\tc:0.1\t0.9\n", {}, "uncertain"),
    "LIBSVM": ("1 3:0.5 5:1\n2 1:0.5 5:1\n", {}, "LIBSVM"),
    "YAML": ("name: tea\nsize: big\n", {}, "isn't baskets"),
    "a log": ("Mar 14 10:00:00 host sshd[1]: accepted\n" * 2, {}, "isn't baskets"),
    "Markdown": ("| a | b |\n|---|---|\n| x | y |\n", {}, "isn't baskets"),
    "readings with no header": ("1,0.5,2.5\n2,0.7,2.5\n3,0.1,2.5\n", {}, "readings in column 2"),
    "a table of words": ("colour,size\n" + "red,big\nblue,big\n" * 3, {}, "line 1 looks like a header"),
    "a table of baskets": ('TID,Items\nT1,"milk,tea"\nT2,"milk,jam"\n', {}, "line 1 looks like a header"),
    "sensors in turn": ("time,sensor,t\n" + "".join(f"{t},{'AB'[t % 2]},5\n" for t in range(8)), ABOVE, "stacks"),
    "a spreadsheet's day numbers": ("Date,x\n45300,1\n45301,1\n", ABOVE, "numbers such as 45300, and not dates"),
    "a tar": (tarred(), {}, "tar archive.*unpack"),
    "a zip of two": (zipped(a=EVENTS, b=EVENTS), {}, "zip of several files"),
    "a stray comma": ("stray_comma.txt", {}, "line 101 has the separator ','.*--separator space"),
    "a stray tab": ("a,b\na,b\na,b\tc\n", {}, "line 3 has the separator"),
    "product codes": ("product_codes.csv", {}, "--time row"),
    "two headers": ("p,q\nmetres,knots\n1,0\n2,0\n", {"time": "row", **ABOVE}, "--header 1:2"),
    "numbers for a header": ("1.5,2\n1.6,3\n1.7,4\n", {"time": "row", **ABOVE}, "no header.*--header none"),
    "an unnamed column": ("time,,b\n1,5,6\n", ABOVE, "column 2 has data but no name"),
    "offline": ([f"offline_{n}.csv" for n in "123"], {"above": 75}, r"offline_2.csv, line 2: 'offline'.*--missing"),
    "offline first": (
        [f"offline_{n}.csv" for n in "23"],
        {"above": 75},
        r"offline_2.csv, line 2: 'offline'.*--missing",
    ),
    "below a limit": ("below_limit.csv", {"above": 75}, r"line 2: '<0.5'.*--missing"),
    "only limits": ("time,a,b\n1,<0.5,1\n2,<0.1,1\n", {"below": 1}, r"line 2: '<0.5'"),
    "entities": ("entities.csv", {"above": 50}, "stacks.*--item machine --value temp.*--exclude machine"),
    "entities, a column chosen": ("entities.csv", {"above": 50, "columns": "temp"}, "stacks"),
    "numbered entities": (
        "time,id,x\n" + "".join(f"{t // 2},{t % 2},{t}.5\n" for t in range(12)),
        ABOVE,
        "stacks.*'id'",
    ),
    "entities of long readings": (
        "time,city,what,v\n" + "".join(f"{t},{city},pm,1\n" for t in (1, 2) for city in "AB"),
        {"item": "what", "value": "v", **ABOVE},
        "stacks.*'city'",
    ),
    "a bad byte": ("bad_byte.tsv", {}, r"line \d+: this isn't UTF-8.*--encoding.*cp1252.*utf-16"),
    "UTF-16": ("1\ta\n".encode("utf-16"), {}, "line 1: this isn't UTF-8"),
    "UTF-16 with no BOM": ("1\ta\n".encode("utf-16-le"), {}, "line 1: this isn't UTF-8"),
}


@pytest.mark.parametrize(("given", "options", "period", "expected"), RIGHT.values(), ids=RIGHT)
def test_read_rightly(read, file, given, options, period, expected):
    assert scores(gpumine.periodic(read(file(given), **options), period=period, min_ps=1)) == expected


@pytest.mark.parametrize(("given", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(read, file, given, options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        read(file(given), **options)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("time,m,x\n" + "".join(f"{t + n / 4},m{n},1\n" for n in range(2) for t in range(9)), ABOVE, "stacks"),
        (["offline_1.csv", "../cases/offline_1.csv"], ABOVE, "readings at the same times"),
        ("d,n,i\n1,1,a\n1,2,a\n2,1,a\n2,2,a\n", {"time": "d", "item": "i", "transaction": "n"}, "--transaction d,n"),
    ],
)
def test_refused_when_read_whole(file, given, options, message):
    with pytest.raises(gpumine.InputError, match=message):
        gpumine.read(file(given), **options)


def test_a_stream_of_single_lines(file, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1)
    summed = file(column("time,x", itertools.accumulate([0.1] * 60)))
    assert set(gpumine.stream(summed, window=5, period=0.1, min_ps=4, count=True, **ABOVE)) == {1}
    with pytest.raises(gpumine.InputError, match="line 2: 'off'"):
        list(gpumine.stream(file("time,a,b\n1,off,1\n2,off,1\n3,5,1\n"), window=2, period=1, min_ps=1, **ABOVE))
    windows = gpumine.stream(file(b"1\ta\n2\ta\n3\t\xe9\n"), window=2, period=1, min_ps=1)
    assert scores(next(windows)) == {"a": 1}
    with pytest.raises(gpumine.InputError, match="line 3"):
        next(windows)


def test_no_option_is_dropped():
    reading = (CASES / "two_values.csv", "--item", "station", "--value", "pm", "--above", 50, "--above", 9)
    done = command("info", *reading)
    assert done.returncode == 2 and "--above takes one value, but was given 50 and 9" in done.stderr
    assert (
        "commonest     Wind"
        in command("info", CASES / "units_row.csv", "--above", 0, "--exclude", "RH", "--exclude", "AirT").stdout
    )


@pytest.mark.parametrize("rows", [[[1, 2], [1, 3]], [("1", "2"), ("1", "3")]])
def test_two_numbers_are_no_pair(read, rows):
    with pytest.raises(gpumine.InputError, match='time="row"'):
        read(rows)


def test_a_day_keeps_its_date_where_midnight_is_skipped():
    hours = pd.date_range("2024-04-25", "2024-04-27 23:00", freq="1h", tz="Africa/Cairo")
    db = gpumine.read(pd.DataFrame({"x": 1}, hours), resample="1d", **ABOVE)
    assert [f"{time:%d %H}" for time in db.times] == ["25 00", "26 01", "27 00"]


def test_an_index_is_the_clock(read, tmp_path):
    table = pd.DataFrame({"x": 1}, pd.RangeIndex(10, 40, 10, name="step"))
    table.to_parquet(tmp_path / "t.parquet")
    assert read(table, **ABOVE).times == read(tmp_path / "t.parquet", **ABOVE).times == [10, 20, 30]
    elapsed = read(table.set_axis(pd.to_timedelta([0, 1, 5], "s")), **ABOVE)
    assert scores(gpumine.periodic(elapsed, period="1s", min_ps=1)) == {"x": 1}
    days = pd.date_range("2024", periods=3)
    assert read(table.set_axis(days).assign(born=days[0]), **ABOVE).times == list(days)


def test_typed_sources(read, tmp_path):
    days, name = [datetime(2024, 1, 1), datetime(2024, 1, 2)], uuid.UUID(int=7)
    table = pa.table({"time": days, "event": ["a", "b"]})
    expected = [(days[0], ["a"]), (days[1], ["b"])]
    pq.write_to_dataset(table, tmp_path / "parts", partition_cols=["event"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert list(read(tmp_path / "parts", item="event")) == expected
    assert list(read(pl.from_arrow(table).lazy(), item="event")) == expected
    assert list(read(pd.Series(["a", "b"], days))) == expected
    pq.write_table(table.set_column(1, "id", pa.array([name.bytes] * 2, pa.uuid())), tmp_path / "ids.parquet")
    assert read(tmp_path / "ids.parquet", item="id").items == [str(name)]
    assert read(pd.DataFrame({"time": days, "id": name}), item="id").items == [str(name)]
    last = pa.table({"time": [datetime(9999, 12, 31)], "event": ["a"]})
    pq.write_table(last, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "old.parquet", item="event").times == [datetime(9999, 12, 31)]


def test_notes_are_shown(file):
    db = gpumine.read(file("1\tTea\n2\ttea\n"))
    assert db.items == ["Tea", "tea"] and "only in letter case, and are separate items: Tea, tea" in repr(db)


def test_tracks():
    place = {"lat": "lat", "lon": "lon", "grid": 32}
    island = gpumine.read(CASES / "null_island.csv", **place)
    assert (island.grid.south, island.grid.west, list(island)[2]) == (48.1, 11.5, (3, []))
    across = gpumine.read(CASES / "antimeridian.csv", **place)
    assert across.grid.east - across.grid.west == pytest.approx(1.8)
    assert across.grid.centre(list(across)[-1][1][0])[1] == pytest.approx(-179.1, abs=0.06)


def test_a_stray_cell_in_a_worksheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["time", "x"], [1, 5], [2, 5]):
        book.active.append(row)
    book.active["XFD900000"].number_format = "0.0"
    book.save(tmp_path / "styled.xlsx")
    assert len(gpumine.read(tmp_path / "styled.xlsx", **ABOVE)) == 2
    book.active["XFD900000"] = "x"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(gpumine.InputError, match="XFD900000"):
        gpumine.read(tmp_path / "stray.xlsx", **ABOVE)


@pytest.mark.parametrize("options", [{"above": 5}, {"below": "p30"}, {"bins": 3}, {"above": 5, "resample": "3h"}])
def test_wide_files_and_what_was_missing(tmp_path, monkeypatch, options):
    monkeypatch.setattr(lines, "WHOLE_BLOCK_BYTES", 2000)
    monkeypatch.setattr(stored, "HELD_BYTES", 5000)
    random = np.random.default_rng(0)
    times = pd.Index([datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(150)], name="time")
    table = pd.DataFrame(random.integers(0, 9, (150, 20)), times).add_prefix("s")
    table = table.assign(**table.iloc[:, 3:].mask(random.random((150, 17)) < 0.4))
    table.iloc[::-1].to_csv(tmp_path / "t.csv")
    table.to_parquet(tmp_path / "t.parquet")
    long = table.melt(ignore_index=False).dropna()
    taken = (table.resample("3h").mean() if "resample" in options else table).notna()
    databases = [gpumine.read(source, **options) for source in (table, tmp_path / "t.csv", tmp_path / "t.parquet")]
    for db in (*databases, gpumine.read(long, item="variable", value="value", **options)):
        assert list(db) == list(databases[0])
        for code, item in enumerate(db.items):
            assert db.missing.observed((code,), len(db)).tolist() == taken[item.partition("=")[0]].tolist()


def test_a_container_with_too_little_memory(tmp_path, monkeypatch):
    for name, text in {
        "memory.max": "90000000",
        "memory.current": "80000000",
        "memory.stat": "inactive_file 5",
    }.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_cgroup_folders", lambda: [("", tmp_path)])
    assert memory.free_bytes() == 10_000_005
    pq.write_table(pa.table({"time": np.arange(10**6), "x": np.ones(10**6)}), tmp_path / "t.parquet")
    with pytest.raises(gpumine.LimitError, match="isn't enough memory to read"):
        gpumine.read(tmp_path / "t.parquet", **ABOVE)

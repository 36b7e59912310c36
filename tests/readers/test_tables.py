import gzip
import io
from datetime import datetime
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from support import scores, write

import gpumine
from gpumine.readers.text import lines

READINGS = "when,x,T °C\n2024-01-13 08:00,1.5,-0.25\n2024-01-13 09:00,,1250.5\n2024-01-14 00:00,3,NA\n"
HOURS = [datetime(2024, 1, 13, 8), datetime(2024, 1, 13, 9), datetime(2024, 1, 14)]
ABOVE_1 = list(zip(HOURS, [["x"], ["T °C"], ["x"]], strict=True))
EVENTS = "day,receipt,what\n2024-01-02,7,NA\n2024-01-01,5, 007\n2024-01-01,6,tea\n2024-01-01,5,tea\n2024-01-03,8,\n"


def frame(text=READINGS):
    return pd.read_csv(io.StringIO(text), parse_dates=[0])


def items(db):
    return [held for _, held in db]


@pytest.mark.parametrize(
    "text",
    [
        READINGS,
        READINGS.replace(",", "\t").replace("\n", "\r\n"),
        READINGS.replace(",", ";").replace(".", ","),
        READINGS.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        READINGS.replace("1250.5", '"1,250.5"'),
        READINGS.replace(",", " , ").replace("when", "WHEN"),
        READINGS.replace("\n", ",,\n") + ",,,,\n",
        READINGS.replace("\n", "\n\n,,\n \n"),
        "Station report, January\n\n" + READINGS,
        "Station report,,\nExported,2024-02-01,\n,,\n" + READINGS,
        "Station,Oslo,Norway\n\n" + READINGS,
        READINGS.replace("\n", ",\n").replace("C,", "C"),
        READINGS.replace("C\n", "C,\n"),
        "sep=;\n" + READINGS.replace(",", ";"),
        "\ufeff" + READINGS,
        gzip.compress(READINGS.encode(), mtime=0),
        frame().to_csv(),
        frame().to_csv(index=False, quoting=1),
        frame().iloc[::-1, [1, 0, 2]].to_csv(index=False),
    ],
)
def test_files_as_saved(tmp_path, text):
    assert list(gpumine.read(write(tmp_path, text), above=1)) == ABOVE_1
    assert list(gpumine.read(write(tmp_path, text), above=1, time="When")) == ABOVE_1


@pytest.mark.parametrize(
    "convert",
    [
        lambda table, _: table,
        lambda table, _: table.set_index("when"),
        lambda table, _: table.set_index("when").rename_axis(None),
        lambda table, _: table.astype({"when": str, "x": "Float32", "T °C": object}),
        lambda table, _: pa.table(table),
        lambda table, _: pl.from_pandas(table),
        lambda table, _: pl.from_pandas(table.astype({"when": str})),
        lambda table, _: [table[:1], table[1:].rename(columns={"x": "X"})],
        lambda table, folder: table.to_parquet(folder / "t.parquet") or folder / "t.parquet",
        lambda table, folder: table.to_excel(folder / "t.xlsx", index=False, startrow=2) or folder / "t.xlsx",
    ],
)
def test_frames_and_typed_files(tmp_path, convert):
    assert list(gpumine.read(convert(frame(), tmp_path), above=1)) == ABOVE_1


def test_events(tmp_path):
    path = write(tmp_path, EVENTS)
    assert items(gpumine.read(path, item="What")) == [["007", "tea"], ["NA"], []]
    assert items(gpumine.read(path, item="what", transaction="receipt")) == [["007", "tea"], ["tea"], ["NA"], []]
    assert items(gpumine.read(path, item="what", missing="NA", resample="2d")) == [["007", "tea"], []]
    assert gpumine.read(path, item="what", transaction="receipt", time="row").times == [1, 2, 3, 4]
    categories = pl.read_csv(path, infer_schema=False).with_columns(pl.col("what").cast(pl.Categorical))
    assert items(gpumine.read(categories, item="what")) == [["007", "tea"], ["NA"], []]


def test_records(tmp_path):
    found = gpumine.read(write(tmp_path, EVENTS), records=True, missing=6.0)
    assert items(found) == [
        ["receipt=5", "what=007"],
        ["what=tea"],
        ["receipt=5", "what=tea"],
        ["receipt=7", "what=NA"],
        ["receipt=8"],
    ]
    assert gpumine.read(write(tmp_path, EVENTS), records=True, exclude="RECEIPT").items == [
        "what=007",
        "what=NA",
        "what=tea",
    ]


def test_long_readings_match_wide_ones():
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.integers(0, 20, (200, 3)), columns=list("abc")).assign(t=np.arange(200))
    long = wide.melt("t").sample(frac=1, random_state=0)
    for options in (
        {"above": 9},
        {"below": "p25"},
        {"bins": 4},
        {"above": 9, "resample": 3},
        {"above": {"a": 1, "b": "p50", "c": 18}},
    ):
        expected = list(gpumine.read(wide, time="t", **options))
        assert list(gpumine.read(long, time="t", item="variable", value="value", **options)) == expected


def test_thresholds_on_readings():
    table = pd.DataFrame({"a": np.float32([0.1, 0.2, 0.3, 0.4, -200]), "b": [5, 4, 3, 2, 1]})

    def read(**options):
        return ["".join(held) for held in items(gpumine.read(table, time="row", missing="-200.0", **options))]

    assert read(above=0.1, columns=["a"]) == ["", "a", "a", "a", ""]
    assert read(below=0.3) == ["a", "a", "", "", ""]
    assert read(above="p50") == ["b", "b", "a", "a", ""]
    assert read(below="p50") == ["a", "a", "", "b", "b"]
    assert read(above=[0.3, 4]) == ["b", "", "", "a", ""]
    assert read(above=1, below=4) == ["", "", "b", "b", ""]
    assert read(above=0.2, resample=3, columns="a") == ["", "a"]  # 0.1, 0.2 and 0.3 average exactly 0.2
    assert gpumine.read(table, time="row", bins=2, columns="b").levels == {"b=low": (1, 3), "b=high": (4, 5)}


def test_frames_that_need_no_options():
    expected = {"a": 2, "b": 1, "ab": 1}
    hot = pd.DataFrame({"a": [True, True, True], "b": [True, True, False]})
    lists = pd.DataFrame({"TS": [1, 2, 3], "Transactions": [["a", "b"], ("b", "a", np.nan), {"a"}]})
    text = lists.assign(Transactions=["a\tb", "b\ta", "a"])
    dated = hot.set_index(pd.date_range("2024", periods=3))
    for table in (
        hot,
        hot.astype(int),
        hot.astype(pd.SparseDtype(bool)),
        lists,
        text,
        lists["Transactions"],
        pl.DataFrame({"i": [["a", "b"]] * 2 + [["a"]]}),
    ):
        assert scores(gpumine.periodic(table, period=1, min_ps=1)) == expected
    assert scores(gpumine.periodic(dated, period="1d", min_ps=1)) == expected


def test_quantities_are_not_yes_or_no():
    table = pd.DataFrame({"a": [2, 3, 0]})
    with pytest.raises(gpumine.InputError, match=r"row 1: the column 'a' holds 2.*above=0"):
        gpumine.read(table)
    assert scores(gpumine.periodic(gpumine.read(table, above=0), period=1, min_ps=1)) == {"a": 1}


def test_text_columns_are_named_in_the_summary(tmp_path):
    db = gpumine.read(write(tmp_path, "t,x,sky\n1,2,sun\n2,2,rain\n"), time="t", above=1)
    assert "left out as not numeric: sky" in gpumine.periodic(db, period=1, min_ps=1).summary


def test_a_row_of_missing_readings_keeps_its_number(tmp_path):
    assert items(gpumine.read(write(tmp_path, "a,b\n2,0\nNA,NA\n,\n0,2\n"), time="row", above=1)) == [["a"], [], ["b"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "Title\n" + READINGS.replace("\n2024-01-14 00:00,3", "\n\n2024-01-14 00:00,3o"),
            {},
            "line 6: '3o' in the column 'x' isn't a number",
        ),
        ("t,x\n1,***\n2,***\n3,5\n", {"time": "t"}, r"line 2: '\*\*\*'.*--missing"),
        ('t,x\n1,"1,250"\n2,3\n', {"time": "t"}, "line 2.*--decimal"),
        ("t;x\n1;1.250\n2;3\n", {"time": "t"}, "--decimal"),
        (READINGS + "2024-01-15,1\n", {}, "line 5: there are 2 fields"),
        (READINGS + ",1,1\n", {}, "line 5: the timestamp is missing"),
        (READINGS + "Total,1,1\n", {}, "line 5: the timestamp 'Total'"),
        (READINGS + '2024-01-15,1,"2\n2024-01-16,1,2\n', {}, "line 5.*quote"),
        ("a,b\n1,5,3\n2,5,3\n", {"time": "row"}, "line 2: there are 3 fields"),
        ('d,i\n1,"12 pizza\n2,b\n3,"c\n', {"time": "d", "above": None, "item": "i"}, "line 2.*quote"),
        ("year,week,x\n2024,3,1\n", {"time": "year,week"}, "week isn't the month"),
        ("date,t,x\n2024-01-13,0015,1\n", {"time": "date,t"}, "'0015' isn't an hour"),
        ("d,x\n24-01-11,1\n24-01-13,1\n", {}, "year-first"),
        (READINGS, {"date_format": "%Y-%M-%d"}, "the month is %m"),
        (READINGS, {"time": "wen"}, "no column 'wen'; did you mean 'when'"),
        (READINGS, {"columns": "x,pressure"}, "no column 'pressure'; its columns are when, x"),
        (READINGS.replace("T °C", "x"), {}, "two columns named 'x'"),
        (READINGS.partition("\n")[2], {}, "no header"),
        ("when,x\n", {"time": "when"}, "no rows"),
        ("a,b\n1,2\n", {}, "no date-time column"),
        ("a,b,x\n2024-01-01,2024-01-02,1\n", {}, "several date-time columns"),
        (READINGS, {"above": "high"}, "a number, or a percentile"),
        (READINGS, {"bins": 2}, "can't be used with --above"),
        (READINGS, {"item": "x"}, "--item needs --value"),
        (READINGS, {"above": None}, "is a table with the columns when, x, T °C"),
        (READINGS, {"above": None, "time": "when"}, "is a table with the columns"),
        (READINGS, {"encoding": "ascii"}, "line 1: this isn't ascii"),
    ],
)
def test_messages_name_the_cause(tmp_path, text, options, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        gpumine.read(write(tmp_path, text), **{"above": 1} | options)


def test_info_suggests_a_readable_answer():
    for db in (
        gpumine.read("sample:air", above=60),
        gpumine.read("sample:baskets"),
        [(t, list(range(30))) for t in (1, 2)],
    ):
        described = gpumine.info(db)
        assert 1 <= len(gpumine.periodic(db, **described.suggested)) <= 100
    assert "2,880" in repr(gpumine.info(gpumine.read("sample:air", above=60)))
    assert gpumine.info([(1, ["a"])]).suggested == {}
    assert "core" in repr(gpumine.info())


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,,b\n1,5,6\n6,7,1\n6,7,8\n", {"time": "row", "above": 2, "exclude": ""}, [["b"], ["a"], ["a", "b"]]),
        ("Report,2024\nx,y\n1,5\n3,8\n", {"time": "row", "above": 4}, [["y"], ["y"]]),
        ("Title,,\n101,102,103\n1,5,1\n5,1,1\n", {"time": "row", "above": 4}, [["102"], ["101"]]),
        ("Datum;a\n13.01.2024;5\n14.01.2024;1\n", {"above": 2}, [["a"], []]),
        ("date,took,i\n2024-01-11,0:45,a\n2024-01-11,1:30,b\n", {"item": "i", "time": "date"}, [["a", "b"]]),
        ('date,i\n2024-01-11, "a"\n', {"item": "i"}, [["a"]]),
        ("n day i\n7 2024-01-11 a\n", {"item": "i"}, [["a"]]),
        ("date,i\n" + "2024-01-11,p;q\n" * 14, {"item": "i"}, [["p;q"]]),
        ("t;x\n1;-999,90\n2;0,5\n", {"time": "t", "below": 1, "missing": "-999,9"}, [[], ["x"]]),
    ],
)
def test_shapes_that_could_mislead(tmp_path, text, options, expected):
    assert items(gpumine.read(write(tmp_path, text), **options)) == expected


def test_odd_frames():
    months = pd.period_range("2024-01", periods=2, freq="M")
    assert gpumine.read(pd.DataFrame({"m": months, "x": 2}), above=1).times == [
        datetime(2024, 1, 1),
        datetime(2024, 2, 1),
    ]
    assert gpumine.read(pd.DataFrame({"x": True}, ["2024-01-13"])).times == [datetime(2024, 1, 13)]
    assert items(gpumine.read(pd.DataFrame({"x": True}, pd.Index([536365], name="invoice")))) == [["x"]]
    odd = pd.DataFrame({"cut": pd.cut([1], [0, 5]), "id": [1234567890123.0], "huge": [2**70]})
    assert gpumine.read(odd, records=True).items == ["cut=(0, 5]", f"huge={2**70}", "id=1234567890123"]
    later = pd.DataFrame({"d": HOURS[2:], "s": pd.to_timedelta([5], "s"), "x": 2})
    assert gpumine.read(later, time="d,s", above=1).times == [datetime(2024, 1, 14, 0, 0, 5)]
    assert gpumine.read(pd.DataFrame({"TS": [1], "Transactions": ["['a', 'b']"]})).items == ["a", "b"]
    with pytest.raises(gpumine.InputError):
        gpumine.read(pa.table({"i": [[["a"]]]}))


def test_reused_transaction_numbers_are_noted(tmp_path):
    db = gpumine.read(write(tmp_path, "d,n,i\n2024-01-11,1,a\n2024-01-12,1,c\n"), item="i", transaction="n")
    assert "up to 1d apart" in db.notes[-1]


@pytest.mark.parametrize("name", ["tea", "thé"])
def test_files_of_many_blocks(tmp_path, name, monkeypatch):
    monkeypatch.setattr(lines, "WHOLE_BLOCK_BYTES", 999_999)
    body = "".join(f'{time},"{name}"\r\n' for time in range(400_000))
    for db in (gpumine.read(write(tmp_path, body)), gpumine.read(write(tmp_path, "t,i\n" + body), time="t", item="i")):
        assert (len(db), db.items) == (400_000, [name])
    with pytest.raises(gpumine.InputError, match="line 400002"):
        gpumine.read(write(tmp_path, f"t,i\n{body}x,a\n"), time="t", item="i")


@pytest.mark.parametrize(
    "cells", [("5 mm", "0.2 mm"), ("12°C", "-3°C"), ("$1,200", "$4"), ("45%", "7%"), ("5kg", "6kg")]
)
def test_readings_with_a_unit_are_not_left_out(cells):
    table = pd.DataFrame({"x": [1, 9], "y": cells})
    with pytest.raises(gpumine.InputError, match=r"row 1: .* in the column 'y' has a unit"):
        gpumine.read(table, above=2)
    assert items(gpumine.read(table, above=2, exclude="y")) == [[], ["x"]]


@pytest.mark.parametrize("cells", [("1st", "2nd"), ("12A", "14A"), ("5 Main Street", "7 Main Street"), ("s1", "s2")])
def test_labels_with_digits_are_left_out(cells):
    assert items(gpumine.read(pd.DataFrame({"x": [1, 9], "y": cells}), above=2)) == [[], ["x"]]


def whole_stream(source, **options):
    return next(gpumine.stream(source, window=99, period=1, min_ps=1, **options)).database


@pytest.mark.parametrize("read", [gpumine.read, whole_stream])
def test_no_reading_option_is_ignored(read, tmp_path):
    pairs = [(1, ["a", "NA"]), (2, ["-1", "b"])]
    assert items(read(pairs, missing=np.array(["NA", "-1"]))) == [["a"], ["b"]]
    assert items(read(MappingProxyType(dict(pairs)), missing="NA")) == [["a"], ["-1", "b"]]
    assert items(read(np.eye(4, dtype=bool), resample=2)) == [["0", "1"], ["2", "3"]]
    baskets = write(tmp_path, "1\ta\n2\tb\n")
    for source, options in (
        (pairs, {"time": "x"}),
        (pairs, {"exclude": "a"}),
        (baskets, {"exclude": "a"}),
        (gpumine.read(pairs), {"resample": 2}),
    ):
        with pytest.raises(gpumine.OptionError):
            read(source, **options)


@pytest.mark.parametrize("read", [gpumine.read, whole_stream])
def test_a_sparse_matrix_that_is_also_a_dictionary(read):
    assert items(read(scipy.sparse.dok_array(np.eye(2, dtype=bool)))) == [["0"], ["1"]]


def test_info_on_a_frame_with_a_column_of_notes():
    assert dict(gpumine.info(pd.DataFrame({"notes": [True, False], "x": [True, True]})).facts)["items"] == "2"

"""Any input gives a result or one of our errors. Set FUZZ_EXAMPLES for a longer search."""

import contextlib
import csv
import io
import itertools
import os
import re
from datetime import datetime, timedelta

import pytest

import gpumine
from gpumine.readers.text.tokens import tokenize

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies

fuzz = hypothesis.settings(
    max_examples=int(os.getenv("FUZZ_EXAMPLES", "200")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)

CELLS = [
    *("", " ", "t", "x", "i", "a", "é", "NA", '"', '"a,b"', "|", "@ITEM=1=z", "\0", "\ufeff", "true", "٣"),
    *(
        "0",
        "1",
        "2",
        "-3",
        "1.5",
        "1,5",
        "1.250",
        "1e400",
        "1e-30",
        "0x1F",
        "inf",
        "9223372036854775807",
        "-9223372036854775808",
    ),
    *(
        "2024-01-02",
        "2024-01-03 04:05",
        "2024-01-03T04:05:06.789+02:00",
        "13/02/2024",
        "1/2/24",
        "Mar 5 2024",
        "9999-12-31",
        "0001-01-01",
        "10:30",
        "24:00",
    ),
]
LAYOUTS = [
    *(
        {},
        {"time": "row"},
        {"time": "first"},
        {"resample": 2},
        {"resample": "1h"},
        {"item": "i"},
        {"item": "i", "time": "t", "transaction": "x"},
    ),
    *(
        {"above": 1, "time": "t"},
        {"bins": 2, "time": "row"},
        {"below": "p50"},
        {"records": True, "time": "t,x"},
        {"intervals": True},
    ),
    *({"item": "i", "value": "x", "above": 0, "resample": "1d"}, {"lat": "t", "lon": "x", "grid": 3, "time": "row"}),
]


@st.composite
def files(draw):
    columns = [st.sampled_from(draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))) for _ in range(3)]
    lines = draw(
        st.lists(st.one_of(*[st.tuples(*columns)] * 5, st.lists(st.sampled_from(CELLS), max_size=4)), max_size=8)
    )
    separator, ending = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = ending.join(separator.join(line) for line in [("t", "x", "i")] * draw(st.booleans()) + lines)
    return text.encode() + draw(st.sampled_from([b"", b"", b"\n", b"\n", b"\xff"]))


@fuzz
@hypothesis.given(files() | st.binary(max_size=40), st.sampled_from(LAYOUTS))
def test_files(data, options):
    with contextlib.suppress(gpumine.GpumineError):
        db = gpumine.read(io.BytesIO(data), **options)
        assert len(db) and repr(gpumine.info(db))
        for mine in (
            lambda: gpumine.periodic(db, period="50%", min_ps=1),
            lambda: gpumine.transitional(db, min_support="1%", min_change="1%"),
            lambda: gpumine.transitional(db, min_support="1%", min_change="1%", method="tp-mine"),
            lambda: gpumine.cycles(db, min_support=2),
            lambda: gpumine.seasonal(db, every="1w", top=3),
            lambda: gpumine.seasonal(
                db, granule="1y" if "-" in str(db) else 2, max_period=1, min_density=1, min_seasons=1, distance="0:9"
            ),
        ):
            with contextlib.suppress(gpumine.GpumineError):
                assert repr(found := mine()) and found.summary
    with contextlib.suppress(gpumine.GpumineError):
        assert repr(gpumine.periods(io.BytesIO(data), top=3))
    with contextlib.suppress(gpumine.GpumineError):
        assert all(
            each.last_row for each in gpumine.stream(io.BytesIO(data), window=2, period="50%", min_ps=1, **options)
        )


@fuzz
@hypothesis.given(st.text("ab1é \t\n,;|", max_size=60), st.sampled_from("\t,; "))
def test_the_tokenizer_splits_as_python_does(text, separator):
    _, _, (offsets, codes, names, _) = tokenize(text.encode(), separator, 0)
    words = names.take(codes).to_pylist()
    lines = ([word for field in line.split(separator) if (word := field.strip(" \t"))] for line in text.split("\n"))
    assert [words[a:b] for a, b in itertools.pairwise(offsets)] == [line for line in lines if line]


@fuzz
@hypothesis.given(st.text('ab"\t\n, |', max_size=40), st.sampled_from("\t, "), st.sampled_from([-1, 0, 1, 2]))
def test_the_tokenizer_invents_nothing(text, separator, stamp_fields):
    lines, stamps, (offsets, _, names, _) = tokenize(text.encode(), separator, stamp_fields)
    assert len(lines) == len(stamps) == len(offsets) - 1 <= text.count("\n") + 1
    assert all(piece in text for name in names.to_pylist() + stamps.to_pylist() for piece in re.split('"', name))


@fuzz
@hypothesis.given(
    st.text("0129.e-+% :hdmoinswy", max_size=8) | st.floats() | st.integers() | st.timedeltas(),
    st.sampled_from([1, "2024-01-01"]),
)
def test_thresholds(value, first):
    db = gpumine.read(
        [(time, ["a"]) for time in ([1, 2, 3, 4] if first == 1 else [f"2024-01-0{day}" for day in range(1, 5)])]
    )
    unit = 1 if first == 1 else "1d"
    for mine in (
        lambda: gpumine.periodic(db, period=value, min_ps=1),
        lambda: gpumine.periodic(db, period=unit, min_ps=value, top=value, max_length=value),
        lambda: gpumine.cycles(db, period=value, min_support=value),
        lambda: gpumine.cycles(db, period=1, min_support=2, step=value),
        lambda: gpumine.transitional(db, min_support=value, min_change=value),
        lambda: gpumine.seasonal(
            db, granule=unit, max_period=value, min_density=value, min_seasons=1, distance=(0, value), epsilon=value
        ),
        lambda: next(gpumine.stream(db, window=value, period=unit, min_ps=1)),
    ):
        with contextlib.suppress(gpumine.GpumineError):
            assert repr(mine())


NAMES = st.text("abcé XY7", min_size=1, max_size=5).map(lambda name: f"{name.strip()}z")


@fuzz
@hypothesis.given(
    st.lists(st.tuples(NAMES, st.sampled_from([-2, 0, 0.5, 1.25, 3, 1250.5, None])), min_size=1, max_size=9),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "A title\n", "\ufeff", "# one\n# two\n\n"]),
    st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p"]),
    st.booleans(),
)
def test_sound_files_are_read_rightly(records, separator, ending, title, spelling, decimal_comma):
    """The other tests here would pass if every input were refused."""
    times = [datetime(2024, 1, 13) + timedelta(hours=7 * at) for at in range(len(records))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerow(["time", "name", "x"])
    for time, (name, value) in zip(times, records, strict=True):
        writer.writerow(
            [f"{time:{spelling}}", name, str("" if value is None else value).replace(".", ".,"[decimal_comma])]
        )
    data = (title + text.getvalue()).encode()
    events, readings = [[name] for name, _ in records], [["x"] * ((value or 0) > 1) for _, value in records]
    for options, expected in (({"item": "name"}, events), ({"above": 1, "columns": "x"}, readings)):
        streamed = next(gpumine.stream(io.BytesIO(data), window=99, period="1h", min_ps=1, **options)).database
        assert (
            list(gpumine.read(io.BytesIO(data), **options)) == list(streamed) == list(zip(times, expected, strict=True))
        )

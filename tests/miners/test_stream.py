import gzip
import itertools
import json
import os
import subprocess
import tracemalloc
from datetime import datetime, timedelta
from time import sleep

import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pytest
from support import EXAMPLES, GPUMINE, ROOT, command, dense, rows, scores, write

import gpumine
from gpumine.algorithms.rows import answers
from gpumine.miners.stream import bursts
from gpumine.readers.text import lines

START = datetime(2024, 1, 1)
ANY = {"period": 1, "min_ps": 1}


def spans(windows):
    return [(each.first_row, each.last_row) for each in windows]


def test_worked_example(backend):
    found = gpumine.stream(EXAMPLES / "stream.tsv", window=5, batch=2, period=2, min_ps=2, rare_below=3, **backend)
    expected = ["n o r s mn mo no mno", "n o s mn mo no nr or ms mno mnr mor nor mnor"]
    assert [scores(each) for each in found] == [dict.fromkeys(names.split(), 2) for names in expected]


@pytest.mark.parametrize("form", ["list", "iterator", "file"])
def test_each_window_is_periodic_on_its_rows(backend, form, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 50)
    for seed in range(8):
        random = np.random.default_rng(seed)
        db = dense(random, int(random.integers(1, 70)), items=5)
        sliding = {
            name: int(random.integers(1, most)) for name, most in (("window", 30), ("batch", 14), ("mine_every", 3))
        }
        options = {"period": 12, "min_ps": 2, "rare_below": 9, "closed": seed % 2 == 0}
        text = "".join("\t".join([str(time), *held]) + "\n" for time, held in db)
        feed = {"list": db, "iterator": iter(db), "file": write(tmp_path, text)}[form]
        found = list(
            gpumine.stream(feed, **sliding, **options, **backend, **{"time": "first"} if form == "file" else {})
        )
        assert spans(found) == oracle.windows(len(db), **sliding)
        for number, each in enumerate(found, 1):
            expected = oracle.periodic(db[each.first_row - 1 : each.last_row], **options)
            assert rows(each) == [
                (*row, number, each.first_row, each.last_row, db[each.first_row - 1][0], db[each.last_row - 1][0])
                for row in expected
            ]


@pytest.mark.parametrize("block", [40, 1 << 20])
@pytest.mark.parametrize(
    "options",
    [
        {"item": "what"},
        {"item": "what", "transaction": "id"},
        {"item": "what", "resample": "3h"},
        {"above": 4, "columns": "x"},
        {"records": True, "columns": "what"},
        {"item": "what", "value": "x", "above": 4, "resample": "2h"},
        {"item": "what", "transaction": "id", "time": "row"},
    ],
)
def test_tables_stream_as_they_read(tmp_path, monkeypatch, block, options):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block)
    random = np.random.default_rng(0)
    ids = np.cumsum(random.random(60) < 0.6)
    table = pd.DataFrame(
        {
            "t": START + pd.to_timedelta(ids // 2, "h"),
            "id": ids,
            "what": random.choice(["a", "b", "c\nd"], 60),
            "x": random.integers(0, 9, 60),
        }
    )
    whole = list(gpumine.read(table, **options))
    for source in (write(tmp_path, table.to_csv(index=False)), table):
        found = list(gpumine.stream(source, window=3, batch=2, period="100%", min_ps=1, **options))
        assert spans(found) == oracle.windows(len(whole), 3, 2)
        assert all(list(each.database) == whole[each.first_row - 1 : each.last_row] for each in found)


@pytest.mark.parametrize("form", [list, iter])
def test_durations(form):
    feed = [(START + timedelta(hours=hour), ["a"]) for hour in (0, 1, 2, 2, 3, 9, 10)]

    def cut(**sliding):
        return spans(gpumine.stream(form(feed), period="1h", min_ps=1, **sliding))

    # Windows of (end - 3h, end], for ends from 02:00 on. Those that end at 06:00 to 08:00 are empty.
    assert cut(window="3h", batch="1h") == [(1, 4), (2, 5), (3, 5), (5, 5), (6, 5), (6, 5), (6, 5), (6, 6), (6, 7)]
    assert cut(window="3h", batch=2) == [(1, 4), (6, 6), (6, 7)]
    assert cut(window=3, batch="4h") == [(3, 5), (3, 5), (5, 7)]


@pytest.mark.parametrize("longest", [60, 0.0003])
def test_windows_mined_side_by_side(monkeypatch, longest):
    monkeypatch.setattr(bursts, "_BRIEFEST", 0)
    monkeypatch.setattr(bursts, "_LONGEST", longest)  # so that some attempts are given up
    db = dense(np.random.default_rng(2), 400, items=6)
    options = {"period": 12, "min_ps": 3}
    found = list(gpumine.stream(db, window=40, batch=3, threads=4, device="cpu", **options))
    assert spans(found) == oracle.windows(len(db), 40, 3)
    for each in found:
        assert [row[:3] for row in rows(each)] == oracle.periodic(db[each.first_row - 1 : each.last_row], **options)
        assert each.head(2).to_pylist() == list(each)[:2]


def test_a_window_that_is_searched_again_when_it_is_read(monkeypatch):
    monkeypatch.setattr(bursts, "_BRIEFEST", 0)
    monkeypatch.setattr(answers, "HELD_BYTES", 1)
    db = dense(np.random.default_rng(2), 100, items=6)
    list(gpumine.stream(db, window=40, device="cpu", **ANY))  # compiling would make every window a long one
    found = list(gpumine.stream(db, window=40, threads=2, device="cpu", **ANY))
    sleep(2 * bursts._LONGEST)
    for each in found:
        assert [row[:3] for row in rows(each)] == oracle.periodic(db[each.first_row - 1 : each.last_row], **ANY)


def test_windows_stay_compressed():
    db = gpumine.read([(at, list(range(16))) for at in range(300)])
    before = pa.total_allocated_bytes()
    found = list(gpumine.stream(db, window=100, **ANY))
    assert {len(each) for each in found} == {2**16 - 1}
    assert pa.total_allocated_bytes() - before < 2**16


def test_names_that_come_and_go():
    random = np.random.default_rng(0)
    names = ["a", "ab", "abc", "B", "b", "é", "日本", "😀", "10", "9"]
    db = [(time, sorted(random.choice(names, random.integers(3), False).tolist())) for time in range(200)]
    for batch, mine_every in ((1, 1), (3, 2)):
        for each in gpumine.stream(iter(db), window=5, batch=batch, mine_every=mine_every, **ANY):
            assert list(each.database) == db[each.first_row - 1 : each.last_row]
            assert each.database.items == sorted(set(each.database.items))


def test_changes():
    feed = [(1, ["a"]), (2, ["a"]), (3, ["a", "b"]), (4, ["b"]), (5, ["b"])]
    found = gpumine.stream(feed, window=2, batch=1, changes=True, **ANY)
    assert [[(*row["items"], row["change"]) for row in each] for each in found] == [
        [("a", "appeared")],
        [],
        [("b", "appeared"), ("a", "vanished")],
        [],
    ]


def test_an_item_that_a_window_lacks():
    feed = [(1, ["a"]), (2, ["a"]), (3, ["b"]), (4, ["b"])]
    assert list(gpumine.stream(iter(feed), window=2, batch=2, containing=["b"], count=True, **ANY)) == [0, 1]


def test_an_iterator_is_never_read_ahead():
    taken = itertools.count(1)
    windows = gpumine.stream(((next(taken), ["a"]) for _ in itertools.count()), window=5, batch=2, **ANY)
    assert spans(itertools.islice(windows, 2)) == [(1, 5), (3, 7)]
    assert next(taken) == 8


def test_a_pipe_is_answered_at_once():
    arguments = "stream - --window 2 --batch 1 --period 1 --min-ps 1 --format jsonl --item i --time t -q".split()
    with subprocess.Popen(
        [*GPUMINE, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT
    ) as process:
        for sent, last_row in (("t,i\n1,a\n2,a\n3,a\n", 2), ("4,a\n", 3)):
            process.stdin.write(sent)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["last_row"] == last_row
        process.stdin.close()
        assert json.loads(process.stdout.readline())["last_row"] == 4
    assert process.returncode == 0


def test_memory_follows_the_window():
    def peak(rows):
        tracemalloc.start()
        before, arrow = pa.total_allocated_bytes(), 0  # which tracemalloc doesn't see
        for _ in gpumine.stream(
            ((t, ["a", f"new {t}"]) for t in range(rows)), window=500, batch=500, count=True, **ANY
        ):
            arrow = max(arrow, pa.total_allocated_bytes() - before)
        return arrow + (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    peak(1000)
    assert peak(40_000) - peak(4000) < 4 * 36_000  # less than a number for each further row


@pytest.mark.parametrize("sliding", [{"window": "2min"}, {"window": 1}, {"window": 3}])
def test_a_long_pause_is_skipped(sliding):
    feed = [(datetime(1970, 1, 1), ["a"]), *((START + timedelta(minutes=at), ["a"]) for at in range(4))]
    found = spans(gpumine.stream(iter(feed), batch="1min", period="1min", min_ps=1, **sliding))
    assert len(found) < 110 and [last for _, last in found][-3:] == [3, 4, 5]


@pytest.mark.parametrize("month", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("form", [list, iter])
def test_days_end_at_midnight_across_daylight_saving(month, form):
    feed = [(time, ["a"]) for time in pd.date_range(month, periods=120, freq="h", tz="Europe/Madrid")]
    found = list(gpumine.stream(form(feed), window="1d", batch="1d", period="1h", min_ps=1))
    assert {(each.database.times[0].hour, each.database.times[-1].hour) for each in found[1:-1]} == {(1, 0)}


def test_too_many_changes_to_count():
    with pytest.raises(gpumine.LimitError, match="compares whole answers") as raised:
        next(gpumine.stream([(at, range(40)) for at in (1, 2)], window=2, changes=True, count=True, **ANY))
    assert "--count" not in str(raised.value)


@pytest.mark.parametrize(
    ("fault", "message"), [("2\ta", "line 6: the time goes back from 4 to 2"), ("x\ta", "line 6: the timestamp 'x'")]
)
def test_a_fault_leaves_earlier_windows_whole(tmp_path, fault, message):
    path = write(tmp_path, f"1\ta\n2\ta\n\n3\ta\n4\ta\n{fault}\n9\ta\n")
    done = command(
        "stream", path, "--window", 2, "--batch", 2, "--period", 1, "--min-ps", 1, "-o", tmp_path / "out.csv"
    )
    assert done.returncode == 2 and message in done.stderr
    assert pd.read_csv(tmp_path / "out.csv")["last_row"].tolist() == [2, 4]


@pytest.mark.parametrize(
    "options", [{"bins": 3}, {"above": "p90"}, {"window": "5%"}, {"window": 0}, {"scheduler": "x"}]
)
def test_refusals(options):
    with pytest.raises(gpumine.OptionError):
        gpumine.stream("sample:air", **{"window": 5} | options, **ANY)


@pytest.mark.parametrize("block", [1, 1 << 20])
def test_the_first_window_settles_the_layout(tmp_path, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block)

    def stream(text, **options):
        return gpumine.stream(write(tmp_path, text), period="1d", min_ps=1, **options)

    days = "".join(f"{day}/01/2024,a\n" for day in range(11, 16))
    assert spans(stream(f"Sales export\n\nday,i\n{days}", item="i", window="4d", batch="1d")) == [(1, 4), (2, 5)]
    faulty = stream(f"day,i\n{days}x,a\n", records=True, window=4, batch=1)
    assert spans(itertools.islice(faulty, 2)) == [(1, 4), (2, 5)]
    with pytest.raises(gpumine.InputError, match="line 7"):
        next(faulty)
    with pytest.raises(gpumine.InputError, match="line 2: 'ERR'"):
        next(stream("d,a,b\n2024-01-10,ERR,5\n" + "2024-01-11,5,5\n" * 3, above=2, window=4))


def test_a_feed_may_reuse_its_list():
    def feed(held):
        for time, item in enumerate("aabb"):
            held[:] = item
            yield time, held

    assert [scores(each) for each in gpumine.stream(feed([]), window=4, **ANY)] == [{"a": 1, "b": 1}]


def test_a_gzipped_pipe_is_answered_at_once():
    reader, writer = os.pipe()
    with open(reader, "rb") as source, open(writer, "wb") as sink, gzip.open(sink, "wb") as packed:
        packed.write(b"1 a\n2 a\n")
        packed.flush()
        assert scores(next(gpumine.stream(source, window=2, **ANY))) == {"a": 1}


def test_a_late_decimal_comma_is_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1)
    path = write(tmp_path, "t\tx\n1\t1\n2\t1\n3\t7,5\n4\t1.200\n")
    assert [scores(each) for each in gpumine.stream(path, time="t", above=5, window=2, batch=2, **ANY)] == [
        {},
        {"x": 1},
    ]

import csv
import gzip
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from support import EXAMPLES, ROOT, dense, rows

import gpumine
from gpumine.algorithms.itemsets import groups as expansion
from gpumine.algorithms.rows import answers
from gpumine.native import memory

AWKWARD = ["007", "NA", "=1+1", 'say "hi"', "a,b", "back\\slash", "two\nlines", "北京", "<b>&", "\x1b[2J", "[red]"]


def awkward():
    return gpumine.periodic([(time, AWKWARD) for time in (1, 2)], period=1, min_ps=1, max_length=2)


def example():
    return gpumine.periodic(EXAMPLES / "periodic.tsv", period=2, min_ps=2)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".jsonl", ".parquet"])
def test_names_survive_every_format(tmp_path, suffix):
    found, path = awkward(), tmp_path / f"found{suffix}"
    found.save(path)
    if suffix == ".parquet":
        saved = pyarrow.parquet.read_table(path).to_pylist()
    elif suffix == ".jsonl":
        saved = [json.loads(line) for line in path.read_bytes().splitlines()]
    else:
        with (gzip.open if suffix.endswith("gz") else open)(path, "rt", encoding="utf-8", newline="") as file:
            saved = [{key: json.loads(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
    assert saved == list(found)
    assert {row["items"][0] for row in saved} == set(AWKWARD)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_every_miner_writes_what_it_holds(tmp_path, suffix):
    weather, path = gpumine.read("sample:weather", bins=3), tmp_path / f"found{suffix}"
    for found in (
        gpumine.cycles(weather, period=364, min_support=8, step="1d"),
        gpumine.periods(weather, top=5),
        gpumine.seasonal(weather, granule="1w", max_period=2, min_density=6, min_seasons=5, distance="30:50"),
        gpumine.transitional("sample:baskets", min_support="1%", min_change="50%"),
    ):
        found.save(path)
        expected = json.loads(json.dumps(list(found), default=str))
        with open(path, newline="") as file:
            if suffix == ".jsonl":
                saved = [json.loads(line) for line in file]
            else:
                saved = [
                    {k: v if isinstance(expected[0][k], str) else json.loads(v) for k, v in row.items()}
                    for row in csv.DictReader(file)
                ]
        assert saved == expected != []
        assert len(found.to_pandas()) == len(found)


def test_pami_format(tmp_path):
    example().save(tmp_path / "found.txt", format="pami")
    assert (tmp_path / "found.txt").read_text().startswith("k:9\nl:8\np:7\nk\tl:7\n")
    with pytest.raises(gpumine.OptionError, match="line break"):
        awkward().save(tmp_path / "found.pami")
    assert [path.name for path in tmp_path.iterdir()] == ["found.txt"]


def test_arrow_and_pandas():
    table = example().to_arrow()
    assert table.schema.field("items").type.value_type == pa.dictionary(pa.int32(), pa.string())
    assert example().to_pandas().iloc[3].tolist() == [["k", "l"], 8, 7]
    assert pa.table(example()) == table


def test_an_empty_answer_keeps_its_columns(tmp_path):
    found = gpumine.periodic(EXAMPLES / "periodic.tsv", period=2, min_ps=99)
    for name, load in (("a.csv", pd.read_csv), ("a.parquet", pd.read_parquet)):
        found.save(tmp_path / name)
        assert list(load(tmp_path / name)) == list(found.to_pandas()) == ["items", "support", "period_support"]
    assert (repr(found), len(found.to_arrow())) == ("no patterns", 0)


def test_text_stays_text_on_screen():
    assert "&lt;b&gt;&amp;" in awkward()._repr_html_() and "<b>" not in awkward()._repr_html_()
    assert "\x1b" not in repr(awkward())
    assert repr(awkward()).endswith("and 56 more")


def test_large_answers_stream_in_pieces(backend, monkeypatch, tmp_path):
    db = [(time, [*held, *"uvwxyz"]) for time, held in dense(np.random.default_rng(2), 200, 8)]
    options = {"period": 20, "min_ps": 2, "min_length": 2, "max_length": 9, **backend}
    expected = rows(gpumine.periodic(db, **options))
    monkeypatch.setattr(answers, "SORTED_ROWS", 10)
    monkeypatch.setattr(answers, "HELD_BYTES", 100)
    monkeypatch.setattr(expansion, "PIECE_ITEMS", 200)
    found = gpumine.periodic(db, **options)
    found.save(tmp_path / "found.parquet")
    assert len(found) == len(expected) > 1000
    assert (
        sorted(rows(found))
        == sorted(rows(pyarrow.parquet.read_table(tmp_path / "found.parquet").to_pylist()))
        == sorted(expected)
    )
    assert rows(found.head(7).to_pylist()) == expected[:7]


def test_limits_are_errors(monkeypatch):
    assert len(gpumine.periodic(EXAMPLES / "periodic.tsv", period=2, min_ps=2, max_patterns=19)) == 19
    for options in ({}, {"top": 19}):
        with pytest.raises(gpumine.LimitError, match="more than 18 patterns"):
            gpumine.periodic(EXAMPLES / "periodic.tsv", period=2, min_ps=2, max_patterns=18, **options)
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**9)
    with pytest.raises(gpumine.LimitError, match="sorting 524,287 rows"):
        long = [(t, [i for i in range(1019) if i != t // 2]) for t in range(38)]
        gpumine.periodic(long, period="100%", min_ps=1, closed=True).save("/dev/null")
    with pytest.raises(gpumine.LimitError, match=r"GB of memory.*--count"):
        gpumine.periodic([(t, list(range(26))) for t in (1, 2)], period=1, min_ps=1).to_arrow()


def test_saving_keeps_links_and_modes(tmp_path):
    target, link = tmp_path / "target.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    example().save(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert len(pd.read_csv(target)) == 19


def test_the_library_is_silent_and_leaves_no_threads(capfd):
    before = set(threading.enumerate())
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((2000, 22)) < 0.8)
    assert len(gpumine.periodic(db, period=2, min_ps=150, threads=4).to_arrow()) > 100_000
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
    assert set(threading.enumerate()) <= before
    assert capfd.readouterr() == ("", "")


def test_calls_from_threads():
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((2000, 18)) < 0.8)
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: gpumine.periodic(db, period=2, min_ps=150, threads=2).to_arrow(), range(8)))
    assert all(table == tables[0] for table in tables) and len(tables[0]) > 10_000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_from_forked_processes():
    script = """if True:
        import multiprocessing, gpumine
        def mine(_):
            db = gpumine.read("sample:air", bins=9)
            return len(gpumine.periodic(db, period="1d", min_ps=1, threads=2, device="cpu").to_arrow())
        first = mine(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(mine, range(4)) == [first] * 4
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT, timeout=120)


def test_results_can_be_pickled():
    windows = gpumine.stream(EXAMPLES / "stream.tsv", window=5, period=2, min_ps=2, changes=True)
    for found in (
        example(),
        gpumine.cycles("abab", period="2:2", min_support=2),
        gpumine.periods("abc" * 9),
        next(windows),
    ):
        copy = pickle.loads(pickle.dumps(found))
        assert (rows(copy), copy.summary, repr(copy)) == (rows(found), found.summary, repr(found))


@pytest.mark.parametrize("spelt", [str, Path])
def test_a_tilde_hides_no_file_from_the_guards(tmp_path, monkeypatch, spelt):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "x.csv").write_text("1,a\n2,a\n")
    with pytest.raises(gpumine.OptionError, match="also an input"):
        gpumine.periodic(spelt("~/x.csv"), period=1, min_ps=1, output=spelt("~/x.csv"))
    with pytest.raises(gpumine.OptionError, match="isn't a sweep"):
        gpumine.sweep("periodic", "sample:baskets", vary={"min_ps": 9}, fixed={"period": "1d"}, output=spelt("~/x.csv"))
    assert (tmp_path / "x.csv").read_text() == "1,a\n2,a\n"


def test_changes_are_never_saved_without_their_column(tmp_path):
    changes = next(gpumine.stream(EXAMPLES / "stream.tsv", window=5, period=2, min_ps=2, changes=True))
    with pytest.raises(gpumine.OptionError, match="pami"):
        changes.save(tmp_path / "changes.pami")


def test_a_distinct_pattern_says_when_it_is_usual():
    hours = np.arange("2024-01-01", "2024-02-01", dtype="datetime64[h]")
    morning, weekend = np.isin(np.arange(len(hours)) % 24, [7, 8]), np.arange(len(hours)) // 24 % 7 >= 5
    chance = np.random.default_rng(0).random(len(hours)) < 0.05
    db = gpumine.Database.from_matrix(np.repeat([weekend, morning, chance], 2, axis=0).T, hours)
    shown, _ = gpumine.frequent(db, min_support=25, distinct=True).shown()
    assert [row["usually"] for row in shown] == ["Sat–Sun", "07:00–09:00", "at any time"]


def test_many_long_cycles_are_shown_as_a_routine():
    days = np.arange("2024-01-01", "2024-10-07", dtype="datetime64[D]")
    sold = (np.random.default_rng(0).random((len(days), 3)) < 0.93) & (np.arange(len(days))[:, None] % 7 < [7, 5, 1])
    found = gpumine.cycles(gpumine.Database.from_matrix(sold, days), period="1w", min_support="50%")
    shown, rest = found.shown()
    assert [(row["item"], row["when"]) for row in shown] == [("0", "Mon–Sun"), ("1", "Mon–Fri"), ("2", "Mon")]
    assert f"cells of {len(found)} cycles" in rest

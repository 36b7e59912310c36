import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, ROOT, write

import gpumine
from gpumine.experiments import generate, sweep
from gpumine.experiments.resuming import saved_runs
from gpumine.results.writers.output import Output

PERIODIC = EXAMPLES / "periodic.tsv"


@pytest.mark.parametrize(
    ("kind", "name", "items"), [("baskets", "b.tsv.gz", 1000), ("sensors", "s.csv", 4), ("seasonal", "s.parquet", 3)]
)
def test_planted_patterns_are_found(tmp_path, monkeypatch, kind, name, items):
    monkeypatch.setattr(generate, "_BLOCK_CELLS", 1000)
    truth = gpumine.generate(
        kind, output=tmp_path / name, rows=2030, items=items, plant=["periodic", "cycle", "season", "transition"]
    )
    assert json.loads((tmp_path / f"{name}.truth.json").read_text()) == truth
    db = gpumine.read(tmp_path / name, **truth["read"])
    assert len(db) == 2030
    for planted in truth["planted"]:
        found = getattr(gpumine, planted["miner"])(db, **planted["options"])
        assert any(planted["row"].items() <= row.items() for row in found), planted


def test_seeds_and_shapes(tmp_path):
    def made(kind, **options):
        gpumine.generate(kind, output=tmp_path / "data.csv", **options)
        return (tmp_path / "data.csv").read_bytes()

    assert made("baskets", rows=20_000, seed=2) != made("baskets", rows=20_000) == made("baskets", rows=20_000, seed=0)
    baskets = gpumine.read(tmp_path / "data.csv")
    assert 9.5 < len(baskets.codes) / len(baskets) < 10.7 and 800 < len(baskets.items) <= 1000
    assert len(gpumine.periodic(baskets, period="100%", min_ps="0.25%", min_length=4)) > 50
    made("sensors", rows=2000, items=100, density="30%")
    readings = pd.read_csv(tmp_path / "data.csv", index_col="time")
    assert readings.shape == (2000, 100) and 0.27 < (readings > 75).mean(axis=None) < 0.33
    assert np.quantile(readings.corr(), 0.95) > 0.6


@pytest.mark.parametrize(
    "options",
    [{"kind": "trees"}, {"plant": "weeds"}, {"density": "5%"}, {"rows": 10**12}, {"rows": 9, "plant": "cycle"}],
)
def test_generate_refuses(tmp_path, options):
    with pytest.raises(gpumine.GpumineError):
        gpumine.generate(**{"kind": "baskets", "output": tmp_path / "data.tsv"} | options)
    assert not list(tmp_path.iterdir())


def test_a_sweep_measures_each_run():
    runs = gpumine.sweep(
        gpumine.periodic, PERIODIC, vary={"fraction": [0.5, "100%"]}, fixed={"period": 2, "min_ps": 2}
    ).to_pandas()
    assert runs["rows"].tolist() == [7, 14] and runs["patterns"][1] == 19 and set(runs["status"]) == {"ok"}
    assert (runs[["read_seconds", "mine_seconds", "compile_seconds", "peak_host_bytes"]] > 0).all(axis=None)
    assert "numba" in runs["versions"][0] and runs["ran_on"][0].startswith("cpu")


def test_limits_and_timeouts_are_recorded():
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((500, 90)) < 0.9)
    vary = {"count": [False, True], "min_ps": [2, 499]}
    runs = gpumine.sweep(
        "periodic", db, vary=vary, fixed={"period": 1, "max_patterns": 99, "device": "cpu"}, timeout="0.5s"
    )
    assert [run["status"] for run in runs] == ["limit", "ok", "timeout", "ok"]


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl", "runs.parquet"])
def test_an_interrupted_sweep_resumes(tmp_path, monkeypatch, name):
    ran = []

    def run(trial):
        ran.append(trial.options["min_ps"])
        if len(ran) == 3:
            raise KeyboardInterrupt
        return {"status": "ok", "patterns": len(ran), "mine_seconds": 0.5}

    monkeypatch.setattr(sweep, "launch", run)
    data = write(tmp_path, "1\ta\n", "=data.tsv")
    options = {"vary": {"min_ps": [1, "5%", 3]}, "fixed": {"period": 2}, "output": tmp_path / name}
    with pytest.raises(KeyboardInterrupt):
        gpumine.sweep("periodic", data, **options)
    runs = gpumine.sweep("periodic", data, **options)
    assert ran == [1, "5%", 3, 3]
    assert [(run["data"], run["min_ps"], run["patterns"]) for run in runs] == [
        ("=data.tsv", "1", 1),
        ("=data.tsv", "5%", 2),
        ("=data.tsv", "3", 4),
    ]
    assert b",=data" not in (tmp_path / name).read_bytes()
    data.write_text("2\tb\n")
    gpumine.sweep("periodic", data, **options)
    assert len(saved_runs(Output.of(tmp_path / name, None, False))) == len(ran) - 1 == 6


def test_a_sweep_saved_by_the_first_release_resumes(tmp_path, monkeypatch):
    saved = shutil.copy(ROOT / "tests" / "stored" / "sweep-0.1.csv", tmp_path)
    monkeypatch.setattr(sweep, "launch", None)
    runs = gpumine.sweep("periodic", PERIODIC, vary={"min_ps": [2, 4]}, fixed={"period": 2}, output=saved)
    assert [run["patterns"] for run in runs] == [19, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"minps": [1]}}, "did you mean 'min_ps'"),
        ({"fixed": {}}, "needs period"),
        ({"vary": {"fraction": [2]}}, "share of the data"),
        ({"vary": {"min_ps": [0]}}, "every run failed.*at least 1"),
        ({"output": "other.csv"}, "isn't a sweep"),
    ],
)
def test_sweep_refuses(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "a,b\n1,2\n", "other.csv")
    with pytest.raises(gpumine.OptionError, match=message):
        gpumine.sweep("periodic", PERIODIC, **{"vary": {"min_ps": [2]}, "fixed": {"period": 2}} | options)


def test_a_sweep_compares_data_sets_and_reading_options(tmp_path):
    for name, values in (("a.csv", "1,5,9"), ("b.csv", "9,9,9")):
        (tmp_path / name).write_text("time,v\n" + "".join(f"{t},{v}\n" for t, v in enumerate(values.split(","))))
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    found = gpumine.sweep("frequent", files, vary={"above": [4, 8]}, fixed={"min_support": 2, "device": "cpu"})
    assert [(run["data"], run["above"], run["rows"], run["patterns"]) for run in found] == [
        ("a.csv", 4, 3, 1),
        ("a.csv", 8, 3, 0),
        ("b.csv", 4, 3, 1),
        ("b.csv", 8, 3, 1),
    ]

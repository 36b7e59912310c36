"""Searches that can't finish, and advice that has to work."""

import re

import numpy as np
import pytest

import gpumine
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.algorithms.itemsets.search import Search
from gpumine.runtime import forecast
from gpumine.runtime.machine import Machine, time_limit

CROWDED = gpumine.Database.from_matrix(np.random.default_rng(0).random((600, 150)) < 0.85)


def suggested(text):
    found = re.findall(r"--([\w-]+) (\S+) \(([\d,]+) rows?\)", text)
    return [({name.replace("-", "_"): value}, int(rows.replace(",", ""))) for name, value, rows in found]


@pytest.mark.parametrize(
    ("miner", "options"),
    [(gpumine.periodic, {"period": 1, "min_ps": 20}), (gpumine.cycles, {"period": 2, "min_support": 30})],
)
def test_an_endless_search_says_so_and_what_would_finish(monkeypatch, capsys, miner, options):
    miner(CROWDED, **options, max_length=2, device="cpu").to_arrow()  # compiled
    monkeypatch.setattr(forecast, "PATIENCE", 0.2)
    with pytest.raises(TimeoutError), time_limit(1):
        miner(CROWDED, **options, count=True, quiet=False, device="cpu")
    warning = next(line for line in capsys.readouterr().err.splitlines() if line.startswith("slow"))
    assert "may take" in warning and suggested(warning)
    for changed, rows in suggested(warning):
        assert len(miner(CROWDED, **options | changed, device="cpu")) == rows


def test_advice_on_an_empty_answer_can_be_followed():
    ((changed, rows), *_) = suggested(gpumine.periodic(CROWDED, period=1, min_ps=599, device="cpu").summary)
    assert 0 < len(gpumine.periodic(CROWDED, period=1, **changed)) == rows <= 1000


@pytest.mark.parametrize("min_ps", [310, 295])
def test_probes_estimate_the_effort_within_a_factor_of_three(min_ps):
    search = Search(Problem(CROWDED.transactions), query := Query(min_ps, listing=0))
    assert sum(found.rows for found in search.find(Machine("cpu"), lambda: False)) > 100_000
    assert 1 / 3 < search.on_cpu.effort / search.on_cpu.estimated_effort(query, 0.3) < 3

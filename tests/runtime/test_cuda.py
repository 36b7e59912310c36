"""What the back-end fixture doesn't cover: compiling for real GPUs, and choosing and trusting one."""

from unittest.mock import Mock

import numpy as np
import pytest
from conftest import use_emulator
from emulator import Emulator
from support import dense, rows, sparse

import gpumine
from gpumine.errors import NoDevice
from gpumine.runtime import device, machine, probe

DB = dense(np.random.default_rng(4), 900, 12)
OPTIONS = {"period": 30, "min_ps": 20}


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("module", sorted(f"{path.parent.name}/{path.stem}" for path in device.KERNELS.rglob("*.cu")))
def test_kernels_compile_with_nvrtc(module, architecture):
    nvrtc = pytest.importorskip("cupy.cuda.nvrtc")
    program = nvrtc.createProgram(device.source(module), f"{module}.cu", [], [])
    try:
        nvrtc.compileProgram(program, ["--std=c++17", f"-arch={architecture}"])
    finally:
        assert not nvrtc.getProgramLog(program).strip()
    assert len(nvrtc.getCUBIN(program)) > 1000


def test_running_out_of_memory_means_smaller_batches(monkeypatch):
    roomy = use_emulator(monkeypatch)
    expected = rows(gpumine.periodic(DB, **OPTIONS, device="cuda"))
    cramped = use_emulator(monkeypatch, largest=1500)
    assert (
        rows(gpumine.periodic(DB, **OPTIONS, device="cuda"))
        == expected
        == rows(gpumine.periodic(DB, **OPTIONS, device="cpu"))
    )
    assert cramped.launches > 2 * roomy.launches
    assert roomy.launches < 100 < len(expected)  # whole levels at once


def test_a_matrix_that_does_not_fit(monkeypatch):
    use_emulator(monkeypatch, memory=1000)
    with pytest.raises(gpumine.DeviceError, match=r"bit matrix.*--device cpu"):
        gpumine.periodic(DB, **OPTIONS, device="cuda")


def test_auto_takes_the_gpu_only_for_long_dense_jobs(monkeypatch):
    use_emulator(monkeypatch)
    short = gpumine.periodic(DB, **OPTIONS)
    assert "done before a GPU could start" in short.summary
    monkeypatch.setattr(machine, "HEAD_START", -1)
    long = gpumine.periodic(DB, **OPTIONS)
    assert "cuda (emulator)" in long.summary and rows(long) == rows(short)
    assert (
        "sparse data suits the CPU"
        in gpumine.periodic(sparse(np.random.default_rng(0), 2000), period=999, min_ps=1).summary
    )
    monkeypatch.setattr(probe, "find_device", Mock(side_effect=NoDevice("no driver")))
    fallen_back = gpumine.periodic(DB, **OPTIONS)
    assert "(no driver)" in fallen_back.summary and rows(fallen_back) == rows(short)


def test_auto_stays_on_the_cpu_if_the_data_does_not_fit(monkeypatch):
    use_emulator(monkeypatch, memory=1000)
    monkeypatch.setattr(machine, "HEAD_START", -1)
    assert rows(gpumine.periodic(DB, **OPTIONS)) == rows(gpumine.periodic(DB, **OPTIONS, device="cpu"))


CHANGE = {"min_support": "2%", "min_change": "30%"}
JOBS = {
    "periodic": (gpumine.periodic, DB, OPTIONS),
    "closed": (gpumine.periodic, DB, OPTIONS | {"closed": True}),
    "maximal": (gpumine.periodic, DB, OPTIONS | {"maximal": True}),
    "full": (gpumine.periodic, DB, OPTIONS | {"full": True}),
    "tiles": (gpumine.periodic, np.ones((20_000, 3), bool) ^ np.eye(20_000, 3, dtype=bool), {"period": 1, "min_ps": 1}),
    "distinct neighbours": (
        gpumine.periodic,
        DB,
        OPTIONS | {"distinct": True, "neighbours": {"a": ["b", "c"], "b": ["c"]}},
    ),
    "lability": (gpumine.frequent, DB, {"min_support": 20, "period": 30, "max_lability": 900, "maximal": True}),
    "ratio": (gpumine.frequent, DB, {"min_support": 20, "period": 30, "min_ratio": "50%"}),
    "spells": (gpumine.recurring, DB, {"period": 30, "min_occurrences": 5, "min_spells": 2, "top": 9}),
    "tp-mine": (gpumine.transitional, DB, CHANGE | {"method": "tp-mine"}),
    "likelihood": (gpumine.transitional, DB, CHANGE),
    "cells": (gpumine.cycles, "abcab" * 20, {"period": "2:9", "min_support": 9}),
    "distances": (gpumine.periods, "abcab" * 20, {}),
    "seasons": (gpumine.seasonal, "sample:baskets", {"every": "1w", "max_length": 2}),
}


@pytest.mark.parametrize(("miner", "data", "options"), JOBS.values(), ids=JOBS)
def test_a_sound_device_passes_its_checks(monkeypatch, miner, data, options):
    emulator = use_emulator(monkeypatch, trusted=False)
    assert rows(miner(data, **options, device="cuda")) == rows(miner(data, **options, device="cpu"))
    assert emulator.checked


@pytest.mark.parametrize(
    ("job", "kernel", "output"),
    [
        ("periodic", "compact", "codes"),
        ("periodic", "count_gaps", "period_supports"),
        ("periodic", "count_on_tensors", "supports"),
        ("periodic", "gather_bits", "packed_bits"),
        ("periodic", "carry_reach", "packed_reach"),
        ("periodic", "join_tails", "totals"),
        ("lability", "score_candidates", "period_supports"),
        ("ratio", "score_candidates", "period_supports"),
        ("spells", "score_candidates", "period_supports"),
        ("maximal", "compact", "codes"),
        ("tiles", "count_support", "supports"),
        ("tp-mine", "scan_milestones", "milestones"),
        ("likelihood", "scan_milestones", "milestones"),
        ("cells", "count_cells", "cells"),
        ("distances", "count_distances", "pairs"),
        ("seasons", "verify", "bitmaps"),
        ("seasons", "list_seasons", "seasons"),
    ],
)
def test_a_device_that_disagrees_is_refused(monkeypatch, job, kernel, output):
    class Faulty(Emulator):
        def launch(self, module, name, threads, arguments):
            super().launch(module, name, threads, arguments)
            if name == kernel and arguments[output] is not None:
                arguments[output][...] = 0

    use_emulator(monkeypatch, Faulty, trusted=False)
    miner, data, options = JOBS[job]
    with pytest.raises(gpumine.DeviceError, match="disagree"):
        miner(data, **options, device="cuda")


def test_a_crash_is_reported(monkeypatch):
    class Crashing(Emulator):
        def _run(self, *_):
            raise RuntimeError("CUDA_ERROR_ILLEGAL_ADDRESS")

    use_emulator(monkeypatch, Crashing)
    monkeypatch.setattr(machine, "HEAD_START", -1)
    assert "the GPU failed (RuntimeError: CUDA_ERROR_ILLEGAL_ADDRESS)" in gpumine.periodic(DB, period=30, top=9).summary
    with pytest.raises(gpumine.DeviceError, match="ILLEGAL_ADDRESS") as raised:
        gpumine.periodic(DB, **OPTIONS, device="cuda")
    assert not isinstance(raised.value, NoDevice)


def test_a_launch_needs_its_arguments():
    array = np.zeros(1, np.int64)
    given = {"times": array, "ends": array, "weights": array, "events": 0, "nearest": 0, "beyond": 1}
    with pytest.raises(TypeError, match="needs the argument pairs"):
        Emulator().launch("periods/distances", "count_distances", 32, given)
    with pytest.raises(TypeError, match="no argument pears"):
        Emulator().launch("periods/distances", "count_distances", 32, given | {"pairs": array, "pears": array})
    assert {"entries", "bits", "supports"} <= device._fields_read("itemsets/search", "count_support")

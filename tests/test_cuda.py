"""What the back-end fixture doesn't cover: compiling for real GPUs, and choosing and trusting one."""

import numpy as np
import pytest
from conftest import use_emulator
from emulator import Emulator
from support import dense, rows, sparse

import gpumine
from gpumine.engine import machine
from gpumine.engine.cuda import device, probe

DB = dense(np.random.default_rng(4), 900, 12)
OPTIONS = {"period": 30, "min_ps": 20}


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("module", sorted(path.stem for path in device.KERNELS.glob("*.cu")))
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
    monkeypatch.setattr(probe, "find_device", lambda: "no driver")
    fallen_back = gpumine.periodic(DB, **OPTIONS)
    assert "(no driver)" in fallen_back.summary and rows(fallen_back) == rows(short)


def test_auto_stays_on_the_cpu_if_the_data_does_not_fit(monkeypatch):
    use_emulator(monkeypatch, memory=1000)
    monkeypatch.setattr(machine, "HEAD_START", -1)
    assert rows(gpumine.periodic(DB, **OPTIONS)) == rows(gpumine.periodic(DB, **OPTIONS, device="cpu"))


def test_a_device_that_disagrees_is_refused():
    class Faulty(Emulator):
        def launch(self, module, kernel, threads, arguments):
            super().launch(module, kernel, threads, arguments)
            if kernel == "count_gaps":
                arguments["scores"] -= 1

    probe.check(Emulator())
    with pytest.raises(gpumine.DeviceError, match="disagree"):
        probe.check(Faulty())

import pytest
from emulator import Emulator

from gpumine.algorithms.cycles import cells
from gpumine.algorithms.itemsets import bands
from gpumine.algorithms.itemsets.cpu import job, workspace
from gpumine.algorithms.itemsets.cuda import levels
from gpumine.algorithms.rows import answers
from gpumine.algorithms.seasons import search
from gpumine.errors import NoDevice
from gpumine.runtime import probe, scheduler


def use_emulator(monkeypatch, kind=Emulator, **limits):
    emulator = kind(**limits)
    monkeypatch.setattr(probe, "find_device", lambda: emulator)
    monkeypatch.setattr(probe, "has_cupy", lambda: True)
    return emulator


@pytest.fixture(params=["cpu", "cramped", "emulator", "hardware"])
def backend(request, monkeypatch):
    """Keywords that choose a back end. `cramped` is the CPU with every budget and buffer tiny."""
    if request.param == "cpu":
        return {"device": "cpu", "threads": 1}
    if request.param == "cramped":
        monkeypatch.setattr(job, "EFFORT_PER_SECOND", 100_000)
        monkeypatch.setattr(scheduler.Threads, "slices", (0.0005, 0.001))
        monkeypatch.setattr(scheduler, "LONE_SLICE", 0.0005)
        monkeypatch.setattr(workspace, "_START", 8)
        monkeypatch.setattr(workspace, "_OUTPUT_CODES", 16)
        monkeypatch.setattr(answers, "_BAND_ROWS", 12)
        monkeypatch.setattr(bands, "_BINS", 16)
        monkeypatch.setattr(cells, "_ROOM", 2)
        monkeypatch.setattr(search, "CPU_BATCH", 16)
        return {"device": "cpu", "threads": 3}
    if request.param == "emulator":
        use_emulator(monkeypatch, memory=1 << 20)
        monkeypatch.setattr(levels, "USUAL", levels.Tactics(tensor_width=4, packing_width=3, packing_share=1.0))
        monkeypatch.setattr(cells, "_ROOM", 8)
    else:
        try:
            probe.find_device()  # a GPU that is present but fails is no reason to skip
        except NoDevice as error:
            pytest.skip(str(error))
    return {"device": "cuda"}

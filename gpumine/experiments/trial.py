"""One run of a sweep, in a process of its own so that its memory can be measured and its time limited."""

import contextlib
import json
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow
from numba.core import event

import gpumine
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.experiments.host import peak_bytes, processor, versions
from gpumine.runtime import probe


class Trial(NamedTuple):
    miner: str
    data: Any
    reading: dict[str, Any]
    options: dict[str, Any]
    fraction: Fraction
    timeout: float


def launch(trial: Trial) -> dict[str, Any]:
    """Run `main` in a new process, and give its measures."""
    home = [str(Path(gpumine.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, "-P", "-c", "from gpumine.experiments.trial import main; main()"],
        input=pickle.dumps(trial),
        capture_output=True,
        env=os.environ | ({} if "site-packages" in home[0] else {"PYTHONPATH": os.pathsep.join(home)}),
        check=False,
    )
    if done.returncode == 0:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    if done.returncode == -9:
        return {"status": "limit", "message": "killed, probably for want of memory"}
    last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return {"status": "error", "message": last or f"ended with status {done.returncode}"}


class _Stopwatch(event.Listener):
    """A clock that stands still while Numba compiles a kernel or loads one."""

    def __init__(self) -> None:
        self._depth, self._since, self.stopped_for = 0, 0.0, 0.0

    def on_start(self, _: object) -> None:
        self._since = self._since if self._depth else time.perf_counter()
        self._depth += 1

    def on_end(self, _: object) -> None:
        self.stopped_for += time.perf_counter() - self._since if self._depth == 1 else 0
        self._depth -= 1

    def now(self) -> float:
        return (self._since if self._depth else time.perf_counter()) - self.stopped_for


def leading(data: Any, fraction: Fraction) -> Any:
    """Give the earliest part of some data."""
    rows = math.ceil(len(data) * fraction)
    if isinstance(data, Groups):
        if fraction < 1:
            raise gpumine.OptionError("fraction can't be used with --by; vary --before instead")
        return data
    if isinstance(data, Database):
        return data.part(0, rows)
    kept = np.argsort(data.starts.ticks, kind="stable")[:rows]
    granules = None if data.granules is None else data.granules[kept]
    return replace(data, starts=data.starts[kept], ends=data.ends[kept], events=data.events[kept], granules=granules)


def main() -> None:
    """Take a pickled `Trial` on stdin, and print its measures as JSON."""
    trial: Trial = pickle.load(sys.stdin.buffer)
    miner, measures, watch, reporting = getattr(gpumine, trial.miner), dict[str, Any](), _Stopwatch(), threading.Lock()
    event.register("numba:compiler_lock", watch)
    gpu = None
    with contextlib.suppress(gpumine.DeviceError):  # which the miner reports
        gpu = probe.find_device() if trial.options.get("device") != "cpu" else None
    pyarrow.array([0])  # which imports pandas

    def report(status: str, message: str = "") -> NoReturn:
        with reporting:
            measures.update(status=status, message=message, compile_seconds=watch.stopped_for, versions=versions())
            measures.update(peak_host_bytes=peak_bytes(), peak_device_bytes=0, hardware=processor())
            if gpu:
                measures.update(peak_device_bytes=gpu.held_bytes(), hardware=f"{processor()}; {gpu.name}")
            print(json.dumps(measures), flush=True)
            os._exit(0)

    def enforce(deadline: float, parent: int) -> None:
        while watch.now() < deadline and os.getppid() == parent:
            time.sleep(0.05)
        report("timeout", f"stopped after {trial.timeout:g} s")

    started = watch.now()
    threading.Thread(target=enforce, args=(started + trial.timeout, os.getppid()), daemon=True).start()
    try:
        data = leading(gpumine.read(trial.data, **trial.reading), trial.fraction)
        measures.update(rows=len(data.whole if isinstance(data, Groups) else data), read_seconds=watch.now() - started)
        started = watch.now()
        found = miner(data, **trial.options)
        patterns = 0
        for result in found if trial.miner == "stream" else [found]:
            patterns += result if isinstance(result, int) else len(result)
        measures.update(mine_seconds=watch.now() - started, ran_on=getattr(result, "ran_on", ""))
        measures["patterns"] = patterns if patterns < 2**63 else float(min(patterns, 10**308))
    except (gpumine.LimitError, MemoryError) as error:
        report("limit", str(error) or "out of memory")
    except gpumine.GpumineError as error:
        report("error", str(error))
    report("ok")

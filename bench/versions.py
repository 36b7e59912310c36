"""This checkout beside the first release, and beside itself as it is built for an older processor."""

import json
import os
import subprocess
import sys

import numpy as np

from bench.gpu import command
from bench.harness import ROOT, agree, city, clocks, duration, once, ratio, table

RELEASE = "d002c4f"
ZEN_2 = {"NUMBA_CPU_NAME": "znver2", "NUMBA_CPU_FEATURES": "+avx2,+bmi2,+popcnt"}  # no AVX-512, and a slow pext
COUNT = {"count": True}
JOBS = [
    ("even", "periodic", {"period": "100%", "min_ps": 3800} | COUNT),
    ("even", "periodic", {"period": 20, "min_ps": 3500} | COUNT),
    ("even", "periodic", {"period": 2000, "min_ps": 3800} | COUNT),
    ("jittered", "periodic", {"period": 25, "min_ps": 3500} | COUNT),
    ("bursty", "periodic", {"period": 25, "min_ps": 3500} | COUNT),
    ("even", "periodic", {"period": 20, "min_ps": 3800, "closed": True} | COUNT),
    ("even", "periodic", {"period": 20, "min_ps": 3800, "maximal": True} | COUNT),
    ("even", "periodic", {"period": 20, "top": 1_000_000}),
    ("even", "periodic", {"period": 20, "top": 1000, "min_length": 20}),
    ("even", "periodic", {"period": 20, "top": 500_000, "closed": True}),
    ("even", "cycles", {"period": 2, "min_support": 3600} | COUNT),
    ("even", "transitional", {"min_support": "10%", "min_change": "20%", "method": "tp-mine"}),
]
FIRST_RUN = ["-m", "gpumine", "periodic", "examples/periodic.tsv", "--period", "2", "--min-ps", "2"]


def versions(data, scratch):
    release = scratch / "release"
    subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", ROOT, release], check=True)
    subprocess.run(["git", "checkout", "-q", RELEASE, "--", "gpumine", "kernels"], check=True, cwd=release)
    builds = {"release": {"PYTHONPATH": f"{release}{os.pathsep}{ROOT}"}, "now": {}, "zen2": ZEN_2}

    def python(build, *arguments):
        settings = {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(scratch / "cache" / build)} | builds[build]
        options = {"check": True, "stdout": subprocess.PIPE, "cwd": ROOT, "env": os.environ | settings}
        return subprocess.run([sys.executable, "-P", *arguments], **options).stdout

    first = {build: once(lambda: python(build, *FIRST_RUN, "-q"))[0] for build in builds}
    present = city(data)
    for name, times in clocks(len(present)).items():
        np.savez(scratch / f"{name}.npz", present=present, times=times)

    headings = ("Clock", "Job", "Rows", "0.1.0", "Now", "Faster", "Built for Zen 2")
    row = table(f"The city's {len(present):,} rows on one thread, beside the first release", *headings)
    for clock, miner, options in JOBS:
        cells = []
        for build in builds:
            known = {name: value for name, value in options.items() if name != "method" or build != "release"}
            job = json.dumps([str(scratch / f"{clock}.npz"), miner, known])
            cells.append(json.loads(python(build, "-m", "bench.job", job)))
        (before, now, older), counts = zip(*cells, strict=True)
        agree(len(set(counts)), 1, command(miner, options))
        times = duration(before), duration(now), ratio(before, now), duration(older)
        row(clock, command(miner, options), counts[0], *times)
    before, now, older = first.values()
    row("", "A small job's first run", "", duration(before), duration(now), ratio(before, now), duration(older))

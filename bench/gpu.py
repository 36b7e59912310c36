"""The GPU beside the CPU engine on all cores, through the public functions and with transfers included.

`python -m bench.gpu [DATA...]` makes its own data, and needs no install of gpumine.
"""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import gpumine
from bench.harness import GPUMINE, ROOT, agree, clocks, duration, independent, mine, once, ratio, table, timed
from gpumine.errors import NoDevice
from gpumine.keywords import as_options
from gpumine.runtime.machine import all_cores
from gpumine.runtime.probe import find_device

CITY_ROWS, CITY_SENSORS, CORRIDOR = 104_832, 1000, 25  # a year of five-minute steps
GRANULES = 10**5
SMALL_JOB = "periodic sample:air --above 75 --period 1h --min-ps 5% --count -q".split()

POPCOUNTS = """extern "C" __global__ void spin(unsigned long long* out, int turns) {
    unsigned long long x = blockIdx.x * 977ull + threadIdx.x, sum = 0;
    for (int turn = 0; turn < turns; turn++) sum += __popcll(x & (turn * 0x100000001ull + sum));
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}"""


@functools.cache
def _congestion():
    """Sensors that jam with their corridor, mostly in the rush hours."""
    random, shape = np.random.default_rng(0), (CITY_ROWS, CITY_SENSORS)
    rush = np.sin(np.arange(CITY_ROWS) * 2 * np.pi / 144).astype(np.float32)[:, None]
    corridors = random.standard_normal((CITY_ROWS // 6, CITY_SENSORS // CORRIDOR), np.float32).repeat(6, axis=0)
    load = rush + corridors.repeat(CORRIDOR, axis=1) + 0.7 * random.standard_normal(shape, np.float32)
    return load > random.uniform(1.0, 1.8, CITY_SENSORS)


def _seasons():
    with tempfile.TemporaryDirectory() as folder:
        gpumine.generate("seasonal", output=Path(folder, "seasons.parquet"), rows=4 * GRANULES, items=48)
        return gpumine.read(Path(folder, "seasons.parquet"), bins=3)


DATA = {
    "city": lambda: gpumine.Database.from_matrix(_congestion()),
    "jittered": lambda: gpumine.Database.from_matrix(_congestion(), clocks(CITY_ROWS)["jittered"]),
    "short": lambda: independent(3200, 60, 0.8),
    "long": lambda: independent(1_000_000, 48, 0.6),
    "seasons": _seasons,
}
SEASONS = {"granule": 4, "max_period": 2, "min_density": 12, "distance": "40:90", "min_seasons": GRANULES // 150}
JOBS = [
    ("city", "periodic", {"period": "100%", "min_ps": "2.5%", "count": True}),
    ("city", "periodic", {"period": 2, "min_ps": "1.7%", "count": True}),
    ("city", "periodic", {"period": 2, "min_ps": "2.2%"}),
    ("city", "periodic", {"period": 2, "min_ps": "2%", "closed": True, "count": True}),
    ("city", "periodic", {"period": 2, "min_ps": "2%", "maximal": True, "count": True}),
    ("city", "periodic", {"period": 2, "top": 1000, "min_length": 12}),
    ("city", "periodic", {"period": 2, "min_ps": "2%", "max_length": 2}),
    ("city", "frequent", {"min_support": "4%", "period": 100, "max_lability": 400, "count": True}),
    ("city", "recurring", {"period": 2, "min_occurrences": 12, "min_spells": 60, "count": True}),
    ("city", "transitional", {"min_support": "5%", "min_change": "20%"}),
    ("city", "transitional", {"min_support": "4%", "min_change": "20%", "method": "tp-mine"}),
    ("city", "cycles", {"period": "2:8000", "min_support": "90%", "max_length": 1, "count": True}),
    ("city", "periods", {}),
    ("jittered", "periodic", {"period": 60, "min_ps": "2.2%", "count": True}),
    ("short", "periodic", {"period": 5, "min_ps": "15%", "count": True}),
    ("long", "periodic", {"period": 5, "min_ps": "1.2%", "count": True}),
    ("seasons", "seasonal", SEASONS | {"max_length": 3}),
]


def command(miner, options):
    return "`" + f"{miner} {as_options(options)}".strip() + "`"


def gpu(data=None, scratch=None, names=tuple(DATA)):
    try:
        device = find_device()
    except NoDevice as error:
        print(f"\nThe GPU benchmark wasn't run: {error}.")
        return
    headings = ("Data", "Job", "Rows", "CPU", "GPU", "Faster", "Without tensor cores")
    row, native = table(f"{device.name} beside {all_cores()} cores", *headings), device.has_bit_tensors
    load = functools.lru_cache(1)(lambda name: DATA[name]())
    for name, miner, options in (job for job in JOBS if job[0] in names):
        cpu, expected = timed(lambda: mine(load(name), miner, options, "cpu"), least=1)
        times = []
        for device.has_bit_tensors in (False, native):
            seconds, rows = timed(lambda: mine(load(name), miner, options, "cuda"), least=1)
            agree(rows, expected, command(miner, options))
            times.append(seconds)
        scalar, cuda = times
        row(name, command(miner, options), rows, duration(cpu), duration(cuda), ratio(cpu, cuda), duration(scalar))
    _ceilings(device)
    _start_up()


def _start_up():
    """Time what a GPU adds to a small job in a new process, which is what `auto` weighs."""

    def process(device, **settings):
        arguments = [*GPUMINE, *SMALL_JOB, "--device", device]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, cwd=ROOT, env=os.environ | settings)

    cpu, cuda = (timed(lambda: process(device))[0] for device in ("cpu", "cuda"))
    with tempfile.TemporaryDirectory() as empty:
        first, _ = once(lambda: process("cuda", CUPY_CACHE_DIR=empty))
    print(
        f"A small job's process takes {duration(cpu)} on the CPU and {duration(cuda)} on the GPU, "
        f"or {duration(first)} when it first compiles the GPU's kernels."
    )


def _ceilings(device):
    xp = device.xp
    source, target, spin = xp.ones(1 << 26, np.int64), xp.empty(1 << 26, np.int64), xp.RawKernel(POPCOUNTS, "spin")
    copying, _ = timed(lambda: (xp.copyto(target, source), device.fetch(target[:1])))
    counting, _ = timed(lambda: (spin((1 << 13,), (128,), (target, np.int32(10_000))), device.fetch(target[:1])))
    print(
        f"\nThis GPU copies {2 * source.nbytes / copying / 1e9:,.0f} GB/s and counts "
        f"{2**20 * 10_000 / counting / 1e9:,.0f} billion words a second."
    )


if __name__ == "__main__":
    gpu(names=sys.argv[1:] or tuple(DATA))

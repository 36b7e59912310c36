"""The GPU beside the CPU engine on all cores, transfers included. It makes its own data.

`python -m bench.gpu` needs only NumPy, Numba, pyarrow and CuPy, and no install.
"""

import sys

import numpy as np

from bench.harness import agree, duration, ratio, table, timed
from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.algorithms.rows import answers
from gpumine.algorithms.transactions import Transactions
from gpumine.errors import NoDevice
from gpumine.runtime.machine import Machine, all_cores
from gpumine.runtime.probe import find_device
from gpumine.runtime.scheduler import in_order

POPCOUNTS = """extern "C" __global__ void spin(unsigned long long* out, int turns) {
    unsigned long long x = blockIdx.x * 977ull + threadIdx.x, sum = 0;
    for (int turn = 0; turn < turns; turn++) sum += __popcll(x & (turn * 0x100000001ull + sum));
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}"""

# Rows, items, density, and the length that patterns reach when counting and when listing.
JOBS = {"short rows": (3200, 60, 0.8, 8, 5), "a million rows": (1_000_000, 48, 0.6, 6, 4)}


def dense(rows, items, density, jitter):
    random = np.random.default_rng(0)
    present = random.random((rows, items), np.float32) < density
    times = 10 * np.arange(rows) + random.integers(-jitter, jitter + 1, rows)
    return Transactions(times, np.cumsum([0, *present.sum(axis=1)]), np.nonzero(present)[1].astype(np.int32), items)


def mine(problem, query, device, listing):
    find = itemsets.finder(problem, query, Machine(device, all_cores()))
    if not listing:
        return answers.count(find)
    parts = answers.Listing(find, all_cores(), 2**40).parts()
    return sum(rows.count for rows in in_order(lambda part: part(), parts, all_cores()))


def gpu(data=None, scratch=None, jobs=JOBS):
    try:
        device = find_device()
    except NoDevice as error:
        print(f"\nThe GPU benchmark wasn't run: {error}.")
        return
    row = table(
        f"{device.name} beside {all_cores()} cores", "Data", "Clock", "Task", "Patterns", "CPU", "GPU", "Faster"
    )
    for name, (rows, items, density, *lengths) in jobs.items():
        for clock, jitter in (("even", 0), ("jittered", 4)):
            problem = Problem(dense(rows, items, density, jitter), period=405)
            for listing, length in enumerate(lengths):
                query = Query(int(rows * density ** (length + 0.5) * (1 - (1 - density**length) ** 40)))
                (cpu, expected), (cuda, found) = (
                    timed(lambda: mine(problem, query, where, listing), least=1) for where in ("cpu", "cuda")
                )
                agree(found, expected, name)
                row(name, clock, "list" if listing else "count", found, duration(cpu), duration(cuda), ratio(cpu, cuda))
    if hasattr(device.xp, "RawKernel"):
        _ceilings(device)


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
    gpu(jobs={name: JOBS[name] for name in sys.argv[1:] or JOBS})

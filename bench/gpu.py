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
INDEPENDENT = {"short rows": (3200, 60, 0.8, 8, 5), "a million rows": (1_000_000, 48, 0.6, 6, 4)}
CITY = "a city"
CITY_ROWS, CITY_SENSORS, CORRIDOR = 104_832, 1000, 25  # a year of five-minute steps
CITY_SHARES = 0.02, 0.03  # of the rows that a pattern needs, when counting and when listing


def transactions(present, jitter):
    rows, items = present.shape
    times = 10 * np.arange(rows) + np.random.default_rng(0).integers(-jitter, jitter + 1, rows)
    return Transactions(times, np.cumsum([0, *present.sum(axis=1)]), np.nonzero(present)[1].astype(np.int32), items)


def independent(rows, items, density, *lengths):
    present = np.random.default_rng(0).random((rows, items), np.float32) < density
    return present, 405, [int(rows * density ** (n + 0.5) * (1 - (1 - density**n) ** 40)) for n in lengths]


def city(rows=CITY_ROWS, sensors=CITY_SENSORS):
    """Sensors that jam with their corridor, mostly in the rush hours."""
    random = np.random.default_rng(0)
    rush = np.sin(np.arange(rows) * 2 * np.pi / 144).astype(np.float32)[:, None]
    corridors = random.standard_normal((rows // 6 + 1, sensors // CORRIDOR), np.float32).repeat(6, axis=0)[:rows]
    load = rush + corridors.repeat(CORRIDOR, axis=1) + 0.7 * random.standard_normal((rows, sensors), np.float32)
    return load > random.uniform(1.0, 1.8, sensors), 25, [int(rows * share) for share in CITY_SHARES]


def mine(problem, query, device, listing):
    find = itemsets.finder(problem, query, Machine(device, all_cores()))
    if not listing:
        return answers.count(find)
    parts = answers.Listing(find, all_cores(), 2**40).parts()
    return sum(rows.count for rows in in_order(lambda part: part(), parts, all_cores()))


def gpu(data=None, scratch=None, jobs=(*INDEPENDENT, CITY)):
    try:
        device = find_device()
    except NoDevice as error:
        print(f"\nThe GPU benchmark wasn't run: {error}.")
        return
    headings = ("Data", "Clock", "Task", "Patterns", "CPU", "GPU", "Faster", "Without tensor cores")
    row, native = table(f"{device.name} beside {all_cores()} cores", *headings), device.has_bit_tensors
    for name in jobs:
        present, period, thresholds = city() if name == CITY else independent(*INDEPENDENT[name])
        for clock, jitter in (("even", 0), ("jittered", 4)):
            problem = Problem(transactions(present, jitter), period)
            for listing, min_ps in enumerate(thresholds):
                times, counts = [], []
                for where, device.has_bit_tensors in (("cpu", native), ("cuda", False), ("cuda", native)):
                    seconds, count = timed(lambda: mine(problem, Query(min_ps), where, listing), least=1)
                    times.append(seconds)
                    counts.append(count)
                    agree(count, counts[0], name)
                (cpu, scalar, cuda), task = times, "list" if listing else "count"
                row(name, clock, task, counts[0], duration(cpu), duration(cuda), ratio(cpu, cuda), duration(scalar))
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
    gpu(jobs=sys.argv[1:] or (*INDEPENDENT, CITY))

"""Timing, checking and reporting. Tables come out as Markdown, for docs/benchmarks.md."""

import functools
import gzip
import statistics
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import gpumine

ROOT = Path(__file__).parents[1]
GPUMINE = [sys.executable, "-m", "gpumine"]


def timed(function, budget=1.0, least=3):
    """Give the median seconds of a call, after one that may compile, and its value.

    A call that takes more than five seconds is timed only once more.
    """
    seconds, value = once(function)
    times = []
    while len(times) < (1 if seconds > 5 else least) or (sum(times) < budget and len(times) < 25):
        del value
        seconds, value = once(function)
        times.append(seconds)
    return statistics.median(times), value


def once(function):
    started = time.perf_counter()
    value = function()
    return time.perf_counter() - started, value


def mine(data, miner, options, device):
    """Give the number of rows. A listing ends in an Arrow table."""
    found = getattr(gpumine, miner)(data, device=device, **options)
    return found if isinstance(found, int) else found.to_arrow().num_rows


def agree(ours, theirs, what):
    if ours != theirs:
        sys.exit(f"the answers differ on {what}")


def table(title, *headings):
    """Print a table's head, and give a function that prints a row."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{' --- |' * len(headings)}", flush=True)

    def row(*cells):
        print(f"| {' | '.join(f'{c:,}' if isinstance(c, int) else str(c) for c in cells)} |", flush=True)

    return row


def duration(seconds):
    if seconds is None:
        return "not installed"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(slower, faster):
    if slower is None:
        return ""
    return (
        f"{slower / faster:,.0f}x"
        if slower > 20 * faster
        else f"{slower / faster:.2f}x"
        if slower < 3 * faster
        else f"{slower / faster:.1f}x"
    )


def versus(ours, theirs):
    return duration(ours), duration(theirs), ratio(theirs, ours)


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def peak_memory(*arguments, **options):
    """Run Python in a new process; give its seconds, its peak resident bytes and its stdout."""
    # Linux starts a child's peak at its parent's size, so a small process stands between.
    between = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, *map(str, arguments)]
    options |= {"check": True, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    seconds, done = once(lambda: subprocess.run(command, **options))
    output, _, peak = done.stdout.strip().rpartition("\n")
    return seconds, int(peak) * 1024, output


def fimi(data, name):
    return data / "benchmarks" / f"{name.replace('accidents', 'accidents_first10000')}.dat.gz"


def baskets(data, name):
    """Give a FIMI file as a Database, and as the lists that peers take."""
    with gzip.open(fimi(data, name), "rt") as file:
        lists = [line.split() for line in file]
    return gpumine.read(fimi(data, name), time="row"), lists


def _weight(item):
    return zlib.crc32(item.encode()) ** 2 % 2**40


def digest(table, measure):
    """Give a number for each row that stands for its items and its measure, in rising order."""
    numbers = []
    for batch in table.to_batches():
        items = batch["items"].flatten()
        weights = np.array([_weight(item) for item in items.dictionary.to_pylist()])[items.indices]
        numbers.append(
            np.add.reduceat(weights, np.asarray(batch["items"].offsets)[:-1]) + (np.asarray(batch[measure]) << 44)
        )
    return np.sort(np.concatenate(numbers)).tobytes()


def digest_of(patterns):
    """Give the same for a peer's (items, measure) pairs."""
    weight = functools.cache(_weight)
    return np.sort([sum(map(weight, items)) + (measure << 44) for items, measure in patterns]).tobytes()


def city(data):
    """Say where traffic is slow in half a year, made of Los Angeles's seven days with noise."""
    random = np.random.default_rng(0)
    week = pd.read_csv(data / "sensors" / "los_speed.csv.gz").to_numpy()
    speeds = np.tile(week, (26, 2))
    offsets = np.repeat(random.normal(0, 4, (26 * 7, speeds.shape[1])), len(week) // 7, axis=0)
    return speeds + offsets + random.normal(0, 2, speeds.shape) < 35


def independent(rows, items, density):
    return gpumine.Database.from_matrix(np.random.default_rng(0).random((rows, items), np.float32) < density)


def clocks(size):
    """Three clocks with a mean gap of about 10."""
    random = np.random.default_rng(0)
    bursts = random.choice([0, 4, 9, 16], size) + 800 * (np.arange(size) % 300 == 0)
    return {
        "even": 10 * np.arange(size),
        "jittered": 10 * np.arange(size) + random.integers(-4, 5, size),
        "bursty": bursts.cumsum(),
    }

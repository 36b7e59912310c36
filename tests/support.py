"""Seeded data and small conveniences that tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
CASES = ROOT / "tests" / "cases"
GPUMINE = [sys.executable, "-m", "gpumine"]


def command(*arguments, **options):
    options = {"capture_output": "stdout" not in options, "text": True, "cwd": ROOT, "timeout": 120} | options
    return subprocess.run([*GPUMINE, *map(str, arguments)], check=False, **options)


def rows(result):
    return [tuple(row.values()) for row in result]


def pairs(text):
    """Read `1:ab 2:b` as pairs."""
    return [(int(time), list(items)) for time, items in (each.split(":") for each in text.split())]


def scores(result):
    return {"".join(row["items"]): row["period_support"] for row in result}


def clock(random, size):
    """Timestamps that are even, jittered, tied, holed or bursty."""
    gaps = [
        np.ones(size, int),
        random.integers(5, 16, size),
        random.integers(0, 2, size),
        1 + (random.random(size) < 0.01),
        np.where(random.random(size) < 0.02, 500, random.integers(0, 4, size)),
    ]
    return np.cumsum(gaps[random.integers(len(gaps))]).tolist()


def dense(random, size, items=6):
    """Items of mixed density, some in spells, some implied by others and some in every row."""
    present = random.random((size, items)) < random.choice(
        [0.02, 0.3, 0.6, 0.9, 1.0], items, p=[0.1, 0.3, 0.3, 0.25, 0.05]
    )
    for item in range(items):
        if random.random() < 0.25:
            present[:, item] |= present[:, random.integers(items)]
        if random.random() < 0.2:
            present[:, item] &= (np.arange(size) // random.integers(1, size + 1)) % 2 == 0
    return [
        (time, [chr(97 + item) for item in np.flatnonzero(row)])
        for time, row in zip(clock(random, size), present, strict=True)
    ]


def sparse(random, size, items=400):
    """A few hubs, and many rare items that come in bundles."""
    bundles = [random.integers(0, items, random.integers(1, 4)).tolist() for _ in range(items)]
    picks = zip(clock(random, size), random.integers(0, items, size), random.random((size, 3)), strict=True)
    return [
        (time, [f"i{i}" for i in bundles[pick]] + [f"h{h}" for h in np.flatnonzero(hubs < 0.4)])
        for time, pick, hubs in picks
    ]


def write(folder, text, name="data.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
    return path

"""Cycles and periods, beside a compiled counting loop and pyfim."""

from collections import Counter

import numba
import numpy as np

import gpumine
from bench import peers
from bench.harness import agree, duration, megabytes, peak_memory, ratio, table, timed, versus

MANY_ITEMS = (
    "import gpumine, numpy; gpumine.periods(numpy.random.default_rng(0).integers(0, 5000, 10**6), top=1, device='cpu')"
)


@numba.njit(cache=True)
def counting_loop(symbols, kinds, longest, percent):
    """Count the frequent cells of every period in the plain way."""
    found = 0
    for period in range(2, longest + 1):
        segments, counts = len(symbols) // period, np.zeros((period, kinds), np.int32)
        for segment in range(segments):
            for offset in range(period):
                counts[offset, symbols[segment * period + offset]] += 1
        need = max(2, -(-segments * percent // 100))
        for count in counts.ravel():
            found += count >= need
    return found


def planted(length, period, kinds, spoilt):
    random = np.random.default_rng(0)
    return np.where(
        random.random(length) < spoilt,
        random.integers(0, kinds, length),
        np.resize(random.integers(0, kinds, period), length),
    )


def cycles(data, scratch):
    row = table(
        "Single cells of every period with ten segments, in 100,000 steps, at 80%",
        "Sequence",
        "Cells",
        "gpumine",
        "Counting loop",
        "Faster",
    )
    for name, kinds, spoilt in (
        ("4 symbols, noise", 4, 1),
        ("26 symbols, noise", 26, 1),
        ("26 symbols, period 168, 30% spoilt", 26, 0.3),
        ("26 symbols, period 24, 10% spoilt", 26, 0.1),
    ):
        symbols = planted(100_000, 24 if spoilt == 0.1 else 168, kinds, spoilt)
        ours, found = timed(
            lambda: gpumine.cycles(symbols, period="2:10000", min_support="80%", device="cpu").to_arrow()
        )
        theirs, expected = timed(lambda: counting_loop(symbols, kinds, 10_000, 80))
        agree(len(found), expected, name)
        row(name, len(found), *versus(ours, theirs))

    row = table(
        "The paper's grid: every period to n/2, with periods of 4 to 100 planted",
        "Steps",
        "Support",
        "Fastest",
        "Slowest",
    )
    for length in (500, 750, 1000):
        for percent in (25, 50, 75):
            times = []
            for period in (4, 8, 12, 16, 20, 50, 100):
                symbols = planted(length, period, 10, 0.2)
                seconds, found = timed(
                    lambda: gpumine.cycles(
                        symbols, period=(2, length // 2), min_support=f"{percent}%", device="cpu"
                    ).to_arrow(),
                    0.05,
                )
                agree(len(found), counting_loop(symbols, 10, length // 2, percent), "the grid")
                times.append(seconds)
            row(length, f"{percent}%", duration(min(times)), duration(max(times)))

    row = table(
        "Cycles at a period of 24, in 100,000 steps, beside pyfim",
        "Kind, min_support",
        "Cycles",
        "gpumine",
        "pyfim",
        "Faster",
    )
    symbols = planted(100_000, 24, 8, 0.3)
    segments = [list(enumerate(segment)) for segment in symbols[: len(symbols) // 24 * 24].reshape(-1, 24).tolist()]
    segments = [[8 * offset + symbol for offset, symbol in segment] for segment in segments]
    for kind, percent in (("all", 15), ("maximal", 15), ("all", 45)):
        ours, found = timed(
            lambda: gpumine.cycles(
                symbols, period=24, min_support=f"{percent}%", all=kind == "all", device="cpu"
            ).to_arrow()
        )
        theirs, expected = peers.pyfim(
            segments, -(-len(segments) * percent // 100), target="s" if kind == "all" else "m"
        )
        if expected:
            shapes = zip(map(len, found["offsets"].to_pylist()), found["support"].to_pylist(), strict=True)
            agree(Counter(shapes), Counter((len(cells), support) for cells, support in expected), kind)
        row(f"{kind}, {percent}%", len(found), *versus(ours, theirs))


def periods(data, scratch):
    row = table("Scoring every period, with five symbols", "Steps", "Time", "Growth", "n log n would be")
    before = None
    for power in (5, 6, 7):
        symbols = planted(10**power, 168, 5, 0.3)
        seconds, found = timed(lambda: gpumine.periods(symbols, device="cpu"))
        agree(found.clear[0], 168, "the planted period")
        row(
            10**power,
            duration(seconds),
            *(ratio(seconds, before), ratio(10 * power, power - 1)) if before else ("", ""),
        )
        before = seconds
    seconds, peak, _ = peak_memory("-c", MANY_ITEMS)
    print(
        f"\nA million steps of 5,000 distinct items: {duration(seconds)} and {megabytes(peak)} for the whole process."
    )

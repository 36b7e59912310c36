"""The sliding-window paper's workloads, beside PAMI mining each window afresh."""

import statistics
import time
from functools import partial

import gpumine
from bench import peers
from bench.harness import agree, baskets, digest, duration, fimi, megabytes, peak_memory, table, timed, versus

# Data, windows, batch, mine_every, period in percent, and min_ps in hundredths of a percent.
WORKLOADS = [
    ("chess", (500, 2500), 10, 50, 30, (9000, 7000)),
    ("accidents", (1000, 5000), 100, 1, 30, (4500, 5000)),
    ("T10I4D100K", (4000, 20000), 100, 1, 70, (10, 50)),
    ("retail", (4000, 20000), 100, 1, 70, (10, 50)),
]

SAMPLE = 7  # windows that PAMI mines, which for chess is all of them

ENDLESS = """
import sys, gpumine
feed = ((t, ["a", f"b{t % 7}", f"new {t}"]) for t in range(int(sys.argv[1])))
print(sum(map(len, gpumine.stream(feed, window=5000, batch=1000, period=10, min_ps=20, device="cpu"))))
"""


def stream(data, scratch):
    headings = ("Windows", "Patterns in each", "Rows a second", "A window", "PAMI", "Faster", "Last row to answer")
    row = table("Streams", "Data, window, min_ps", *headings)
    for name, windows, batch, every, percent, shares in WORKLOADS:
        lists = baskets(data, name)[1]
        for window, share in zip(windows, shares, strict=True):
            period, min_ps = (window - 1) * percent // 100, -(-(window - 1) * share // 10000)
            options = {"window": window, "batch": batch, "mine_every": every, "period": period, "min_ps": min_ps}
            options["device"] = "cpu"
            answers = partial(gpumine.stream, fimi(data, name), time="row", **options)
            seconds, sizes = timed(lambda: [len(each.to_arrow()) for each in answers()], budget=10)
            theirs = _pami_on_sample(answers(), len(sizes), lists, scratch / "pami.tsv", period, min_ps)
            delay = statistics.median(_delays(lists[: window + 100 * batch * every], options))
            counts = len(sizes), sum(sizes) // len(sizes), int(float(f"{len(lists) / seconds:.3g}"))
            row(f"{name}, {window}, {share / 100:g}%", *counts, *versus(seconds / len(sizes), theirs), duration(delay))

    row = table("A stream in which every row brings a new item", "Rows", "Time", "Peak memory")
    for rows in (10**6, 10**7):
        seconds, peak, _ = peak_memory("-c", ENDLESS, rows)
        row(rows, duration(seconds), megabytes(peak))


def _pami_on_sample(answers, count, lists, path, period, min_ps):
    """Give PAMI's mean seconds on evenly spaced windows, and check its answers against ours."""
    sample, times = {(2 * part + 1) * count // (2 * SAMPLE) for part in range(SAMPLE)}, []
    for each in answers:
        if each.window - 1 in sample:
            peers.write_for_pami(path, lists[each.first_row - 1 : each.last_row], each.first_row)
            seconds, expected = peers.pami(path, period, min_ps)
            if seconds is None:
                return None
            agree(digest(each.to_arrow(), "period_support"), expected, f"window {each.window}")
            times.append(seconds)
    return statistics.mean(times)


def _delays(lists, options):
    """Feed rows one by one, and yield how long after its last row each answer is an Arrow table."""
    arrived = [0.0]

    def feed():
        for pair in enumerate(lists, 1):
            arrived[0] = time.perf_counter()
            yield pair

    for each in gpumine.stream(feed(), **options):
        each.to_arrow()
        yield time.perf_counter() - arrived[0]

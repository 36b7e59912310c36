"""The sliding-window paper's workloads, beside PAMI mining each window afresh."""

import statistics
import time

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

ENDLESS = """
import sys, gpumine
feed = ((t, ["a", f"b{t % 7}", f"new {t}"]) for t in range(int(sys.argv[1])))
print(sum(map(len, gpumine.stream(feed, window=5000, batch=1000, period=10, min_ps=20, device="cpu"))))
"""


def stream(data, scratch):
    headings = ("Windows", "Rows a second", "Last row to answer", "Patterns in one window", "gpumine", "PAMI", "Faster")
    row = table("Streams", "Data, window, min_ps", *headings)
    for name, windows, batch, every, percent, shares in WORKLOADS:
        lists = baskets(data, name)[1]
        for window, share in zip(windows, shares, strict=True):
            period, min_ps = (window - 1) * percent // 100, -(-(window - 1) * share // 10000)
            options = {
                "window": window,
                "batch": batch,
                "mine_every": every,
                "period": period,
                "min_ps": min_ps,
                "device": "cpu",
            }
            seconds, sizes = timed(
                lambda: [len(each.to_arrow()) for each in gpumine.stream(fimi(data, name), time="row", **options)],
                least=1,
            )
            delays, answers = _live(lists[: window + 20 * batch * every], options)
            # PAMI takes seconds for a window, so it is compared on the middle one of those.
            (first, found), ours = answers[len(answers) // 2], delays[len(answers) // 2]
            path = peers.write_for_pami(scratch / "pami.tsv", lists[first - 1 :][:window], first)
            theirs, expected = peers.pami(path, period, min_ps)
            if theirs:
                agree(digest(found, "period_support"), expected, name)
            rate, delay = int(float(f"{len(lists) / seconds:.3g}")), duration(statistics.median(delays))
            row(f"{name}, {window}, {share / 100:g}%", len(sizes), rate, delay, len(found), *versus(ours, theirs))

    row = table("A stream in which every row brings a new item", "Rows", "Time", "Peak memory")
    for rows in (10**6, 10**7):
        seconds, peak, _ = peak_memory("-c", ENDLESS, rows)
        row(rows, duration(seconds), megabytes(peak))


def _live(lists, options):
    """Feed rows one by one. Give the delay of each answer after its last row, and the answers."""
    arrived, delays, answers = [0.0], [], []

    def feed():
        for pair in enumerate(lists, 1):
            arrived[0] = time.perf_counter()
            yield pair

    for each in gpumine.stream(feed(), **options):
        answers.append((each.first_row, each.to_arrow()))
        delays.append(time.perf_counter() - arrived[0])
    return delays, answers

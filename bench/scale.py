"""Dask workers, a projection to many of them, and growth with the data."""

import contextlib
import heapq
import logging
import os
import statistics
from concurrent.futures import Future

import gpumine
from bench.harness import ROOT, agree, baskets, duration, megabytes, once, peak_memory, ratio, table
from gpumine.runtime import machine, scheduler
from gpumine.runtime.cluster import Cluster


def cluster(data, scratch):
    from distributed import Client, LocalCluster

    gpumine.generate("seasonal", output=scratch / "seasons.parquet", rows=4 * 4000, items=42)
    seasons = {"granule": 4, "max_period": 2, "min_density": 4, "distance": "40:90", "min_seasons": 10, "max_length": 4}
    jobs = {
        "periodic": (gpumine.periodic, baskets(data, "chess")[0], {"period": 2, "min_ps": 90}),
        "seasonal": (gpumine.seasonal, gpumine.read(scratch / "seasons.parquet", bins=3), seasons),
    }
    times = {}
    for workers in (1, 2):
        places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
        options = {"threads_per_worker": 1, "silence_logs": logging.ERROR, "env": {"PYTHONPATH": os.fspath(ROOT)}}
        with LocalCluster(n_workers=workers, **options, **places) as local, Client(local) as client:
            client.run(_warm_up)
            for name, (miner, db, thresholds) in jobs.items():
                times[name, workers] = once(lambda: miner(db, count=True, device="cpu", client=client, **thresholds))
            delay = statistics.median(once(lambda: client.submit(abs, 1, pure=False).result())[0] for _ in range(30))

    headings = ("One worker", "Two", "Faster", "Tasks", "Median task", "Longest", "Projected for 32")
    row = table("One-thread Dask workers, counting", "Job", "Patterns", *headings)
    for name, (miner, db, thresholds) in jobs.items():
        (one, count), (two, again) = times[name, 1], times[name, 2]
        with _Simulated(32, delay) as simulated:
            agree((count, count), (again, miner(db, count=True, device="cpu", threads=32, **thresholds)), name)
        sizes = simulated.sizes
        row(
            name,
            count,
            duration(one),
            duration(two),
            ratio(one, two),
            len(sizes),
            duration(statistics.median(sizes)),
            duration(max(sizes)),
            ratio(one, simulated.now),
        )
    print(f"\nThe projection takes a task's round trip to be {duration(delay)}, as measured here.")


def _warm_up():
    weather = gpumine.read("sample:weather", bins=3)
    gpumine.periodic(weather, period="1d", min_ps=9, device="cpu")
    gpumine.seasonal(weather, granule="1w", max_period=2, min_density=4, min_seasons=3, distance="5:60", device="cpu")


class _Simulated:
    """Many workers on one core: the real scheduler and tasks, run one by one against a virtual clock."""

    slices = Cluster.slices

    def __init__(self, count, delay):
        self.count, self.delay, self.now, self.sizes = count, delay, 0.0, []
        self.free_at, self.ending = [0.0] * count, []

    def __enter__(self):
        self.real = machine.Threads, scheduler.time
        machine.Threads, scheduler.time = lambda _: contextlib.nullcontext(self), self
        return self

    def __exit__(self, *_):
        machine.Threads, scheduler.time = self.real

    def perf_counter(self):
        return self.now

    def submit(self, job, *arguments):
        seconds, outcome = once(lambda: job.run(*arguments))
        self.sizes.append(seconds)
        end = max(self.now + self.delay / 2, heapq.heappop(self.free_at)) + seconds
        heapq.heappush(self.free_at, end)
        heapq.heappush(self.ending, (end + self.delay / 2, len(self.sizes), outcome))
        return Future()

    def take(self, _):
        self.now, _, outcome = heapq.heappop(self.ending)
        return outcome

    def close(self):
        pass


GROWING = """
import sys, time, gpumine
for _ in range(2):  # the first pays for loading the kernels, and for fresh pages
    db = found = None
    started = time.perf_counter()
    db = gpumine.read(sys.argv[1])
    read = time.perf_counter()
    found = gpumine.periodic(db, period=1500, min_ps="0.05%", device="cpu").to_arrow()
print(len(found), read - started, time.perf_counter() - read)
"""


def growth(data, scratch):
    row = table(
        "Generated T10I4 baskets, at a period of 1500 and min_ps 0.05%",
        "Transactions",
        "Generate",
        "Patterns",
        "Read",
        "Mine",
        "Peak memory",
    )
    for rows in (10**5, 10**6, 10**7):
        gpumine.generate("baskets", output=scratch / "quest.tsv", rows=1000)
        making, _ = once(lambda: gpumine.generate("baskets", output=scratch / "quest.tsv", rows=rows))
        _, peak, output = peak_memory("-c", GROWING, scratch / "quest.tsv")
        count, reading, mining = map(float, output.split())
        row(rows, duration(making), int(count), duration(reading), duration(mining), megabytes(peak))

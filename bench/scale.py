"""Dask workers, and growth with the data."""

import logging
import os

import gpumine
from bench.harness import ROOT, agree, baskets, duration, megabytes, once, peak_memory, ratio, table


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

    row = table("One-thread Dask workers, counting", "Job", "Patterns", "One worker", "Two", "Faster")
    for name in jobs:
        (one, count), (two, again) = times[name, 1], times[name, 2]
        agree(count, again, name)
        row(name, count, duration(one), duration(two), ratio(one, two))


def _warm_up():
    weather = gpumine.read("sample:weather", bins=3)
    gpumine.periodic(weather, period="1d", min_ps=9, device="cpu")
    gpumine.seasonal(weather, granule="1w", max_period=2, min_density=4, min_seasons=3, distance="5:60", device="cpu")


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

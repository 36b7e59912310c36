"""Every miner, mode, layout and format, on data that nothing was tuned to, split into its phases."""

import subprocess
import tarfile

import numpy as np
import pandas as pd

import gpumine
from bench.harness import GPUMINE, ROOT, clocks, duration, fimi, once, table, timed
from gpumine.errors import flag

MODES = "closed", "maximal", "distinct", "top", "full", "rare_below", "containing", "changes", "method"


def _made(data, scratch):
    """Write the generated inputs."""
    gpumine.generate("baskets", output=scratch / "million.tsv", rows=1_000_000, plant=["transition", "cycle"])
    gpumine.generate("sensors", output=scratch / "wide.csv", rows=8928, items=1414)
    gpumine.generate("sensors", output=scratch / "thousands.parquet", rows=720, items=4000)
    times = (1_700_000_000 + clocks(300_000)["bursty"]).astype("datetime64[s]")
    pd.DataFrame(np.random.default_rng(0).random((len(times), 30)) < 0.5, pd.Index(times, name="time")).rename(
        columns=str
    ).to_parquet(scratch / "bursty.parquet")
    pd.read_csv(data / "sensors" / "seattle-weather.csv").to_excel(scratch / "seattle.xlsx", index=False)
    with tarfile.open(data / "tracks" / "geolife_user000.tar.gz") as archive:
        archive.extractall(scratch / "geolife", filter="data")


def _jobs(data, scratch):
    row = {"time": "row"}
    beijing = (
        data / "sensors" / "beijing" / "*.gz",
        {"time": "year,month,day,hour", "item": "station", "value": "PM2.5", "above": 75},
    )
    roads = (data / "sensors" / "los_speed.csv.gz", row | {"below": 30})
    fruit, million = (data / "events" / "fruithut_original.txt.gz", row), (scratch / "million.tsv", {})
    flights = (data / "events" / "flights_2013_jan-mar.csv.gz", {"records": True, "columns": "carrier,origin,dest"})
    planes = (flights[0], flights[1] | {"by": "tailnum"})
    bakery = (data / "events" / "BreadBasket_DMS.csv.gz", {"item": "Item", "transaction": "Transaction"})
    year = {"granule": "1w", "max_period": 2, "min_density": 4, "min_seasons": 3, "distance": "15:50"}
    return [
        ("example", (ROOT / "examples" / "periodic.tsv", {}), "periodic", {"period": 2, "min_ps": 2}, "csv"),
        ("BMS1", (fimi(data, "BMS1"), row), "periodic", {"period": 5000, "min_ps": 33}, "pami"),
        ("BMS2", (fimi(data, "BMS2"), row), "periodic", {"period": 5000, "min_ps": 5, "closed": True}, "csv"),
        ("fruithut", fruit, "periodic", {"period": 5000, "min_ps": 3, "maximal": True}, "jsonl"),
        (
            "fruithut",
            fruit,
            "stream",
            {"window": 20000, "batch": 1000, "period": 500, "min_ps": 10, "changes": True},
            "csv",
        ),
        ("fruithut", fruit, "transitional", {"min_support": "0.01%", "min_change": "50%", "method": "tp-mine"}, "csv"),
        ("Beijing, long readings", beijing, "periodic", {"period": "1h", "min_ps": 100}, "csv"),
        ("Beijing, long readings", beijing, "periods", {}, "csv"),
        (
            "Beijing, long readings",
            beijing,
            "seasonal",
            year | {"granule": "1d", "distance": "30:300", "min_density": 8},
            "jsonl",
        ),
        ("Los Angeles, readings", roads, "periodic", {"period": 1, "min_ps": 90}, "parquet"),
        ("Los Angeles, readings", roads, "periodic", {"period": 1, "top": 1000, "min_length": 5}, "csv"),
        ("Los Angeles, readings", roads, "cycles", {"period": 288, "min_support": 5}, "jsonl"),
        ("flights, records", flights, "periodic", {"period": "1d", "min_ps": 20, "full": True}, "csv"),
        (
            "bakery, events",
            bakery,
            "periodic",
            {"period": "1d", "min_ps": 2, "rare_below": 20, "containing": "Coffee"},
            "csv",
        ),
        ("bakery, events", bakery, "rules", {"min_support": 5}, "csv"),
        ("bakery, events", bakery, "transitional", {"min_support": "1%", "min_change": "60%"}, "csv"),
        ("fruithut", fruit, "rules", {"min_support": 10}, "csv"),
        ("fruithut", fruit, "frequent", {"min_support": 10, "max_gap": 60_000}, "csv"),
        ("Los Angeles, readings", roads, "recurring", {"period": 1, "min_occurrences": 24, "min_spells": 4}, "jsonl"),
        ("Los Angeles, readings", roads, "periodic", {"period": 1, "top": 10, "distinct": True}, "csv"),
        ("flights, by plane", planes, "frequent", {"min_support": 3}, "parquet"),
        ("Seattle, xlsx", (scratch / "seattle.xlsx", {"bins": 3}), "seasonal", year, "csv"),
        (
            "HFM, intervals",
            (data / "seasonal" / "SequenceDBHFM.csv.gz", {"intervals": True}),
            "seasonal",
            {"max_period": 3, "min_density": 5, "min_seasons": 4, "distance": "30:90"},
            "parquet",
        ),
        ("Geolife, track", (scratch / "geolife", {"grid": 500}), "cycles", {"step": "1h", "min_support": 5}, "csv"),
        (
            "bursty, Parquet",
            (scratch / "bursty.parquet", {}),
            "periodic",
            {"period": "5min", "min_ps": "1%"},
            "parquet",
        ),
        ("a million baskets", million, "periodic", {"period": 1500, "min_ps": "0.02%"}, "csv"),
        (
            "a million baskets",
            million,
            "transitional",
            {"min_support": "0.1%", "min_change": "50%", "method": "tp-mine"},
            "csv",
        ),
        ("a million baskets", million, "cycles", {"period": "2:2000", "min_support": "80%"}, "csv"),
        ("1,414 sensors", (scratch / "wide.csv", {"above": 75}), "periodic", {"period": 3, "min_ps": "10%"}, "parquet"),
        (
            "4,000 sensors",
            (scratch / "thousands.parquet", {"above": 75}),
            "periodic",
            {"period": 3, "top": 10000},
            "csv",
        ),
    ]


def everything(data, scratch):
    _made(data, scratch)
    row = table("Everything", "Input", "Miner", "Format", "Rows", "Read", "Mine", "Write", "Command", "Start-up")
    for name, (path, reading), miner, options, format in _jobs(data, scratch):
        output = scratch / f"found.{format}"
        read, db = timed(lambda: gpumine.read(str(path), **reading), 0.3, 1)
        if miner == "stream":  # which reads and writes as it goes
            mine, found = timed(
                lambda: sum(map(len, gpumine.stream(path, output=output, **reading, **options))), 0.3, 1
            )
            read = write = 0
        else:
            mine, result = timed(lambda: getattr(gpumine, miner)(db, **options), 0.3, 1)
            write, found = timed(lambda: result.save(output), 0.3, 1)[0], len(result)
        words = [
            word
            for key, value in (reading | options).items()
            for word in (flag(key), str(value))[: 1 + (value is not True)]
        ]
        command = [*GPUMINE, miner, str(path), *words, "-o", output, "-q"]
        whole = min(once(lambda: subprocess.run(command, check=True, cwd=ROOT))[0] for _ in range(2))
        modes = [key for key in MODES if key in options]
        phases = (
            duration(seconds) if seconds else "" for seconds in (read, mine, write, whole, whole - read - mine - write)
        )
        row(name, ", ".join([miner, *modes]), format, found, *phases)

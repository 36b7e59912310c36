"""Seasonal patterns: beside the test oracle, over the paper's grid, and at scale."""

import csv
import gzip
import itertools
import sys

import gpumine
from bench.harness import ROOT, agree, duration, megabytes, once, peak_memory, ratio, table, timed

sys.path.append(str(ROOT / "tests"))
import oracle


def seasonal(data, scratch):
    row = table(
        "Seasonal patterns from file to Arrow table",
        "Data, max_length",
        "Patterns",
        "gpumine",
        "The test oracle",
        "Faster",
    )
    for name, widest, fewest, distance, length in (
        ("INF", 2, 5, (30, 90), 2),
        ("INF", 2, 5, (30, 90), 3),
        ("SC", 5, 9, (90, 270), 2),
    ):
        path = data / "seasonal" / f"SequenceDB{name}.csv.gz"
        options = {
            "max_period": widest,
            "min_density": fewest,
            "min_seasons": 4,
            "distance": distance,
            "max_length": length,
        }
        ours, found = timed(
            lambda: gpumine.seasonal(gpumine.read(path, intervals=True), device="cpu", **options).to_arrow()
        )
        with gzip.open(path, "rt") as file:
            lines = [(int(start), int(end), event, int(granule)) for start, end, event, granule in csv.reader(file)]
        theirs, expected = once(lambda: oracle.seasonal(lines, **options))
        spelt = {
            (tuple(r["events"]), tuple(r["relations"])): (r["support"], [tuple(s.values())[:3] for s in r["seasons"]])
            for r in found.to_pylist()
        }
        agree(spelt, expected, name)
        row(f"{name}, {length}", len(found), duration(ours), duration(theirs), ratio(theirs, ours))


def grid(data, scratch):
    row = table(
        "The seasonal paper's grid, at length 3",
        "Data",
        "Cells",
        "With no room",
        "Other empty",
        "Most patterns",
        "Slowest cell",
        "All cells",
    )
    for name, distance in (("RE", "90:270"), ("SC", "90:270"), ("INF", "30:90"), ("HFM", "30:90")):
        if name == "RE":
            loaded, options = (
                gpumine.read(data / "seasonal" / "SymbolicDBRE.csv.gz", time="row", records=True),
                {"granule": 24},
            )
        else:
            loaded, options = gpumine.read(data / "seasonal" / f"SequenceDB{name}.csv.gz", intervals=True), {}
        cells = []
        for widest, fewest, seasons in itertools.product(
            (0.2, 0.4, 0.6, 0.8, 1), (0.5, 0.75, 1, 1.25, 1.5), (4, 8, 12, 16, 20)
        ):
            thresholds = {
                "max_period": f"{widest}%",
                "min_density": f"{fewest}%",
                "min_seasons": seasons,
                "distance": distance,
            }
            seconds, found = once(lambda: gpumine.seasonal(loaded, device="cpu", **thresholds, **options))
            cells.append((seconds, len(found), "no room" in found.summary))
        times, counts, roomless = zip(*cells, strict=True)
        row(
            name,
            len(cells),
            sum(roomless),
            counts.count(0) - sum(roomless),
            max(counts),
            duration(max(times)),
            duration(sum(times)),
        )


def granules(data, scratch):
    row = table(
        "Seasonal patterns at scale, from the command line",
        "Series",
        "Granules of 4 rows",
        "max_length",
        "Patterns",
        "Time",
        "Peak memory",
    )
    for series, count, length in ((12, 10**4, 3), (12, 10**5, 3), (12, 10**6, 3), (1000, 1000, 2)):
        path = scratch / "seasons.parquet"
        gpumine.generate("seasonal", output=path, rows=4 * count, items=series)
        thresholds = (
            "--granule",
            4,
            "--max-period",
            2,
            "--min-density",
            12,
            "--distance",
            "40:90",
            "--min-seasons",
            count // 150,
            "--max-length",
            length,
        )
        command = ("-m", "gpumine", "seasonal", path, "--bins", 3, *thresholds, "--device", "cpu", "--count", "-q")
        seconds, peak, found = min(peak_memory(*command) for _ in range(1 + (count == 10**4)))
        row(series, count, length, int(found), duration(seconds), megabytes(peak))

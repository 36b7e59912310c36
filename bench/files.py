"""Reading, writing and starting up."""

import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import gpumine
from bench.harness import GPUMINE, ROOT, agree, baskets, duration, megabytes, once, peak_memory, ratio, table, timed
from gpumine.keywords import as_options


def example_table(layout, cells):
    """Make a table of about that many cells, and the options that read it."""
    random = np.random.default_rng(0)

    def times(seconds):
        return (1_700_000_000 + seconds).astype("datetime64[s]")

    if layout == "events":
        names = pa.array([f"product {number}" for number in range(1000)])
        return pa.table(
            {"time": times(np.arange(cells // 2) // 4 * 7), "item": names.take(random.zipf(1.3, cells // 2) % 1000)}
        ), {"item": "item"}
    if layout == "long readings":
        at = np.arange(cells // 3)
        columns = {"time": times(at // 20 * 60), "station": pa.array([f"station {n}" for n in range(20)]).take(at % 20)}
        return pa.table(columns | {"value": random.normal(60, 15, len(at)).round(2)}), {
            "item": "station",
            "value": "value",
            "above": 75,
        }
    values = random.normal(60, 15, (49, cells // 50)).round(2)
    columns = {"time": times(np.arange(cells // 50) * 60)} | {f"sensor {n}": column for n, column in enumerate(values)}
    return pa.table(columns), {"above": 75}


def reading(data, scratch):
    row = table("From a table file to a Database", "Layout, format", "Cells", "gpumine", "pyarrow's read", "Ratio")
    formats = {
        "csv": (pyarrow.csv.write_csv, pyarrow.csv.read_csv),
        "parquet": (pyarrow.parquet.write_table, pyarrow.parquet.read_table),
    }
    for suffix, (write, read) in formats.items():
        for layout in ("readings", "long readings", "events"):
            for cells in (10**5, 10**7):
                made, options = example_table(layout, cells)
                path = scratch / f"table.{suffix}"
                write(
                    made,
                    path,
                    **{"write_options": pyarrow.csv.WriteOptions(quoting_style="none")} if suffix == "csv" else {},
                )
                ours, theirs = timed(lambda: gpumine.read(path, **options))[0], timed(lambda: read(path))[0]
                row(f"{layout}, {suffix}", cells, duration(ours), duration(theirs), ratio(ours, theirs))


def writing(data, scratch):
    found = gpumine.periodic(baskets(data, "chess")[0], period=2, min_ps=1200, device="cpu")
    row = table(f"Writing chess's {len(found):,} patterns", "Format", "Size", "gpumine", "pyarrow, same bytes", "Ratio")
    for suffix in ("csv", "jsonl", "parquet"):
        path, other = scratch / f"found.{suffix}", scratch / "other"
        ours, _ = timed(lambda: found.save(path))
        if suffix == "parquet":
            same = found.to_arrow()
            theirs, _ = timed(lambda: pyarrow.parquet.write_table(same, other))
        else:  # pyarrow writes no JSON, so it writes those lines as a CSV column
            parsing = pyarrow.csv.ParseOptions(
                delimiter="," if suffix == "csv" else "\t", quote_char='"' if suffix == "csv" else False
            )
            same = pyarrow.csv.read_csv(
                path, pyarrow.csv.ReadOptions(autogenerate_column_names=suffix != "csv"), parsing
            )
            theirs, _ = timed(lambda: pyarrow.csv.write_csv(same, other))
        agree(len(same), len(found), suffix)
        row(suffix, megabytes(path.stat().st_size), duration(ours), duration(theirs), ratio(ours, theirs))
        path.unlink()

    row = table(
        "Memory while writing a large answer from the command line", "Format", "Patterns", "Time", "Peak memory"
    )
    job = (
        "periodic",
        data / "benchmarks" / "chess.dat.gz",
        "--time",
        "row",
        "--period",
        2,
        "--min-ps",
        750,
        "--device",
        "cpu",
        "-q",
    )
    count = int(peak_memory("-m", "gpumine", *job, "--count")[2])
    for suffix in ("csv", "parquet"):
        seconds, peak, _ = peak_memory("-m", "gpumine", *job, "-o", scratch / f"found.{suffix}")
        (scratch / f"found.{suffix}").unlink()
        row(suffix, count, duration(seconds), megabytes(peak))


def startup(data, scratch):
    def run(command, **environment):
        return lambda: subprocess.run(command, check=True, capture_output=True, cwd=ROOT, env=os.environ | environment)

    (scratch / "one.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1)\n")
    example = [*GPUMINE, "periodic", "examples/periodic.tsv", "--period", "2", "--min-ps", "2"]
    row = table("Starting up", "Command", "Time", "Ratio")
    floor, warm = (timed(run(command), budget=6)[0] for command in ([sys.executable, scratch / "one.py"], example))
    row("a script that loads one cached Numba function", duration(floor), "")
    row("the small example, warm", duration(warm), ratio(warm, floor))
    row("the small example, first run", duration(once(run(example, NUMBA_CACHE_DIR=str(scratch / "cache")))[0]), "")


def city_memory(data, scratch):
    random, rows = np.random.default_rng(0), 105_120
    jams = np.convolve(random.normal(size=rows), np.ones(12) / 12**0.5, "same")
    columns = {"timestamp": np.datetime64("2023-01-02T00:00", "s") + 300 * np.arange(rows)}
    columns |= {f"s{n}": (55 - 12 * jams + random.normal(0, 10, rows)).round(1) for n in range(2000)}
    pyarrow.parquet.write_table(pa.table(columns), scratch / "city.parquet")
    pyarrow.csv.write_csv(pa.table(columns), scratch / "city.csv")
    del columns
    row = table("Reading a year of 2,000 sensors", "Format", "File", "Options", "Time", "Peak memory")
    for path in (scratch / "city.parquet", scratch / "city.csv"):
        for options in ({"below": 30}, {"below": "p10"}, {"below": 30, "resample": "1h"}):
            seconds, peak, _ = peak_memory("-c", f"import gpumine; gpumine.read({str(path)!r}, **{options})")
            row(
                path.suffix[1:], megabytes(path.stat().st_size), as_options(options), duration(seconds), megabytes(peak)
            )

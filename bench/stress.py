"""Inputs far above the usual size, under a cap on memory and time."""

import resource
import subprocess

import numpy as np
import pandas as pd

import gpumine
from bench.harness import GPUMINE, ROOT, duration, megabytes, once, peak_memory, table

MEMORY, SECONDS = 8 << 30, 60


def stress(data, scratch):
    def lines(name, rows):
        with open(scratch / name, "w") as file:
            file.writelines(f"{time}\t{items}\n" for time, items in enumerate(rows))
        return scratch / name

    gpumine.generate("sensors", output=scratch / "wide.csv", rows=500, items=20_000)
    long = lines("long.tsv", ["\t".join(f"i{item}" for item in range(50_000))] * 4 + ["other"])
    many = lines("many.tsv", (f"a\ti{row}\tj{row // 2}" for row in range(3_000_000)))
    far = scratch / "far.tsv"
    far.write_text("0\ta\n1\ta\n999999999999\ta\n")
    periodic = ("periodic", "--period", "1", "--min-ps", "1")
    row = table(f"Under a cap of {MEMORY >> 30} GiB and {SECONDS} s", "Input", "Command", "Time", "Outcome")
    for name, path, arguments in (
        ("rows of 50,000 items", long, (*periodic, "--count")),
        ("rows of 50,000 items", long, (*periodic, "--maximal")),
        ("rows of 50,000 items", long, ("periodic", "--period", "1", "--top", "10")),
        ("rows of 50,000 items", long, periodic),
        ("4.5 million distinct items", many, (*periodic, "--closed")),
        ("4.5 million distinct items", many, ("periods", "--top", "3")),
        ("4.5 million distinct items", many, ("cycles", "--period", "24", "--min-support", "50%")),
        ("4.5 million distinct items", many, ("transitional", "--min-support", "1%", "--min-change", "50%")),
        ("20,000 columns", scratch / "wide.csv", ("periodic", "--above", "75", "--period", "3", "--top", "100")),
        ("a trillion steps", far, ("periods", "--step", "1")),
    ):
        command = [*GPUMINE, arguments[0], path, *arguments[1:], "-q", "--device", "cpu"]
        seconds, done = once(
            lambda: subprocess.run(
                command, capture_output=True, cwd=ROOT, timeout=SECONDS, preexec_fn=_cap, check=False
            )
        )
        if done.returncode not in (0, 2):
            raise SystemExit(done.stderr.decode())
        row(name, f"`{' '.join(arguments)}`", duration(seconds), "refused" if done.returncode else "answered")


SENSORS = "sensors.csv --start 2024-01-01 --interval 5min --time row --exclude time"
HIGH = f"{SENSORS} --above 75"
SALES = "sales.csv --item product --transaction receipt"
COMMANDS = [
    f"info {HIGH}",
    f"periodic {HIGH} --period 10min --min-ps 5%",
    f"periodic {HIGH} --period 10min --distinct --top 10 --min-ps 5% --spells",
    f"frequent {HIGH} --min-support 7% --max-gap 2d",
    f"recurring {HIGH} --period 10min --min-occurrences 12 --min-spells 2 --max-length 2",
    f"rules {HIGH} --min-support 8% --min-confidence 80%",
    f"rules {HIGH} --min-support 1% --within 1h --max-length 2",
    f"transitional {HIGH} --min-support 20% --min-change 50% --max-length 2",
    f"periods {SENSORS}",
    f"cycles {HIGH} --period 1d --min-support 70% --max-length 1",
    f"seasonal {HIGH} --every 1d --granule 1h --max-length 1",
    f"stream {HIGH} --window 1d --batch 6h --period 10min --top 10",
    "frequent baskets.tsv --min-support 0.05% --closed",
    "recurring baskets.tsv --period 500 --min-occurrences 30 --min-spells 2",
    "rules baskets.tsv --min-support 0.05%",
    "transitional baskets.tsv --min-support 0.5% --min-change 50%",
    "periods baskets.tsv",
    "cycles baskets.tsv --period 2:500 --min-support 80%",
    f"rules {SALES} --min-support 0.1% --calendar weekday,hour",
    f"frequent {SALES} --by shop --min-support 1%",
    f"transitional {SALES} --by shop --min-support 2% --min-change 50%",
]


def _write_inputs(folder, scale):
    folder.mkdir()
    gpumine.generate("sensors", output=folder / "sensors.csv", rows=8928 * scale, items=300)
    gpumine.generate("baskets", output=folder / "baskets.tsv", rows=200_000 * scale, plant=["transition", "cycle"])
    random, receipts = np.random.default_rng(0), np.arange(300_000 * scale) // 3
    columns = {"time": (1_700_000_000 + 60 * receipts).astype("datetime64[s]"), "receipt": receipts}
    columns |= {"shop": receipts % (20 * scale), "product": random.zipf(1.3, len(receipts)) % 500}
    pd.DataFrame(columns).to_csv(folder / "sales.csv", index=False)


def tenfold(data, scratch):
    """Every command, whole, on a month of 300 sensors, 200,000 baskets and 20 shops, and on ten times as much."""
    for scale in (1, 10):
        _write_inputs(scratch / str(scale), scale)
    headings = ("Command", "Time", "Peak memory", "At ten times the size", "Peak memory")
    row = table(f"From the command line to CSV, under a cap of {MEMORY >> 30} GiB", *headings)
    for command in COMMANDS:
        (miner, name, *options), cells = command.split(), []
        options += [] if miner == "info" else ["-q", "--device", "cpu", "-o", scratch / "found.csv"]
        for scale in (1, 1, 10):  # the first may compile
            seconds, peak, _ = peak_memory(
                "-m", "gpumine", miner, scratch / str(scale) / name, *options, preexec_fn=_cap
            )
            cells += [duration(seconds), megabytes(peak)]
        row(f"`{command.replace(SENSORS, 'sensors.csv')}`", *cells[2:])


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

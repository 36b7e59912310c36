"""Inputs far above the usual size, under a cap on memory and time."""

import resource
import subprocess

import gpumine
from bench.harness import GPUMINE, ROOT, duration, once, table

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


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

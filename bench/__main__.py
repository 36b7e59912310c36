import argparse
import contextlib
import subprocess
import tempfile
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from bench import (
    ceiling,
    cycles,
    everything,
    files,
    gpu,
    measures,
    periodic,
    rhythms,
    rules,
    scale,
    seasonal,
    stream,
    stress,
    transitional,
    versions,
)
from bench.harness import ROOT
from bench.page import recorded
from gpumine.experiments import host

SECTIONS = {
    section.__name__: section
    for section in (
        *(periodic.pami, periodic.pyfim, periodic.heavy, periodic.condensed, periodic.engine, ceiling.ceiling),
        *(versions.versions, measures.measures, rules.rules, rules.groups),
        *(
            files.reading,
            files.city_memory,
            files.writing,
            files.startup,
            stream.stream,
            cycles.cycles,
            cycles.periods,
            rhythms.rhythms,
        ),
        *(seasonal.seasonal, seasonal.grid, seasonal.granules, transitional.transitional),
        *(scale.cluster, scale.growth, everything.everything, stress.stress, stress.tenfold, gpu.gpu),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m bench", description="Time gpumine beside its peers, and check that they agree."
    )
    parser.add_argument("data", type=Path, help="the folder of public data; docs/performance.md lists its files")
    parser.add_argument("sections", nargs="*", help=f"by default, all of: {', '.join(SECTIONS)}")
    parser.add_argument("--record", action="store_true", help="also write the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    vectors = "AVX-512" if get_host_cpu_features().get("avx512f") else "no AVX-512"
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], capture_output=True, text=True, cwd=ROOT).stdout
    print(machine := f"{host.processor()}, {vectors}; {host.versions()}; commit {commit.strip() or 'unknown'}")
    for name in arguments.sections or SECTIONS:
        page = recorded(name, machine) if arguments.record else contextlib.nullcontext()
        with tempfile.TemporaryDirectory() as scratch, page:
            SECTIONS[name](arguments.data.resolve(), Path(scratch))

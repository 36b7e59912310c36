import argparse
import tempfile
from pathlib import Path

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
)
from gpumine.experiments.host import processor, versions

SECTIONS = {
    section.__name__: section
    for section in (
        *(periodic.pami, periodic.pyfim, periodic.heavy, periodic.condensed, periodic.engine, ceiling.ceiling),
        *(measures.measures, rules.rules, rules.groups),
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
        *(scale.cluster, scale.growth, everything.everything, stress.stress, gpu.gpu),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m bench", description="Time gpumine beside its peers, and check that they agree."
    )
    parser.add_argument("data", type=Path, help="the folder of public data; docs/performance.md lists its files")
    parser.add_argument("sections", nargs="*", help=f"by default, all of: {', '.join(SECTIONS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    print(f"{processor()}; {versions()}")
    for name in arguments.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](arguments.data.resolve(), Path(scratch))

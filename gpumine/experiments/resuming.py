"""Knowing which of a sweep's runs are done: what names a run, and reading those that were saved."""

import csv
import hashlib
import io
import json
import os
import pickle
from pathlib import Path
from typing import Any

import gpumine
from gpumine.errors import InputError, OptionError
from gpumine.readers.files import File, opened
from gpumine.readers.frames import open_parquet
from gpumine.readers.sources import sources_in
from gpumine.results.files import check_apart
from gpumine.results.writers import Output


def identify(data: Any, reading: dict[str, Any], outputs: list[Any]) -> tuple[Any, str, str]:
    """Give the data in a form that each run can read, a label for it, and a digest of its content."""
    sources, digest = sources_in(data) or [None], hashlib.sha256()
    if not all(isinstance(source, str | os.PathLike) and source != "-" for source in sources):
        loaded = gpumine.read(data, **reading)
        digest.update(pickle.dumps([value for name, value in vars(loaded).items() if name != "items"]))
        return loaded, "in memory", digest.hexdigest()
    for output in outputs:
        check_apart(output, sources)
    for source in sources:
        with opened(source) as file:
            if not os.path.isfile(source):
                raise InputError(f"{source} can be read only once, and each run reads the data; give a file")
            while block := file.read(1 << 22):
                digest.update(block)
    label = Path(sources[0]).name + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    return sources, label, digest.hexdigest() + repr(sorted((k, str(v)) for k, v in reading.items()))


def run_key(miner: str, identity: str, settings: dict[str, str], repeat: int) -> str:
    return "r" + hashlib.sha256(repr((miner, identity, sorted(settings.items()), repeat)).encode()).hexdigest()[:12]


def saved_runs(output: Output) -> dict[str, dict[str, Any]]:
    """Read the runs that an earlier sweep saved, by their `run`."""
    if not os.path.isfile(output.path) or not (file := File.load(output.path)).data:
        return {}
    try:
        if output.format == "parquet":
            rows = open_parquet(file).data.to_pylist()
        elif output.format == "jsonl":
            rows = [json.loads(line) for line in file.data[:].splitlines()]
        else:
            reader = csv.DictReader(io.StringIO(file.data[:].decode("utf-8-sig"), newline=""))
            rows = [{key: value.removeprefix("'") for key, value in row.items()} for row in reader]
        runs = {row["run"]: row for row in rows if row["status"] and row["miner"]}
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error):
        runs = {}
    if not runs or len(runs) < len(rows):
        raise OptionError(f"{output.path} exists, and isn't a sweep to resume; remove it, or choose another --output")
    return runs

"""Knowing which of a sweep's runs are done: what names a run, and reading those that were saved."""

import csv
import hashlib
import io
import json
import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet

import gpumine
from gpumine.errors import InputError, OptionError
from gpumine.readers.sources.files import opened
from gpumine.readers.sources.opening import sources_in
from gpumine.results.writers.files import check_apart
from gpumine.results.writers.output import Output

_UNNAMED_METHOD = "tp-mine"  # of a stored run of `transitional` that names none


class DataSet(NamedTuple):
    data: object  # in a form that each run can read
    label: str
    digest: str  # of its content


def identify(data: object, reading: dict[str, Any], outputs: list[Any]) -> DataSet:
    sources: list[Any] = sources_in(data) or [None]
    digest = hashlib.sha256()
    if not all(isinstance(source, str | os.PathLike) and source != "-" for source in sources):
        loaded = gpumine.read(data, **reading)
        digest.update(pickle.dumps([value for name, value in vars(loaded).items() if name != "items"]))
        return DataSet(loaded, "in memory", digest.hexdigest())
    for output in outputs:
        check_apart(output, sources)
    for source in (file for each in sources for file in _files_in(each)):
        with opened(source) as file:
            if not os.path.isfile(source):
                raise InputError(f"{source} can be read only once, and each run reads the data; give a file")
            while block := file.read(1 << 22):
                digest.update(block)
    label = Path(sources[0]).name + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    return DataSet(sources, label, digest.hexdigest() + repr(sorted((k, str(v)) for k, v in reading.items())))


def _files_in(source: str) -> list[str]:
    return (
        sorted(str(part) for part in Path(source).rglob("*") if part.is_file()) if os.path.isdir(source) else [source]
    )


def run_key(miner: str, identity: str, settings: dict[str, str], repeat: int) -> str:
    settings = {name: value for name, value in settings.items() if (name, value) != ("method", _UNNAMED_METHOD)}
    return "r" + hashlib.sha256(repr((miner, identity, sorted(settings.items()), repeat)).encode()).hexdigest()[:12]


def saved_runs(output: Output) -> dict[str, dict[str, object]]:
    """Read the runs that an earlier sweep saved, by their `run`."""
    if not os.path.isfile(output.path):
        return {}
    with opened(output.path) as file:
        content = file.read()
    if not content:
        return {}
    try:
        if output.format == "parquet":
            rows = pyarrow.parquet.read_table(io.BytesIO(content)).to_pylist()
        elif output.format == "jsonl":
            rows = [json.loads(line) for line in content.splitlines()]
        else:
            reader = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
            rows = [{key: value.removeprefix("'") for key, value in row.items()} for row in reader]
        runs = {row["run"]: row for row in rows if row["status"] and row["miner"]}
    except (ValueError, OSError, LookupError, TypeError, AttributeError, csv.Error):
        runs = {}
    if not runs or len(runs) < len(rows):
        raise OptionError(f"{output.path} exists, and isn't a sweep to resume; remove it, or choose another --output")
    for run in runs.values():
        if run["miner"] == "transitional" and not run.get("method"):
            run["method"] = _UNNAMED_METHOD
    return runs

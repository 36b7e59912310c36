"""Seeded data for experiments, made a block at a time."""

import json
import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from gpumine.data import thresholds
from gpumine.data.names import item_names
from gpumine.errors import LimitError, OptionError, flag
from gpumine.experiments import models
from gpumine.experiments.plants import FEWEST_ROWS, PLANTS, Plant
from gpumine.keywords import Option, as_options
from gpumine.messages import counted
from gpumine.results.writers.files import check_writable, replacing
from gpumine.results.writers.output import Output
from gpumine.runtime.machine import all_cores

_BLOCK_CELLS = 1 << 20
_MOST_COLUMNS = 100_000
_DEFAULTS: dict[str, dict[str, Any]] = {
    "baskets": {"rows": 100_000, "items": 1000, "length": 10, "pattern_length": 4},
    "sensors": {"rows": 8928, "items": 1414, "density": "20%"},
    "seasonal": {"rows": 3640, "items": 20},
}
_MOST = {"rows": 2_000_000_000, "items": 10_000_000, "length": 10_000, "pattern_length": 1000}


def generate(
    kind: str,
    *,
    output: Annotated[
        str | os.PathLike[str],
        Option("PATH", "The file to write: text for baskets, and .csv or .parquet for the others.", short="-o"),
    ],
    rows: Annotated[int | None, Option("N", "How many transactions or readings.")] = None,
    items: Annotated[int | None, Option("N", "How many items, sensors or series.")] = None,
    length: Annotated[int | None, Option("N", "Baskets: the mean items in a transaction (10).")] = None,
    pattern_length: Annotated[
        int | None, Option("N", "Baskets: the mean size of the itemsets that they are made from (4).")
    ] = None,
    density: Annotated[str | None, Option("P%", "Sensors: the share of readings above 75 (20%).")] = None,
    plant: Annotated[
        Iterable[str], Option("KIND", "periodic, cycle, season or transition. May be repeated.", repeatable=True)
    ] = (),
    seed: Annotated[int, Option("N", "The same seed gives the same data (0).")] = 0,
    quiet: Annotated[bool, Option(None, "Print no summary and no progress.", short="-q")] = True,
) -> dict[str, object]:
    """Write `baskets`, `sensors` or `seasonal` data, and give its truth.

    The truth has the settings, the options that `read` needs, and for each planted pattern a miner,
    its thresholds and a row that it must report. It is saved beside the data as NAME.truth.json.
    """
    if kind not in _DEFAULTS:
        raise OptionError(f"can't generate {kind!r}; the kinds are {', '.join(_DEFAULTS)}")
    given = {"rows": rows, "items": items, "length": length, "pattern_length": pattern_length, "density": density}
    settings = _settings(kind, given)
    seed, total, plants = thresholds.whole(seed, "seed", least=0), settings["rows"], _plants(plant, settings["rows"])
    target, beside = _targets(kind, output)
    block = getattr(models, kind)(settings, plants, np.random.default_rng([seed, 0]))
    step = max(64, _BLOCK_CELLS // settings.get("length", settings["items"]))

    def part(start: int, stop: int) -> pa.RecordBatch:
        return block(np.arange(start, min(stop, total)), np.random.default_rng([seed, 1, start]))

    reading = {"time": "first"} if kind == "baskets" else {"time": "time", "above": models.HIGH}
    truth = {"kind": kind, **settings, "seed": seed, "read": reading, "planted": [each.truth for each in plants]}
    with replacing(beside) as file:
        file.write(json.dumps(truth, indent=2).encode() + b"\n")
        parts = (partial(part, start, start + step) for start in range(0, total, step))
        target.write(part(0, 1).schema, parts, all_cores(), lambda _: None)
    if not quiet:
        print(f"wrote  {counted(total, 'row')} to {output}, and the truth to {beside}", file=sys.stderr)
        print(f"read   with {as_options(reading)}", file=sys.stderr)
    return truth


def _settings(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    settings = dict(_DEFAULTS[kind])
    for name, value in given.items():
        if value is None:
            continue
        if name not in settings:
            raise OptionError(f"{flag(name)} doesn't apply to {kind}")
        settings[name] = str(value) if name == "density" else thresholds.whole(value, name)
        most = _MOST_COLUMNS if name == "items" and kind != "baskets" else _MOST.get(name)
        if most and settings[name] > most:
            raise LimitError(f"{flag(name)} {value}: the limit is {most:,}")
    return settings


def _plants(names: Iterable[str], rows: int) -> list[Plant]:
    wanted = list(dict.fromkeys(item_names(names)))
    if unknown := [name for name in wanted if name not in PLANTS]:
        raise OptionError(f"--plant {unknown[0]}: expected one of {', '.join(PLANTS)}")
    if wanted and rows < FEWEST_ROWS:
        raise OptionError(f"--plant needs at least {FEWEST_ROWS} rows")
    return [PLANTS[name](rows) for name in wanted]


def _targets(kind: str, output: Any) -> tuple[Output, Path]:
    if output in (None, "-"):
        raise OptionError("--output is needed: the data goes to a file, with its truth beside it")
    name = os.fspath(output).lower()
    if kind == "baskets" and name.endswith((".parquet", ".xlsx", ".jsonl")):
        raise OptionError(f"{output}: baskets are written as text, so end the name in .tsv or .tsv.gz")
    check_writable(output)
    target = Output(output, "baskets", name.endswith(".gz")) if kind == "baskets" else Output.of(output, None, False)
    if target.format == "jsonl":
        raise OptionError(f"{output}: readings are written as .csv, .csv.gz or .parquet")
    check_writable(beside := Path(f"{os.fspath(output)}.truth.json"))
    return target, beside

"""Seeded data for experiments, made a block at a time."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine import thresholds
from gpumine.database import item_names
from gpumine.engine.machine import all_cores
from gpumine.errors import LimitError, OptionError, flag
from gpumine.experiments.plants import FEWEST_ROWS, PLANTS, Plant
from gpumine.experiments.quest import Quest
from gpumine.results.files import check_writable, replacing
from gpumine.results.result import name_lists
from gpumine.results.writers import Output
from gpumine.wording import counted

HIGH = 75  # a reading above this is an item

_BLOCK_CELLS = 1 << 20
_DEFAULTS = {
    "baskets": {"rows": 100_000, "items": 1000, "length": 10, "pattern_length": 4},
    "sensors": {"rows": 8928, "items": 1414, "density": "20%"},
    "seasonal": {"rows": 3640, "items": 20},
}
_MOST = {"rows": 2_000_000_000, "items": 10_000_000, "length": 10_000, "pattern_length": 1000}

Block = Callable[[np.ndarray, np.random.Generator], pa.RecordBatch]


def generate(
    kind: str,
    *,
    output: str | os.PathLike[str],
    rows: int | None = None,
    items: int | None = None,
    length: int | None = None,
    pattern_length: int | None = None,
    density: str | None = None,
    plant: Iterable[str] = (),
    seed: int = 0,
    quiet: bool = True,
) -> dict[str, Any]:
    """Write `baskets`, `sensors` or `seasonal` data, and give its truth.

    The truth has the settings, the options that `read` needs, and for each planted pattern a miner,
    its thresholds and a row that it must report. It is saved beside the data as NAME.truth.json.
    """
    if kind not in _DEFAULTS:
        raise OptionError(f"can't generate {kind!r}; the kinds are {', '.join(_DEFAULTS)}")
    given = {"rows": rows, "items": items, "length": length, "pattern_length": pattern_length, "density": density}
    settings: dict[str, Any] = dict(_DEFAULTS[kind])  # type: ignore[call-overload]
    for name, value in given.items():
        if value is not None and name not in settings:
            raise OptionError(f"{flag(name)} doesn't apply to {kind}")
        if value is not None:
            settings[name] = str(value) if name == "density" else thresholds.whole(value, name)
            most = 100_000 if name == "items" and kind != "baskets" else _MOST.get(name)
            if most and settings[name] > most:
                raise LimitError(f"{flag(name)} {value}: the limit is {most:,}")
    seed, total, plants = thresholds.whole(seed, "seed", least=0), settings["rows"], _plants(plant, settings["rows"])
    target, beside = _targets(kind, output)
    make = {"baskets": _baskets, "sensors": _sensors, "seasonal": _seasonal}[kind]
    block = make(settings, plants, np.random.default_rng([seed, 0]))
    step = max(64, _BLOCK_CELLS // settings.get("length", settings["items"]))

    def part(start: int, stop: int) -> pa.RecordBatch:
        return block(np.arange(start, min(stop, total)), np.random.default_rng([seed, 1, start]))

    reading = {"time": "first"} if kind == "baskets" else {"time": "time", "above": HIGH}
    truth = {"kind": kind, **settings, "seed": seed, "read": reading, "planted": [each.truth for each in plants]}
    with replacing(beside) as file:
        file.write(json.dumps(truth, indent=2).encode() + b"\n")
        parts = (partial(part, start, start + step) for start in range(0, total, step))
        target.write(part(0, 1).schema, parts, all_cores(), lambda _: None)
    if not quiet:
        options = " ".join(f"{flag(name)} {value}" for name, value in reading.items())
        print(
            f"wrote  {counted(total, 'row')} to {output}, and the truth to {beside}\nread   with {options}",
            file=sys.stderr,
        )
    return truth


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


def _planted(plants: list[Plant], at: np.ndarray) -> dict[str, np.ndarray]:
    return {item: rows for each in plants for item, rows in zip(each.items, each.present(at), strict=True)}


def _baskets(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
    quest = Quest(settings["items"], settings["length"], settings["pattern_length"], random)
    extra = pa.array([item for each in plants for item in each.items], pa.string())
    names = pa.concat_arrays([pa.array(np.arange(settings["items"])).cast(pa.string()), extra])

    def block(at: np.ndarray, random: np.random.Generator) -> pa.RecordBatch:
        offsets, codes = quest.baskets(len(at), random)
        for code, present in enumerate(_planted(plants, at).values(), settings["items"]):
            codes = np.insert(codes, offsets[1:][present], code)
            offsets[1:] += np.cumsum(present, dtype=np.int32)
        return pa.record_batch({"time": at + 1, "items": name_lists(offsets, codes, names)})

    return block


def _readings(at: np.ndarray, scores: np.ndarray, cut: float, stem: str, plants: list[Plant]) -> pa.RecordBatch:
    """Turn standard scores, a row for each series, into readings that are above HIGH past `cut`."""
    values = np.floor(10 * (HIGH + 15 * (scores - cut)) + 1) / 10
    columns = {f"{stem}{index + 1:0{len(str(len(values)))}}": series for index, series in enumerate(values)}
    return pa.record_batch(
        {"time": at + 1} | columns | {k: np.where(v, 90.0, 10.0) for k, v in _planted(plants, at).items()}
    )


def _sensors(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
    """Each sensor follows a day of 288 rows, the slow waves of its region, and noise of its own."""
    density = thresholds.percentage(settings["density"], "density")
    if density.value in (0, 1):
        raise density.refuse("it must lie strictly between 0% and 100%")
    count, waves, cut = settings["items"], 12, NormalDist().inv_cdf(1 - float(density.value))
    region = random.integers(0, regions := count // 20 + 1, count)
    speeds, phases = 2 * np.pi / random.uniform(30, 600, (regions, waves, 1)), random.uniform(0, 7, (regions, waves, 1))

    def block(at: np.ndarray, random: np.random.Generator) -> pa.RecordBatch:
        regional = np.sin(speeds * at + phases).sum(axis=1) * (2 / waves) ** 0.5
        daily = 2**0.5 * np.sin(2 * np.pi * at / 288)
        scores = 0.8 * regional[region] + 0.4 * daily + 0.2**0.5 * random.standard_normal((count, len(at)))
        return _readings(at, scores, cut, "sensor", plants)

    return block


def _seasonal(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
    """Each series follows a year of 364 rows, at a phase and strength of its own, and noise."""
    count = settings["items"]
    phases, strengths = random.uniform(0, 2 * np.pi, (count, 1)), random.uniform(0.5, 0.98, (count, 1))

    def block(at: np.ndarray, random: np.random.Generator) -> pa.RecordBatch:
        yearly = 2**0.5 * np.sin(2 * np.pi * np.arange(364) / 364 + phases)[:, at % 364]
        scores = strengths * yearly + np.sqrt(1 - strengths**2) * random.standard_normal((count, len(at)))
        return _readings(at, scores, 0.6, "series", plants)

    return block

"""The kinds of generated data. Each gives a function that makes the block of some rows."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.data import thresholds
from gpumine.experiments.plants import Plant
from gpumine.experiments.quest import Quest
from gpumine.results.arrays import name_lists

HIGH = 75  # a reading above this is an item

type Block = Callable[[np.ndarray, np.random.Generator], pa.RecordBatch]


def _planted(plants: list[Plant], at: np.ndarray) -> dict[str, np.ndarray]:
    return {item: rows for each in plants for item, rows in zip(each.items, each.present(at), strict=True)}


def baskets(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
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
    planted = {item: np.where(present, 90.0, 10.0) for item, present in _planted(plants, at).items()}
    return pa.record_batch({"time": at + 1} | columns | planted)


def sensors(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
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


def seasonal(settings: dict[str, Any], plants: list[Plant], random: np.random.Generator) -> Block:
    """Each series follows a year of 364 rows, at a phase and strength of its own, and noise."""
    count = settings["items"]
    phases, strengths = random.uniform(0, 2 * np.pi, (count, 1)), random.uniform(0.5, 0.98, (count, 1))

    def block(at: np.ndarray, random: np.random.Generator) -> pa.RecordBatch:
        yearly = 2**0.5 * np.sin(2 * np.pi * np.arange(364) / 364 + phases)[:, at % 364]
        scores = strengths * yearly + np.sqrt(1 - strengths**2) * random.standard_normal((count, len(at)))
        return _readings(at, scores, 0.6, "series", plants)

    return block

"""What was read, and thresholds worth trying on it."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpumine.algorithms.itemsets import items as item_counts
from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.data.clock import ROUND_SECONDS, median_gap
from gpumine.data.database import Database
from gpumine.errors import DeviceError
from gpumine.keywords import as_options
from gpumine.messages import counted, printable
from gpumine.miners.common.advice import Retry, falling
from gpumine.miners.frequent import frequent
from gpumine.miners.recurring import recurring
from gpumine.readers.whole import read
from gpumine.runtime.machine import Machine, all_cores
from gpumine.runtime.probe import find_device

READABLE = 100  # patterns


@dataclass(frozen=True, repr=False)
class Info:
    """Facts about some data, by label. `suggested` has keywords for `gpumine.periodic`, if any would do."""

    facts: list[tuple[str, str]]
    suggested: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join(f"{label:<14}{printable(text)}" for label, text in self.facts)


def info(data: Any = None) -> Info:
    """Describe some data and suggest thresholds for it or, with none, list the devices."""
    if data is None:
        try:
            gpu = find_device()
            cuda = f"{gpu.name}, {gpu.free_bytes() / 2**30:.1f} GiB free"
        except DeviceError as error:
            cuda = f"none: {error}"
        return Info([("cpu", counted(all_cores(), "core")), ("cuda", cuda)], {})
    database = read(data)
    notes = [("note", note) for note in database.notes]
    if not isinstance(database, Database):
        return Info([("read", str(database)), *notes], {})
    clock, ticks, events = database.clock, database.stamps.ticks, len(database.codes)
    gaps = np.diff(ticks)[ticks[1:] > ticks[:-1]]
    supports = item_counts.supports(database.transactions)
    density, width = events / max(len(supports), 1) / len(database), events / len(database)
    commonest = np.argsort(-supports, kind="stable")[:8]
    facts = [
        ("transactions", f"{len(database):,}, at {counted(len(gaps) + 1, 'distinct time')}"),
        ("items", f"{len(supports):,}"),
        ("span", f"{database.stamps.label(0)} to {database.stamps.label(-1)}"),
        (
            "typical gap",
            f"{clock.gap(median_gap(gaps))} (longest {clock.gap(int(gaps.max()))})" if len(gaps) else "none",
        ),
        ("density", f"{density:.2%}, {width:.1f} items a transaction"),
        ("commonest", ", ".join(f"{database.names[code]} ({supports[code]:,})" for code in commonest) or "none"),
        *(("level", f"{name}: {low:g} to {high:g}") for name, (low, high) in list(database.levels.items())[:60]),
        *notes,
    ]
    suggested, outcome = _suggest(database, commonest[supports[commonest] > 1])
    options = as_options(suggested)
    facts.append(("try", f"{options} ({outcome})" if options else outcome))
    return Info(facts + (_for_other_miners(database, str(suggested["period"])) if suggested else []), suggested)


def _for_other_miners(database: Database, period: str) -> list[tuple[str, str]]:
    """Suggest thresholds that have been seen to give a readable answer."""
    supports = falling(int(item_counts.supports(database.transactions).max()), 2)
    trials: dict[str, tuple[Callable[..., Sized | int], dict[str, str], str]] = {
        "frequent": (frequent, {}, "min_support"),
        "recurring": (recurring, {"period": period}, "min_occurrences"),
    }
    lines = []
    for name, (miner, fixed, keyword) in trials.items():
        for found in Retry(miner, database, fixed, {keyword: supports}).suggestions(READABLE):
            lines.append((name, f"{as_options(fixed)} {found}".strip()))
    return lines


def _suggest(database: Database, common: np.ndarray) -> tuple[dict[str, Any], str]:
    """Take the period from the common items' typical gap, and min_ps from the strongest patterns."""
    if not len(common):
        return {}, "no item occurs twice, so there are no patterns; check the reading options"
    data = database.transactions
    gaps = np.concatenate([np.diff(data.times[item_counts.rows_with(data, (item,))]) for item in common])
    period = _rounded_up(median_gap(gaps[gaps > 0]), database) if gaps.any() else 0
    problem, machine = Problem(data, min(period, database.span)), Machine("cpu", all_cores())
    scores = itemsets.top(problem, Query(1), READABLE + 1, machine, READABLE + 1).measure
    suggested = {"period": database.clock.gap(period), "min_ps": int(scores.min()) + (len(scores) > READABLE)}
    rows = int((scores >= suggested["min_ps"]).sum())
    if rows < READABLE // 10 and len(scores) > READABLE:  # a crowd of patterns is tied at the cut
        closed = {"period": suggested["period"], "closed": True, "top": READABLE}
        return closed, "many patterns are tied, so this keeps the distinct ones"
    return suggested, counted(rows, "pattern")


def _rounded_up(ticks: int, database: Database) -> int:
    clock = database.clock
    if clock.dated and ticks > clock.per_unit:
        day = 86400 * clock.per_unit
        return next((s * clock.per_unit for s in ROUND_SECONDS if s * clock.per_unit >= ticks), -(-ticks // day) * day)
    unit = int(10 ** max(0, len(str(ticks)) - 2))
    return -(-ticks // unit) * unit

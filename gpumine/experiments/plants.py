"""Patterns to plant in generated data. Each has items of its own, and knows the truth about them.

Rows are numbered from 0 here, and a row's timestamp is one more.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Plant(NamedTuple):
    items: list[str]
    present: Callable[[np.ndarray], list[np.ndarray]]  # for each item, the rows that hold it
    truth: dict[str, Any]  # a miner, its thresholds, and fields of a row that it must report


def periodic(rows: int) -> Plant:
    """Three items at every fifth row, for 100 rows in each 200."""
    bursts, rest = divmod(rows, 200)
    last = -(-min(rest, 100) // 5)
    found = {
        "items": ["P1", "P2", "P3"],
        "support": 20 * bursts + last,
        "period_support": 19 * bursts + max(last - 1, 0),
    }
    truth = {"miner": "periodic", "options": {"period": 5, "min_ps": found["period_support"]}, "row": found}
    return Plant(["P1", "P2", "P3"], lambda at: [(at % 5 == 0) & (at % 200 < 100)] * 3, truth)


def cycle(rows: int) -> Plant:
    """Two items at offsets 3 and 7 of a period of 24, in nine segments of each ten."""
    segments = rows // 24
    found = {"period": 24, "offsets": [3, 7], "items": ["C1", "C2"], "support": segments - segments // 10}
    truth = {
        "miner": "cycles",
        "options": {"period": 24, "min_support": found["support"], "max_length": 2},
        "row": found,
    }
    return Plant(["C1", "C2"], lambda at: [(at % 24 == offset) & (at // 24 % 10 < 9) for offset in (3, 7)], truth)


def season(rows: int) -> Plant:
    """One item that contains another, in the first 20 of each 91 granules of four rows."""
    years, rest = divmod(rows // 4, 91)
    options = {
        "granule": 4,
        "max_period": 1,
        "min_density": 20,
        "min_seasons": years + (rest >= 20),
        "distance": "72:72",
    }
    truth = {
        "miner": "seasonal",
        "options": options | {"max_length": 2},
        "row": {"events": ["S1", "S2"], "relations": ["contains"]},
    }
    return Plant(["S1", "S2"], lambda at: [(at % 364 < 80) & inside for inside in (at % 4 < 3, at % 4 == 1)], truth)


def transition(rows: int) -> Plant:
    """Two items in every twentieth row, and from about 60% of the rows on in every second."""
    first = rows * 3 // 100 * 20
    options = {"method": "likelihood", "min_support": "4%", "min_change": "75%", "max_length": 2}
    truth = {"miner": "transitional", "options": options, "row": {"items": ["T1"], "direction": "up", "time": first}}
    return Plant(["T1", "T2"], lambda at: [(at + 1) % np.where(at < first, 20, 2) == 0] * 2, truth)


PLANTS = {plant.__name__: plant for plant in (periodic, cycle, season, transition)}
FEWEST_ROWS = 400  # that every plant needs

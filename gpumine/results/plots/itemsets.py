"""Itemsets on a timeline, or on a map."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from gpumine.data.clock import Stamps
from gpumine.data.neighbours import Places, key_for
from gpumine.errors import InputError
from gpumine.messages import listed
from gpumine.results.display.tables import Row
from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import BLUE, GREY, ORANGE, PALE

if TYPE_CHECKING:
    from gpumine.results.itemsets import ItemsetPatterns


_COLOURS = [*colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9]), "black"]  # grey is for the other items
_NUDGE = 3.5  # points
_RESOLUTION = 2500  # marks closer than this part of the axis are drawn as one


def draw(result: "ItemsetPatterns", top: int | None = None, locations: object = None) -> Figure:
    if locations is None:
        return _timeline(result, result.leaders(top or 12))
    places = result.mined.read_locations(locations)
    rows = result.leaders(top or (len(_COLOURS) if result.mined.distinct else 6))
    if not any(_located(result, row, places).size for row in rows):
        raise InputError(f"the locations are of {listed(list(places), 3)}, and none of {listed(rows[0]['items'], 3)}")
    return (_one_map if result.mined.distinct else _maps)(result, rows, places)


def _timeline(result: "ItemsetPatterns", rows: list[Row]) -> Figure:
    database, clock, stamps = result.database, result.database.clock, result.database.stamps
    period = "" if result.period is None else f", at a period of {clock.gap(result.period)}"
    figure = canvas.new_figure(1.5 + 0.38 * len(rows), canvas.strongest(len(rows), result) + period)
    axes, grain = canvas.tidy(figure.subplots()), max(1, database.span // _RESOLUTION)
    for place, row in enumerate(rows):
        held = database.rows_with(row["items"]) if database.has(row["items"]) else np.empty(0, int)
        joined = result.joined(row["items"], held)
        starts, ends, stray = (canvas.time_of(clock, ticks) for ticks in _runs(stamps[held], joined, grain))
        canvas.spans(axes, starts, ends, place - 0.34, 0.48)
        axes.vlines(stray, place + (0.17 if period else -0.34), place + 0.36, color=GREY, linewidth=0.6)
    axes.set_yticks(range(len(rows)), [canvas.label(" + ".join(row["items"])) for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    canvas.time_axis(axes, clock, *(stamps.local[[0, -1]] if len(stamps) else (0, 1)))
    canvas.side_labels(axes, [_score(result, row) for row in rows], result.strength)
    if period:
        keys = [Patch(color=BLUE), Line2D([], [], color=GREY, marker="|", linestyle="")]
        canvas.legend(figure, keys, ["spell" if "spells" in rows[0] else "periodic run", "stray occurrence"])
    return figure


def _runs(found: Stamps, joined: np.ndarray, grain: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the starts and ends of the periodic runs, and the occurrences outside them, all at least `grain` apart."""
    before, after = np.append(False, joined)[: len(found)], np.append(joined, False)[: len(found)]
    starts, ends, stray = (found.local[which] for which in (after & ~before, before & ~after, ~before & ~after))
    apart = np.flatnonzero(starts[1:] - ends[:-1] >= grain)
    stray = stray[np.unique(stray // grain, return_index=True)[1]]
    return np.append(starts[:1], starts[apart + 1]), np.append(ends[apart], ends[-1:]), stray


def _score(result: "ItemsetPatterns", row: Row) -> str:
    return f"{result.readable(row)[result.strength]:,}" + (" (vanished)" if row.get("change") == "vanished" else "")


def _located(result: "ItemsetPatterns", row: Row, places: Places) -> np.ndarray:
    """Give the latitudes and the longitudes of those items that have a place."""
    keys = (key_for(item, places, result.database.owners) for item in row["items"])
    return np.array([places[key] for key in keys if key is not None]).reshape(-1, 2).T


def _shape(north: np.ndarray, east: np.ndarray) -> float:
    return float(np.clip((np.ptp(north) + 1e-9) / (np.ptp(east) * np.cos(np.radians(north.mean())) + 1e-9), 0.5, 1.3))


def _maps(result: "ItemsetPatterns", rows: list[Row], places: Places) -> Figure:
    north, east = np.array(list(places.values())).T
    height = 0.8 + -(-len(rows) // 3) * (min(4.5, 8 / min(3, len(rows)) * _shape(north, east)) + 0.75)
    figure = canvas.new_figure(height, canvas.strongest(len(rows), result))
    for axes, row in zip(canvas.panels(figure, len(rows), 3, sharex=True, sharey=True), rows, strict=True):
        own_north, own_east = _located(result, row, places)
        axes.scatter(east, north, s=10 if len(places) > 30 else 30, color=PALE, linewidth=0)
        axes.scatter(own_east, own_north, s=36, color=ORANGE, edgecolor="white", linewidth=0.5)
        lacking = len(row["items"]) - len(own_north)
        caption = f"{result.strength} {_score(result, row)}" + (f"; {lacking} not located" if lacking else "")
        axes.set_title(f"{canvas.label(' + '.join(row['items']), 36)}\n{caption}", fontsize=8.5)
        canvas.map_axes(axes, float(north.mean()))
    figure.supxlabel("longitude", fontsize=9)
    figure.supylabel("latitude", fontsize=9)
    return figure


def _one_map(result: "ItemsetPatterns", rows: list[Row], places: Places) -> Figure:
    """Patterns that share no item can share a map. Each is numbered by its row."""
    north, east = np.array(list(places.values())).T
    figure = canvas.new_figure(2.2 + min(7.0, 8 * _shape(north, east)), canvas.strongest(len(rows), result))
    axes, keys, names = canvas.tidy(figure.subplots()), [], []
    axes.scatter(east, north, s=14, color=PALE, linewidth=0)
    for number, (row, colour) in enumerate(zip(rows, cycle(_COLOURS)), 1):
        own_north, own_east = _located(result, row, places)
        # Patterns are nudged to alternate sides, so that the two directions of a road don't hide each other.
        aside = _NUDGE * (-1) ** number * _across(own_north, own_east)
        keys.append(axes.scatter(own_east, own_north, s=40, color=colour, edgecolor="white", linewidth=0.5))
        keys[-1].set_offset_transform(offset_copy(axes.transData, figure.figure, aside[0], aside[1], "points"))
        items = f"{canvas.label(row['items'][0], 14, 1)} and {len(row['items']) - 1} more"
        names.append(f"{number}: {items}, {result.habit(row['items']) or _score(result, row)}")
        if len(own_north):
            beside = {"xytext": 4.5 * aside, "textcoords": "offset points", "ha": "center", "va": "center"}
            axes.annotate(str(number), (own_east.mean(), own_north.mean()), color=colour, weight="bold", **beside)  # type: ignore[arg-type]
    canvas.map_axes(axes, float(north.mean()))
    axes.set(xlabel="longitude", ylabel="latitude")
    canvas.legend(figure, keys, names, columns=2)
    return figure


def _across(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """Give the upward direction at right angles to the line that some places follow."""
    direction = np.linalg.eigh(np.cov(east, north))[1][:, 0] if len(north) > 1 else np.array([0.0, 1.0])
    return np.asarray(direction * np.copysign(1, direction[1]))

"""Periodic patterns on a timeline, or on a map."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gpumine.data.clock import Stamps
from gpumine.errors import InputError
from gpumine.messages import listed
from gpumine.results.display.tables import Row
from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import BLUE, GREY, ORANGE, PALE

if TYPE_CHECKING:
    from gpumine.results.periodic import PeriodicPatterns


_RESOLUTION = 2500  # marks closer than this part of the axis are drawn as one


def draw(result: "PeriodicPatterns", top: int | None = None, locations: object = None) -> Figure:
    if locations is not None:
        return _map(result, result.leaders(top or 6), result.read_locations(locations))
    return _timeline(result, result.leaders(top or 12))


def _timeline(result: "PeriodicPatterns", rows: list[Row]) -> Figure:
    database, clock, stamps = result.database, result.database.clock, result.database.stamps
    title = f"{canvas.strongest(len(rows), result)}, at a period of {clock.gap(result.period)}"
    figure = canvas.new_figure(1.5 + 0.38 * len(rows), title)
    axes, grain = canvas.tidy(figure.subplots()), max(1, database.span // _RESOLUTION)
    for place, row in enumerate(rows):
        found = stamps[database.rows_with(row["items"]) if database.has(row["items"]) else slice(0)]
        starts, ends, stray = (canvas.time_of(clock, ticks) for ticks in _runs(found, result.period, grain))
        canvas.spans(axes, starts, ends, place - 0.34, 0.48)
        axes.vlines(stray, place + 0.17, place + 0.36, color=GREY, linewidth=0.6)
    axes.set_yticks(range(len(rows)), [canvas.label(" + ".join(row["items"])) for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    canvas.time_axis(axes, clock, *(stamps.local[[0, -1]] if len(stamps) else (0, 1)))
    counts = axes.secondary_yaxis("right")
    counts.set_yticks(range(len(rows)), list(map(_score, rows)))
    counts.tick_params(length=0, labelsize=8.5)
    counts.spines["right"].set_visible(False)
    counts.set_ylabel("period-support", fontsize=9)
    keys = [Patch(color=BLUE), Line2D([], [], color=GREY, marker="|", linestyle="")]
    canvas.legend(figure, keys, ["periodic run", "stray occurrence"])
    return figure


def _runs(found: Stamps, period: int, grain: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the starts and ends of the periodic runs, and the occurrences outside them, all at least `grain` apart."""
    joined = np.diff(found.ticks) <= period
    before, after = np.append(False, joined)[: len(found)], np.append(joined, False)[: len(found)]
    starts, ends, stray = (found.local[which] for which in (after & ~before, before & ~after, ~before & ~after))
    apart = np.flatnonzero(starts[1:] - ends[:-1] >= grain)
    stray = stray[np.unique(stray // grain, return_index=True)[1]]
    return np.append(starts[:1], starts[apart + 1]), np.append(ends[apart], ends[-1:]), stray


def _score(row: Row) -> str:
    return f"{row['period_support']:,}" + (" (vanished)" if row.get("change") == "vanished" else "")


def _map(result: "PeriodicPatterns", rows: list[Row], places: dict[str, tuple[float, float]]) -> Figure:
    def place_of(item: str) -> Any:
        return places.get(item, places.get(item.rpartition("=")[0]))  # a level is where its series is

    if not any(place_of(item) for row in rows for item in row["items"]):
        raise InputError(f"the locations are of {listed(list(places), 3)}, and none of {listed(rows[0]['items'], 3)}")
    north, east = np.array(list(places.values())).T
    shape = np.clip((np.ptp(north) + 1e-9) / (np.ptp(east) * np.cos(np.radians(north.mean())) + 1e-9), 0.5, 1.3)
    columns = min(3, len(rows))
    height = 0.8 + -(-len(rows) // 3) * (min(4.5, 8 / columns * shape) + 0.75)
    figure = canvas.new_figure(height, canvas.strongest(len(rows), result))
    for axes, row in zip(canvas.panels(figure, len(rows), 3, sharex=True, sharey=True), rows, strict=True):
        known = [place for item in row["items"] if (place := place_of(item))]
        axes.scatter(east, north, s=10 if len(places) > 30 else 30, color=PALE, linewidth=0)
        axes.scatter([p[1] for p in known], [p[0] for p in known], s=36, color=ORANGE, edgecolor="white", linewidth=0.5)
        lacking = len(row["items"]) - len(known)
        caption = f"period-support {row['period_support']:,}" + (f"; {lacking} not located" if lacking else "")
        axes.set_title(f"{canvas.label(' + '.join(row['items']), 36)}\n{caption}", fontsize=8.5)
        canvas.map_axes(axes, float(north.mean()))
    figure.supxlabel("longitude", fontsize=9)
    figure.supylabel("latitude", fontsize=9)
    return figure

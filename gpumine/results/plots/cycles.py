"""The cells of cycles: offset by item or, for a track, on its grid."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpumine.data.grid import Grid
from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import PALE

if TYPE_CHECKING:
    from gpumine.results.cycles import Cycles


_ITEMS = 25


def draw(result: "Cycles", period: int | None = None) -> Figure:
    """Draw one period: by default, that of the strongest cycle."""
    period = period or result.leaders(1)[0]["period"]
    shares = result.cells(period)
    if not shares:
        return canvas.blank(f"None of the strongest cycles has a period of {period}")
    items = list(dict.fromkeys(item for _, item in shares))
    which = "strongest cycles" if len(result) > result.pooled_rows else "cycles"
    title = f"Cells of the {which} at a period of {result.steps.spell(period)}"
    if len(items) > _ITEMS:
        title += f": {_ITEMS} of {len(items):,} items"
    items, grid = sorted(items[:_ITEMS]), result.database.grid
    figure = canvas.new_figure(max(3.8 if grid else 2.2, 1.3 + 0.22 * len(items)), title)
    if grid:
        place, axes = figure.subplots(1, 2, width_ratios=[2, 3])
        _draw_grid(canvas.tidy(place), grid, result.database.items, shares)
    else:
        axes = figure.subplots()
    drawn = {(offset, items.index(item)): share for (offset, item), share in shares.items() if item in items}
    squares = _squares(
        [(offset - 0.5, at - 0.4, 1, 0.8) for offset, at in drawn], list(drawn.values()), shares.values()
    )
    canvas.tidy(axes).add_collection(squares)
    axes.set(xlim=(-0.5, period - 0.5), ylim=(len(items) - 0.5, -0.5))
    axes.set_yticks(range(len(items)), [canvas.label(item, lines=1) for item in items])
    step = next((period // parts for parts in (7, 6, 8, 5, 4) if period % parts == 0), None)
    axes.xaxis.set_major_locator(ticker.MultipleLocator(step) if step else ticker.MaxNLocator(7, integer=True))
    axes.xaxis.set_major_formatter(lambda offset, _: result.moment(period, int(offset)) if 0 <= offset < period else "")
    axes.set_xlabel("offset in the period", fontsize=9)
    bar = figure.colorbar(squares, ax=axes, format=ticker.PercentFormatter(1), aspect=10 + len(items))
    bar.set_label("share of segments", fontsize=9)
    bar.ax.tick_params(labelsize=8.5)
    return figure


def _squares(
    boxes: list[tuple[float, float, float, float]], shares: list[float], scale: Collection[float]
) -> PatchCollection:
    patches = [Rectangle((left, bottom), width, height) for left, bottom, width, height in boxes]
    squares = PatchCollection(patches, array=shares, cmap="viridis_r", edgecolor="face", linewidth=0.3)
    squares.set_clim(min(min(scale), 0.9 * max(scale)), max(scale))
    return squares


def _draw_grid(axes: Axes, grid: Grid, visited: list[str], shares: dict[tuple[int, str], float]) -> None:
    def box(cell: str) -> tuple[float, float, float, float]:
        south, west, north, east = grid.bounds(cell)
        return west + 360 * (west < grid.west), south, east - west, north - south  # on past the antimeridian

    def centre(cell: str) -> tuple[float, float]:
        left, bottom, width, height = box(cell)
        return bottom + height / 2, left + width / 2

    best = dict[str, float]()
    for (_, cell), share in shares.items():
        best.setdefault(cell, share)
    boxes = [Rectangle((left, bottom), *size) for left, bottom, *size in map(box, visited[:20_000])]
    axes.add_collection(PatchCollection(boxes, facecolor=PALE, edgecolor="white", linewidth=0.3))
    axes.add_collection(_squares([box(cell) for cell in best], list(best.values()), shares.values()))
    cell = next(iter(best))
    axes.annotate(
        cell,
        centre(cell)[::-1],
        (25, 20),
        textcoords="offset points",
        fontsize=8.5,
        arrowprops={"arrowstyle": "-"},
    )
    points = np.array([centre(cell) for cell in best])
    reach = 0.7 * np.ptp(points, axis=0).max() + 3 * max(box(cell)[2:]) or 0.01
    north, east = (points.min(axis=0) + points.max(axis=0)) / 2
    axes.set(xlim=(east - reach, east + reach), ylim=(north - reach, north + reach))
    canvas.map_axes(axes, north)
    axes.set_xlabel("longitude", fontsize=9)
    axes.set_ylabel("latitude", fontsize=9)
    axes.set_title("grey cells were visited, but are in no cycle", fontsize=8.5)

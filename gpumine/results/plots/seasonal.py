"""Each seasonal pattern's seasons, beside a diagram of its intervals."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import ORANGE

if TYPE_CHECKING:
    from gpumine.results.seasonal import SeasonalPatterns


def draw(result: "SeasonalPatterns", top: int = 8) -> Figure:
    rows, clock = result.leaders(top), result.starts.clock
    heights = np.array([len(row["events"]) + 0.9 for row in rows])
    figure = canvas.new_figure(1.3 + 0.19 * heights.sum(), canvas.strongest(len(rows), result))
    diagram, seasons = map(canvas.tidy, figure.subplots(1, 2, sharey=True, width_ratios=[1, 4]))
    places, names = list[float](), list[str]()
    for row, top_edge, height in zip(rows, np.cumsum(heights) - heights, heights, strict=True):
        lines = top_edge + 0.95 + np.arange(len(row["events"]))
        starts, ends = _arrangement(len(lines), row["relations"])
        diagram.barh(lines, (ends - starts) / ends.max(), 0.55, starts / ends.max(), color=ORANGE)
        places, names = [*places, *lines], [*names, *(canvas.label(event, 34, 1) for event in row["events"])]
        starts, ends = canvas.time_of(clock, np.array(result.extents(row))).T
        canvas.spans(seasons, starts, ends, top_edge + height / 2 - 0.5, 1)
        for axes in (diagram, seasons):
            axes.axhline(top_edge, color=canvas.PALE, linewidth=0.6)
    diagram.set_yticks(places, names)
    diagram.set(ylim=(heights.sum(), 0), xlim=(-0.05, 1.05), xticks=[])
    for axes, title in ((diagram, "within a granule"), (seasons, "seasons")):
        axes.set_title(title, fontsize=9)
        axes.tick_params(axis="y", length=0)
    canvas.time_axis(seasons, clock, result.starts.local[0], result.ends.local[-1], 11)
    return figure


def _arrangement(count: int, relations: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Find starts and ends that have the relations, by pushing each past those that must precede it."""
    later = [(2 * at + 1, 2 * at, 3) for at in range(count)] + [(2 * at + 2, 2 * at, 1) for at in range(count - 1)]
    for (a, b), relation in zip(combinations(range(count), 2), relations, strict=True):
        follows, contains = [(2 * b, 2 * a + 1, 1)], [(2 * a + 1, 2 * b + 1, 1)]
        overlaps = [(2 * a + 1, 2 * b, 1), (2 * b + 1, 2 * a + 1, 1)]
        later += {"follows": follows, "contains": contains, "overlaps": overlaps}[relation]
    points = np.zeros(2 * count)
    for _ in points:
        for point, earlier, gap in later:
            points[point] = max(points[point], points[earlier] + gap)
    return points[::2], points[1::2]

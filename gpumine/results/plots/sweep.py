"""Time, memory and patterns against what a sweep varied."""

from collections import defaultdict
from statistics import median
from typing import TYPE_CHECKING, Any

from matplotlib import ticker
from matplotlib.figure import Figure

from gpumine.results.plots import canvas

if TYPE_CHECKING:
    from gpumine.results.sweep import Sweep


_MEASURES = (
    ("mine_seconds", "mining time (s)", 1),
    ("peak_host_bytes", "peak host memory (MiB)", 2**-20),
    ("patterns", "patterns", 1),
)


def draw(result: "Sweep", against: str | None = None) -> Figure:
    """Draw medians over the repeats against one setting, by default the first, with a line for each of the rest."""
    runs = list(result)
    against = against or next(iter(result.varied), "repeat")
    values = list(dict.fromkeys(run[against] for run in runs))
    numeric = all(isinstance(value, int | float) for value in values)
    lines: dict[str, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for run in (run for run in runs if run["status"] == "ok"):
        name = ", ".join(f"{key}={run[key]}" for key in result.varied if key != against)
        lines[name][run[against] if numeric else values.index(run[against])].append(run)
    if not lines:
        return canvas.blank("No run finished")
    unfinished = sum(run["status"] != "ok" for run in runs)
    title = canvas.label(f"{runs[0]['miner']} on {', '.join(dict.fromkeys(run['data'] for run in runs))}", 60, 1)
    if unfinished:
        title += f" ({unfinished} unfinished runs left out)"
    figure = canvas.new_figure(3.1 + 0.2 * (len(lines) // 3), title)
    for axes, (column, heading, scale) in zip(canvas.panels(figure, 3, 3), _MEASURES, strict=True):
        for index, points in enumerate(lines.values()):
            heights = [scale * median(run[column] for run in points[x]) for x in sorted(points)]
            axes.plot(sorted(points), heights, marker="osD^v"[index % 5], markersize=4, linewidth=1.3)
        low, high = axes.dataLim.intervaly
        if low > 0 and high > 30 * low:
            axes.set_yscale("log")
        else:
            axes.set_ylim(0, 1.1 * high or 1)
            axes.yaxis.set_major_formatter(ticker.EngFormatter(sep="") if column == "patterns" else "{x:g}")
        if not numeric:
            crowded = sum(len(str(value)) + 2 for value in values) > 30
            labels = [canvas.label(str(value), 16, 1) for value in values]
            axes.set_xticks(range(len(values)), labels, rotation=40 * crowded, ha="right" if crowded else "center")
        axes.set_title(heading, fontsize=9)
        axes.set_xlabel(against, fontsize=9)
    if len(lines) > 1:
        canvas.legend(figure, axes.lines, [canvas.label(name, lines=1) for name in lines])
    return figure

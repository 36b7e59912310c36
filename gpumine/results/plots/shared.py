"""How many groups share each pattern."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpumine.results.plots import canvas

if TYPE_CHECKING:
    from gpumine.results.groups import SharedPatterns


def draw(result: "SharedPatterns", top: int | None = None) -> Figure:
    rows = result.leaders(top or 15)
    figure = canvas.new_figure(1.3 + 0.34 * len(rows), canvas.strongest(len(rows), result))
    axes = canvas.tidy(figure.subplots())
    axes.barh(range(len(rows)), [row["groups"] for row in rows], color=canvas.BLUE, height=0.6)
    axes.set_yticks(range(len(rows)), [canvas.label(" + ".join(row["items"])) for row in rows])
    axes.set(xlim=(0, result.out_of), ylim=(len(rows) - 0.4, -0.6), xlabel=f"groups, of {result.out_of:,}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure

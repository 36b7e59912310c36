"""Each rule's confidence, beside its consequent's usual share."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import BLUE, GREY, PALE

if TYPE_CHECKING:
    from gpumine.results.rules import Rules


def draw(result: "Rules", top: int | None = None) -> Figure:
    rows = result.leaders(top or 15)
    title = canvas.strongest(len(rows), result) + (f", on what comes within {result.within}" if result.within else "")
    figure = canvas.new_figure(1.5 + 0.38 * len(rows), title)
    axes, places = canvas.tidy(figure.subplots()), np.arange(len(rows))
    confidence, lift = (np.array([row[name] for row in rows]) for name in ("confidence", "lift"))
    axes.hlines(places, confidence / lift, confidence, color=PALE, linewidth=3, zorder=0)
    keys = [axes.scatter(confidence / lift, places, color=GREY), axes.scatter(confidence, places, color=BLUE)]
    axes.set_yticks(
        places, [canvas.label(f"{' + '.join(row['antecedent'])} → {row['consequent']}", 46) for row in rows]
    )
    axes.set(xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.side_labels(axes, [f"x{row['lift']:.1f} ({row['support']:,})" for row in rows], "lift (support)")
    canvas.legend(figure, keys, ["the consequent's usual share", "with the antecedent"])
    return figure

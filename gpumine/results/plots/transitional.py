"""Frequency over time, with the change marked."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import BLUE, ORANGE, PALE

if TYPE_CHECKING:
    from gpumine.results.transitional import Changes


def draw(result: "Changes", top: int = 12) -> Figure:
    rows, database = result.leaders(top), result.database
    clock, local = database.clock, database.stamps.local
    figure = canvas.new_figure(0.9 + 1.9 * -(-len(rows) // 2), canvas.strongest(len(rows), result))
    # Each bar has the same number of transactions, so none is noisier than another.
    bounds = np.unique(np.linspace(0, len(database), min(60, len(database) // 4 + 1) + 1).astype(int))
    edges = canvas.time_of(clock, np.maximum.accumulate(local[np.minimum(bounds, len(database) - 1)]))
    for axes, row in zip(canvas.panels(figure, len(rows), 2), rows, strict=True):
        observed = np.arange(len(database))
        if database.missing and "p_value" in row:
            observed = observed[database.missing.observed(database.find(row["items"]), len(database))]
        held, counted = (
            np.diff(np.searchsorted(each, bounds)) for each in (database.rows_with(row["items"]), observed)
        )
        shares = held / np.maximum(counted, 1)
        when, sides = canvas.time_of(clock, local[result.row_of(row)]), [row["support_before"], row["support_after"]]
        keys = [
            axes.stairs(shares, edges, fill=True, color=PALE),
            axes.hlines(sides, [edges[0], when], [when, edges[-1]], color=BLUE, linewidth=2, clip_on=False),
            axes.axvline(when, color=ORANGE, linestyle="--", linewidth=1.2),
        ]
        name, *change = result.readable(row).values()
        axes.set_title(f"{canvas.label(name, 52, 1)}\n{', '.join(change)}", fontsize=9, loc="left")
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        canvas.time_axis(axes, clock, local[0], local[-1], 7)
    names = ["share of transactions", "support before and after", "change"]
    canvas.legend(figure, keys, names)
    return figure

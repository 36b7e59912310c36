"""Score against period."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from gpumine.results.plots import canvas
from gpumine.results.plots.canvas import BLUE, GREY, PALE

if TYPE_CHECKING:
    from gpumine.results.periods import Periods


def draw(result: "Periods", top: int = 6) -> Figure:
    periods, scores, steps = np.arange(result.periods.start, result.periods.stop), result.scores, result.steps
    clear = np.flatnonzero(scores > 0)
    figure = canvas.new_figure(4.2, "Score of each period" if len(clear) else "No period stands out from chance")
    above, below = map(canvas.tidy, figure.subplots(2, sharex=True, height_ratios=[3, 1]))
    above.vlines(periods[clear], 0, scores[clear], color=BLUE)
    above.scatter(periods[clear], scores[clear], s=16, color=BLUE)
    tallest = scores.max() if len(clear) else 1
    width, labelled = np.log(periods[-1] / periods[0]) or 1, list[int]()
    for at in clear[np.argsort(-scores[clear])][:top]:
        if all(abs(np.log(periods[at] / periods[other])) > width / 16 for other in labelled):
            text = f"{periods[at]:,}" + f"\n{steps.spell(int(periods[at]))}" * steps.clock.dated
            above.annotate(
                text, (periods[at], scores[at]), (0, 5), textcoords="offset points", ha="center", fontsize=8.5
            )
            labelled.append(at)
    above.set_ylim(0, 1.25 * tallest)
    above.set_ylabel("score: share explained", fontsize=9)
    # Of the periods that would share a pixel, the best is drawn.
    starts = np.unique(np.geomspace(periods[0], periods[-1], 1500).round().astype(int)) - periods[0]
    unclear = np.maximum.reduceat(np.where(scores > 0, -1, scores), starts)
    below.vlines(periods[starts], -1, unclear, color=GREY if not len(clear) else PALE, linewidth=1)
    below.set(xscale="log", ylim=(-1, 0), yticks=[-1, 0])
    below.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if width < 10 else (1,)))
    below.xaxis.set_major_formatter("{x:,.0f}")
    below.xaxis.set_minor_formatter(ticker.NullFormatter())
    below.set_ylabel("could be\nchance", fontsize=9)
    below.set_xlabel(f"period, in steps of {steps}", fontsize=9)
    return figure

"""What rhythm does this have?"""

from typing import Any, Unpack

import numpy as np

from gpumine import thresholds
from gpumine.engine.machine import Machine
from gpumine.engine.rhythms.scores import score_periods
from gpumine.miners.run import Run, RunKeywords
from gpumine.miners.sequence import Sequence, period_range
from gpumine.results.periods import Periods
from gpumine.thresholds import Range, Threshold


def periods(
    data: Any,
    *,
    period: Range | None = None,
    step: Threshold | None = None,
    top: int | None = None,
    **options: Unpack[RunKeywords],
) -> Periods | int:
    """Score every period from 2 steps to half the data, best first.

    A score above 0 is a clear period, and is the share of the variation that it explains. `data`
    may also be a plain sequence of symbols.

    >>> periods("abcde" * 40).clear
    [5]
    """
    given, best = period_range(period), thresholds.optional_whole(top, "top")
    with Run(Periods, options) as run:
        sequence = Sequence(run, data, step)
        wanted = sequence.periods(given)
        found = rank_periods(sequence, wanted, run.machine, best)
        run.say("using", f"periods {wanted[0]} to {wanted[-1]}")
        if not found.clear:
            run.say("rhythm", "no clear period: none stands out from chance")
        else:
            first, repeats = found.clear[0], sequence.length // found.clear[0]
            run.say("rhythm", f"the clearest periods are {', '.join(map(sequence.spell, found.clear[:5]))}")
            if repeats < 10:
                run.say(
                    "note", f"{first} fits only {repeats} times; if the rhythm is smooth, its length is approximate"
                )
        return run.deliver(found, str)


def rank_periods(sequence: Sequence, wanted: range, machine: Machine, top: int | None) -> Periods:
    scores = score_periods(sequence.data, sequence.length, machine)[wanted.start : wanted.stop]
    contenders = np.arange(len(scores))
    if top is not None and top < len(scores):
        contenders = np.flatnonzero(scores >= np.partition(scores, -top)[-top])
    order = contenders[np.argsort(-scores[contenders], kind="stable")][:top]
    return Periods(wanted, scores, order, sequence.steps, machine.threads)

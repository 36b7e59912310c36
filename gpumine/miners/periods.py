"""What rhythm does this have?"""

from collections.abc import Iterator
from typing import Annotated, Unpack

import numpy as np

from gpumine.algorithms.periods import periodogram
from gpumine.algorithms.periods.periodogram import Periodogram
from gpumine.algorithms.periods.scores import score_periods
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.data.thresholds import Amount, Range, Threshold
from gpumine.keywords import Option
from gpumine.miners.common.entry import miner
from gpumine.miners.common.run import Run, RunKeywords, Unread
from gpumine.miners.common.sequence import Sequence, Timeline, period_range, read_sequence
from gpumine.readers.sources.symbols import spells_symbols
from gpumine.readers.values import Series, ValueGroups, Values, array_values, may_be_values, values_in
from gpumine.results.periods import Periods
from gpumine.runtime.machine import Machine

_FEW_REPEATS = 10


def _read_groups(run: Run, data: object) -> Groups | ValueGroups:
    source, reading = data if isinstance(data, Unread) else (data, {})
    if not may_be_values(source, reading):
        return run.groups(data)
    run.check_inputs(source)
    with values_in(source, reading) as loaded:
        assert isinstance(loaded, Groups | ValueGroups)
        return run.loaded(loaded)


@miner(Periods, _read_groups)
def periods(
    data: object,
    *,
    period: Annotated[
        Range | None, Option("A:B", "The periods to score; by default, 2 steps to half the data.")
    ] = None,
    step: Annotated[Threshold | None, Option("STEP", "The length of a step; by default, the clock's own.")] = None,
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")] = None,
    **options: Unpack[RunKeywords],
) -> Periods | int:
    """Find the data's rhythm, by scoring every period from 2 steps to half its length.

    A score above 0 is a clear period, and is the share of the variation that it explains. Numbers
    are scored on their values, and items or symbols on their presence.

    >>> periods("abcde" * 40).clear
    [5]
    """
    given, best = period_range(period), thresholds.optional_whole(top, "top")
    size = None if step is None else thresholds.amount(step, "step")
    with Run(Periods, options) as run:
        timeline, spectrum = _periodogram(run, data, size)
        wanted = timeline.periods(given)
        found = rank_periods(timeline, spectrum, wanted, run.machine.threads, best)
        run.say("using", f"periods {wanted[0]} to {wanted[-1]}")
        if not found.clear:
            run.say("rhythm", "no clear period: none stands out from chance")
        else:
            first, repeats = found.clear[0], timeline.length // found.clear[0]
            run.say("rhythm", f"the clearest periods are {', '.join(map(timeline.spell, found.clear[:5]))}")
            if repeats < _FEW_REPEATS:
                run.say("note", f"{first} fits only {repeats} times; if it is smooth, its length is approximate")
        return run.deliver(found, str)


def rank_periods(timeline: Timeline, spectrum: Periodogram, wanted: range, threads: int, top: int | None) -> Periods:
    scores, estimates = (
        each[wanted.start : wanted.stop] for each in score_periods(spectrum, timeline.steps.calendar())
    )
    contenders = np.arange(len(scores))
    if top is not None and top < len(scores):
        contenders = np.flatnonzero(scores >= np.partition(scores, -top)[-top])
    order = contenders[np.argsort(-scores[contenders], kind="stable")][:top]
    return Periods(wanted, scores, estimates, order, timeline.steps, threads)


def _periodogram(run: Run, data: object, size: Amount | None) -> tuple[Timeline, Periodogram]:
    source, reading = data if isinstance(data, Unread) else (data, {})
    if values := source if isinstance(source, Values) else array_values(source):
        return _of_loaded(run, run.loaded(values), size)
    symbols = type(data) in (str, list, tuple) and spells_symbols(data)
    if symbols or not may_be_values(source, reading):
        return _of_loaded(run, read_sequence(run, data), size)
    run.check_inputs(source)
    with values_in(source, reading) as loaded:
        assert isinstance(loaded, Values | Database)
        return _of_loaded(run, run.loaded(loaded), size)


def _of_loaded(run: Run, loaded: Values | Database, size: Amount | None) -> tuple[Timeline, Periodogram]:
    timeline = Timeline(run, loaded.stamps, size)
    timeline.periods(None)  # refuses too few steps
    if isinstance(loaded, Database):
        return timeline, of_presence(Sequence(loaded, timeline), run.machine)
    means = (_step_means(timeline, each) for each in loaded.series)
    return timeline, periodogram.of_values(means, timeline.length, run.machine.threads)


def of_presence(sequence: Sequence, machine: Machine) -> Periodogram:
    """A step with no events is a true zero, but a reading that wasn't taken is unknown."""
    missing, timeline = sequence.database.missing, sequence.timeline
    if missing is None or (not len(missing.gaps) and len(sequence.data.times) == timeline.length):
        return periodogram.of_items(sequence.data, timeline.length, machine)
    return periodogram.of_values(_flags(sequence), timeline.length, machine.threads, flags=True)


def _flags(sequence: Sequence) -> Iterator[np.ndarray]:
    database, (steps, offsets, items, count), timeline = sequence.database, sequence.data, sequence.timeline
    assert database.missing is not None
    order = np.argsort(items, kind="stable")
    present = np.split(np.repeat(steps, np.diff(offsets))[order], np.searchsorted(items[order], np.arange(1, count)))
    for item in range(count):
        flags = np.full(timeline.length, np.nan)
        flags[timeline.index[database.missing.observed((item,), len(database))]] = 0
        flags[present[item]] = 1
        yield flags


def _step_means(timeline: Timeline, series: Series) -> np.ndarray:
    rows, values = series
    known = np.isfinite(values)
    steps = timeline.index[rows][known]
    with np.errstate(invalid="ignore"):
        return np.bincount(steps, values[known], timeline.length) / np.bincount(steps, minlength=timeline.length)

"""From readings or intervals to instances in granules, which is what `seasonal` mines."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpumine.algorithms.seasons import instances
from gpumine.data.clock import Clock, Stamps, joined, median_gap
from gpumine.data.database import Database, assemble, cells_in
from gpumine.data.intervals import Intervals
from gpumine.data.steps import Steps, natural_steps, steps_of
from gpumine.data.thresholds import Amount
from gpumine.errors import InputError, LimitError, OptionError

MOST_GRANULES = 50_000_000
MOST_INSTANCES = 500_000_000


class Granules(NamedTuple):
    instances: instances.Instances
    names: pa.Array  # of the events
    clock: Clock  # of the instances
    first_number: int
    starts: Stamps  # of each granule
    ends: Stamps
    steps: Steps | None  # None where an interval file numbers its own granules
    sampling: str = ""  # how long a reading lasts


def granules_of(data: Database | Intervals, size: Amount | None, filled: bool = False) -> Granules:
    """With `filled`, each reading stands for the whole granule in which it lies."""
    if isinstance(data, Intervals) and data.granules is not None:
        return _numbered(data, data.granules)
    if size is None:
        raise OptionError("--granule is needed, as in --granule 1d, or a number of rows where those are numbered")
    stamps = joined([data.starts, data.ends]) if isinstance(data, Intervals) else data.stamps
    steps = steps_of(size, stamps)
    stamps = stamps.refined(steps.clock.digits)
    sampling = ""
    if isinstance(data, Intervals):
        starts, ends = np.split(stamps.ticks, 2)
        intervals, names = instances.Stretches(starts, ends, data.events), data.names
    else:
        intervals, names, sampling = _runs(data, stamps, steps if filled else None)
        if len(intervals.starts) and (early := int(stamps.ticks[0] - intervals.starts.min())) > 0:  # months' ends
            steps = steps_of(size, Stamps(stamps.local[:1] - early, stamps.clock))
    # A granule that starts where the last interval ends holds nothing.
    last_tick = np.maximum(intervals.ends - 1, intervals.starts).max(initial=stamps.ticks.min())
    beyond = int(last_tick) - int(stamps.ticks.max())
    latest = int(stamps.local.max()) + (beyond if isinstance(data, Intervals) else max(beyond, 0))
    count = _checked(int(steps.index(Stamps(np.array([latest]), stamps.clock))[0]) + 1)
    borders = _elapsed(steps.start(np.arange(count + 1)).refined(stamps.clock.digits).ticks, stamps)
    first, last = instances.locate(intervals, borders.ticks)
    if int((last - first).sum(dtype=np.int64)) + len(first) > MOST_INSTANCES:
        raise LimitError(
            f"granules of {steps} cut the data into more than {MOST_INSTANCES:,} instances; give longer ones"
        )
    cut = instances.arrange(intervals, first, last, borders.ticks, count)
    return Granules(cut, names, stamps.clock, 1, borders[:-1], borders[1:], steps, sampling)


def _checked(count: int) -> int:
    if count > MOST_GRANULES:
        raise LimitError(f"that makes {count:,} granules, and the limit is {MOST_GRANULES:,}; use longer ones")
    return count


def _numbered(data: Intervals, numbers: np.ndarray) -> Granules:
    lowest = int(numbers.min())
    count = _checked(int(numbers.max()) - lowest + 1)
    index, starts, ends = (numbers - lowest).astype(np.int32), data.starts, data.ends
    intervals = instances.Stretches(starts.ticks, ends.ticks, data.events)
    cut = instances.arrange(intervals, index, index, np.empty(0, np.int64), count)
    edges = _extremes(starts, index, count, np.minimum), _extremes(ends, index, count, np.maximum)
    return Granules(cut, data.names, starts.clock, lowest, *edges, None)


def _extremes(stamps: Stamps, granules: np.ndarray, count: int, extreme: np.ufunc) -> Stamps:
    """Give the earliest or the latest time in each granule."""
    rows = np.zeros(count, np.int64)
    rows[granules] = np.arange(len(granules))
    ticks = stamps.ticks[rows]
    extreme.at(ticks, granules, stamps.ticks)
    winners = np.flatnonzero(stamps.ticks == ticks[granules])
    rows[granules[winners]] = winners
    return stamps[rows]


def _runs(database: Database, stamps: Stamps, filled: Steps | None) -> tuple[instances.Stretches, pa.Array, str]:
    """Join readings into runs, and number the events in column order. Also spells the sampling step."""
    if not database.span:
        raise InputError("every row has the same timestamp, so there is no sampling step; check --time")
    rows = replace(database, stamps=stamps)
    if not np.diff(stamps.ticks).all():
        rows = assemble(stamps, cells_in(database), stamps.ticks)
    data = rows.transactions
    if steps := _months_read(rows.stamps) or filled:
        index = steps.index(rows.stamps)
        starts, until = (_elapsed(steps.start(each).ticks, rows.stamps).ticks for each in (index, index + 1))
        data, step = data._replace(times=starts), str(steps)
    else:
        # A regular clock may lack rows. On an irregular one, a gap nearer one step than two lacks none.
        gaps = np.diff(data.times)
        regular = not (gaps % gaps.min()).any() and 10 * np.count_nonzero(gaps == gaps.min()) >= len(gaps)
        ticks = int(gaps.min()) if regular else median_gap(gaps)
        until, step = data.times + np.append(np.where(gaps < 1.5 * ticks, gaps, ticks), ticks), stamps.clock.gap(ticks)
    order = np.arange(data.n_items) if database.places is None else np.argsort(database.places)
    return instances.runs(data, until, np.argsort(order).astype(np.int32)), database.names.take(order), step


def _months_read(stamps: Stamps) -> Steps | None:
    """On a monthly clock a reading stands for its months, and one on a quarter's last day for the months before."""
    months = natural_steps(stamps)
    if not months.monthly:
        return None
    return replace(months, origin=months.origin - months.size + 1) if stamps.label(0)[8:10] >= "28" else months


def _elapsed(local: np.ndarray, stamps: Stamps) -> Stamps:
    """Give wall-clock times the UTC offset of the data at that time."""
    if stamps.shifted is None:
        return Stamps(local, stamps.clock)
    known = stamps[np.argsort(stamps.ticks, kind="stable")]
    near = np.minimum(np.searchsorted(np.maximum.accumulate(known.local), local), len(known) - 1)
    ticks = np.maximum.accumulate(local - (known.local - known.ticks)[near])
    if local[0] <= known.local[0]:
        ticks[0] = min(ticks[0], known.ticks[0])
    return Stamps(ticks, stamps.clock, local)

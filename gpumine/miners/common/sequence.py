"""A database as a sequence of steps, which is what `periods` and `cycles` mine."""

import math

import numpy as np

from gpumine.data import thresholds
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble, cells_in
from gpumine.data.steps import steps_of, usual_steps
from gpumine.data.thresholds import Amount
from gpumine.errors import InputError, LimitError, OptionError
from gpumine.messages import counted
from gpumine.miners.common.run import Run, Unread
from gpumine.readers.sources.symbols import read_symbols, spells_symbols

MOST_STEPS = 50_000_000
STEPS_PER_TRANSACTION = 100  # beyond which the step has to be given


def period_range(period: object) -> tuple[Amount, Amount] | None:
    if period is None:
        return None
    low, high = (
        thresholds.count(end, "period", durations=True) for end in thresholds.ends(period, "period", single=True)
    )
    if "%" in (low.unit, high.unit):
        raise low.refuse("give a number of steps or a duration, not a percentage")
    return low, high


def read_sequence(run: Run, source: object) -> Database:
    return run.database(read_symbols(source) if not isinstance(source, Unread) and spells_symbols(source) else source)


class Timeline:
    """Some rows' times, cut into `length` steps. `index` has each row's step."""

    def __init__(self, run: Run, stamps: Stamps, size: Amount | None) -> None:
        self.steps = usual_steps(stamps) if size is None else steps_of(size, stamps)
        self.index, self.say = self.steps.index(stamps), run.say
        self.length = int(self.index.max()) + 1
        if size is None and self.length > STEPS_PER_TRANSACTION * len(stamps):
            raise OptionError(
                f"the timestamps are irregular: the longest step that fits them all is {self.steps}, which makes "
                f"{counted(self.length, 'step')} of {counted(len(stamps), 'transaction')}; give --step, as in "
                f"--step {_round_step(stamps)}"
            )
        if self.length > MOST_STEPS:
            raise LimitError(
                f"steps of {self.steps} make {self.length:,}, and the limit is {MOST_STEPS:,}; give a longer --step"
            )
        if self.length < 2:
            raise InputError(f"all the data lies in one step of {self.steps}; give a shorter --step, or check --time")
        run.say("steps", f"{self.length:,} of {self.steps}")
        gaps = np.diff(self.index)
        if size is None and gaps.any() and (usual := int(np.median(gaps[gaps != 0]))) > 1:
            step = self.steps.spell(usual)
            run.say("note", f"most steps are empty; if rows are meant to be regular, give --step {step}")

    def periods(self, given: tuple[Amount, Amount] | None) -> range:
        """Resolve a range of periods; by default, from 2 to half the data."""
        half = self.length // 2
        if given is None:
            if half < 2:
                raise InputError(f"there are only {self.length} steps, and a period of 2 needs 4")
            return range(2, half + 1)
        low, high = (self.steps.count(end) if end.is_duration else end.value for end in given)
        thresholds.check_order(*given, low > high)
        if high > half:
            raise given[1].refuse(
                f"a period has to fit twice into the data's {self.length:,} steps; give at most {self.spell(half)}"
            )
        if math.ceil(low) > high:
            raise given[0].refuse(f"that isn't a whole number of steps of {self.steps}; give one that is, or a --step")
        return range(math.ceil(low), math.floor(high) + 1)

    def spell(self, period: int) -> str:
        plain = not self.steps.clock.dated and self.steps.size == self.steps.clock.per_unit
        return str(period) if plain else f"{period} ({self.steps.spell(period)})"


class Sequence:
    """`data` has a transaction for each step that holds any, and its times are step numbers."""

    def __init__(self, database: Database, timeline: Timeline) -> None:
        self.database, self.timeline, index = database, timeline, timeline.index
        if database.missing and (index[1:] == index[:-1]).any():
            timeline.say(
                "note", "an item is in a step if any of its readings there passes; --resample would average them"
            )
        if (index[1:] > index[:-1]).all():
            self.data = database.transactions._replace(times=index)
        else:
            self.data = assemble(Stamps(index), cells_in(database), index).transactions


def _round_step(stamps: Stamps) -> str:
    """Suggest a step that leaves a few transactions in each."""
    typical = 3 * (int(stamps.ticks[-1]) - int(stamps.ticks[0])) / len(stamps) / stamps.clock.per_unit
    if not stamps.clock.dated:
        return f"{10 ** math.ceil(math.log10(typical)):g}"
    known = {"1s": 1, "1min": 60, "1h": 3600, "1d": 86400, "1w": np.inf}
    return next(name for name, seconds in known.items() if seconds >= typical)

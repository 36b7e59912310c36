"""What makes a function a miner."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Literal, Protocol, cast, overload

import numpy as np

from gpumine.miners.common.apart import Apart, Parted
from gpumine.miners.common.run import Run, RunKeywords, is_grouped
from gpumine.results.result import Result
from gpumine.runtime.machine import Machine


class Miner[**P, Found: Result](Protocol):
    """A miner as type checkers see it: it gives a result, or with `count=True` a number."""

    __name__: str

    @overload
    def __call__(self, data: object, *, count: Literal[True], **options: object) -> int: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(self, *data: P.args, **options: P.kwargs) -> Found: ...


def countable[**P, R: Result](function: Callable[P, R | int]) -> Miner[P, R]:
    return cast(Miner[P, R], function)


def miner[**P, R: Result](
    kind: type[Result], read: Callable[[Run, object], Parted[object]] = Run.groups
) -> Callable[[Callable[P, R | int]], Miner[P, R]]:
    """Have a miner of one database take groups too, by calling it for each. `read` gives the groups."""

    def taking_groups(function: Callable[..., R | int]) -> Miner[P, R]:
        @wraps(function)
        def call(data: object, **options: object) -> Result | int:
            if not is_grouped(data):
                return function(data, **options)
            common = {name: options.pop(name) for name in RunKeywords.__annotations__ if name in options}
            options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}

            def mine(group: object, machine: Machine, counting: bool) -> Result | int:
                where = {"device": machine.device, "threads": machine.threads, "client": machine.client}
                found = function(group, **options, **where, count=counting, max_patterns=run.limit)
                machine.used = getattr(found, "ran_on", "")
                return found

            with Run(kind, common) as run:
                groups = read(run, data)
                apart, sizes = Apart(run, groups, mine), np.diff(groups.starts)
                found = apart.gathered(apart.each(range(len(groups)), sizes, run.counting))
                for label in () if run.counting else ("note", "using"):
                    run.say(label, partial(apart.example_says, label))
                return apart.delivered(found)

        return cast(Miner[P, R], call)

    return taking_groups

"""Running a miner over a grid of settings, with a row of measures for each run."""

import itertools
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from fractions import Fraction
from typing import Annotated, Any

import gpumine
from gpumine.data import thresholds
from gpumine.errors import OptionError
from gpumine.experiments.resuming import identify, run_key, saved_runs
from gpumine.experiments.trial import Trial, launch
from gpumine.keywords import FINDING, Option, check_keywords, lacking_from, options_of, several
from gpumine.messages import counted, printable
from gpumine.miners import MINERS
from gpumine.readers.options import READING, ReadOptions
from gpumine.readers.sources.opening import sources_in
from gpumine.results.display.terminal import print_table
from gpumine.results.plots import check_plot, save_plot
from gpumine.results.sweep import Sweep
from gpumine.results.writers.output import Output

_COMMON = ("fraction", "device", "threads", "scheduler", "count", "max_patterns")


def sweep(
    miner: str | Callable[..., object],
    data: object,
    *,
    vary: Mapping[str, Iterable[object]],
    fixed: Mapping[str, object] | None = None,
    read: Mapping[str, object] | None = None,
    repeats: Annotated[int, Option("N", "Runs of each combination (1).")] = 1,
    timeout: Annotated[thresholds.Threshold | None, Option("TIME", "Stop a run after this long, as in 60s.")] = None,
    output: Annotated[
        str | os.PathLike[str] | None, Option("PATH", "Write here instead of to stdout.", short="-o")
    ] = None,
    format: Annotated[str | None, Option("NAME", "csv, jsonl or parquet; by default, the output's suffix.")] = None,
    plot: Annotated[str | os.PathLike[str] | None, Option("PATH", "Also draw the result, as PNG, SVG or PDF.")] = None,
    quiet: Annotated[bool, Option(None, "Print no summary and no progress.", short="-q")] = True,
) -> Sweep:
    """Run a miner once for each combination of the values in `vary`, each time in a new process.

    `vary` and `fixed` take the miner's keywords, those of `gpumine.read`, and `fraction` for the earliest
    part of the data. Each of a list of files is a data set; a list within it, or a glob pattern, is read as one.
    `read` has further options of `gpumine.read`. `output` is saved after every run, and runs that it
    already holds aren't repeated.
    """
    name, grid = (
        miner if isinstance(miner, str) else getattr(miner, "__name__", str(miner)),
        {key: several(given) for key, given in vary.items()},
    )
    fixed, reading, limit = dict(fixed or {}), dict(read or {}), _seconds(timeout)
    _check_settings(name, grid, fixed)
    if name == "transitional" and "method" not in grid:
        fixed.setdefault("method", "likelihood")
    ReadOptions.of(reading)
    target = None if output is None else Output.of(output, format, pami=False)
    if plot:
        check_plot(plot)
    sets = [identify(each, reading, [output, plot]) for each in _data_sets(data)]
    if len({each.label for each in sets}) < len(sets):
        sets = [each._replace(label=f"{number}: {each.label}") for number, each in enumerate(sets, 1)]
    if READING.keys() & (grid | fixed).keys() and not all(isinstance(each.data, list) for each in sets):
        raise OptionError("a reading option in --vary or --set needs files, which each run can read afresh")
    varied = [*grid, *["data"] * (len(sets) > 1)]
    cells = [fixed | dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    planned = list(itertools.product(range(1, thresholds.whole(repeats, "repeats") + 1), sets, cells))
    saved = target if output != "-" else None
    piped = target if output == "-" and (format or not sys.stdout.isatty()) else None
    known, runs, append = saved_runs(saved) if saved else {}, [], None
    with ExitStack() as files:
        for number, (repeat, (data, label, identity), settings) in enumerate(planned, 1):
            texts = {key: str(settings[key]) for key in grid | fixed}
            key, outcome = run_key(name, identity, texts, repeat), "already done"
            if known.get(key, {}).get("status", "error") == "error":
                options = {key: value for key, value in settings.items() if key != "fraction" and key not in READING}
                own_reading = reading | {key: value for key, value in settings.items() if key in READING}
                fraction = _fraction(settings.get("fraction", 1))
                measures = launch(
                    Trial(name, data, own_reading if isinstance(data, list) else {}, options, fraction, limit)
                )
                known[key] = {"miner": name, "data": label, **texts, "repeat": repeat, **measures, "run": key}
                outcome = _outcome(measures)
                if saved:
                    Sweep(list(known.values()), varied).write(saved)
            runs.append(known[key])
            if piped:
                row = Sweep(runs[-1:], varied)
                append = append or files.enter_context(piped.appending(row.schema, 1))
                append(row.parts())
            if not quiet:
                place = " ".join(f"{each}={texts.get(each, label)}" for each in varied)
                print(printable(f"{number}/{len(planned)} {place}: {outcome}"), file=sys.stderr, flush=True)
    if all(run["status"] == "error" for run in runs):
        raise OptionError(f"every run failed: {runs[0]['message']}")
    result = Sweep(runs, varied)
    if output == "-" and not piped:
        print_table(*result.shown(len(result)))
    if plot:
        save_plot(result.plot(), plot)
    return result


def _data_sets(data: object) -> list[object]:
    several_sets = isinstance(data, list) and data and all(sources_in(each) for each in data)
    return list(data) if several_sets and isinstance(data, list) else [data]


def _check_settings(name: str, grid: dict[str, list[object]], fixed: dict[str, object]) -> None:
    if name not in MINERS:
        raise OptionError(f"there is no miner {name!r}; the miners are {', '.join(MINERS)}")
    miner = getattr(gpumine, name)
    own = [name for name, option in options_of(miner).items() if option.heading == FINDING]
    check_keywords(grid | fixed, [*own, *_COMMON, *READING])
    if lacking := lacking_from(grid | fixed, miner):
        raise OptionError(f"{name} needs {' and '.join(lacking)}; give each with --set or --vary")
    if empty := [key for key, values in grid.items() if not values]:
        raise OptionError(f"--vary {empty[0]} has no values")
    for fraction in grid.get("fraction", [fixed.get("fraction", 1)]):
        _fraction(fraction)


def _fraction(value: object) -> Fraction:
    given = thresholds.amount(value, "vary")
    if given.is_duration or not 0 < given.value <= 1:
        raise OptionError(f"fraction={value}: expected a share of the data, such as 0.5 or 50%")
    return given.value


def _seconds(timeout: object) -> float:
    if timeout is None:
        return math.inf
    given = thresholds.amount(timeout, "timeout")
    if given.unit in ("%", "mo") or not given.value:
        raise given.refuse("expected a time, such as 60s")
    return float(given.value)


def _outcome(run: dict[str, Any]) -> str:
    if run["status"] != "ok":
        return f"{run['status']}: {run['message']}"
    return f"{counted(int(run['patterns']), 'pattern')} in {run['mine_seconds']:.3g} s"

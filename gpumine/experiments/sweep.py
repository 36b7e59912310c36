"""Running a miner over a grid of settings, with a row of measures for each run."""

import hashlib
import inspect
import itertools
import json
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import gpumine
from gpumine import thresholds
from gpumine.errors import InputError, OptionError
from gpumine.experiments.trial import Trial
from gpumine.readers.files import is_file, opened
from gpumine.readers.options import ReadOptions, check_keywords
from gpumine.readers.sources import sources_in
from gpumine.results.files import check_apart
from gpumine.results.sweep import Sweep, saved_runs
from gpumine.results.terminal import print_table
from gpumine.results.writers import Output
from gpumine.wording import counted, printable

MINERS = ("periodic", "stream", "cycles", "periods", "seasonal", "transitional")
_COMMON = ("fraction", "device", "threads", "scheduler", "count", "max_patterns")


def sweep(
    miner: Any,
    data: Any,
    *,
    vary: Mapping[str, Iterable[Any]],
    fixed: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
    repeats: int = 1,
    timeout: thresholds.Threshold | None = None,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    quiet: bool = True,
) -> Sweep:
    """Run a miner once for each combination of the values in `vary`, each time in a new process.

    `vary` and `fixed` take the miner's keywords, and `fraction` for the earliest part of the data.
    `read` has the options of `gpumine.read`. `output` is saved after every run, and runs that it
    already holds aren't repeated.
    """
    name = getattr(miner, "__name__", miner)
    grid = {
        key: [values] if isinstance(values, str) or not hasattr(values, "__iter__") else list(values)
        for key, values in vary.items()
    }
    fixed, reading, limit = dict(fixed or {}), dict(read or {}), _seconds(timeout)
    _check_settings(name, grid, fixed)
    ReadOptions.of(reading)
    target = None if output is None else Output.of(output, format, pami=False)
    if plot:
        from gpumine.results.plots import check_plot

        check_plot(plot, None, False)
    data, label, identity = _identify(data, reading, [output, plot])
    reading = reading if isinstance(data, list) else {}
    cells = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    planned = [
        (fixed | cell, repeat) for repeat in range(1, thresholds.whole(repeats, "repeats") + 1) for cell in cells
    ]
    shown = [*grid, *(key for key in fixed if key not in grid)]
    to_file = target is not None and output != "-"
    runs = saved_runs(target) if target and to_file else {}
    piped = target if output == "-" and (format or not sys.stdout.isatty()) else None
    statuses, append = [], None
    with ExitStack() as files:
        for number, (settings, repeat) in enumerate(planned, 1):
            texts = {key: str(settings[key]) for key in shown}
            key = "r" + hashlib.sha256(repr((name, identity, sorted(texts.items()), repeat)).encode()).hexdigest()[:12]
            fresh = runs.get(key, {}).get("status", "error") == "error"
            if fresh:
                options = dict(settings)
                trial = Trial(name, data, reading, options, _fraction(options.pop("fraction", 1)), limit)
                runs[key] = {"miner": name, "data": label, **texts, "repeat": repeat, **_run(trial), "run": key}
                if target and to_file:
                    Sweep(list(runs.values()), list(grid)).write(target)
            statuses.append(runs[key])
            if piped:
                row = Sweep([runs[key]], list(grid))
                append = append or files.enter_context(piped.appending(row.schema, 1))
                append(row.parts())
            if not quiet:
                varied = " ".join(f"{each}={texts[each]}" for each in grid)
                outcome = _outcome(runs[key]) if fresh else "already done"
                print(printable(f"{number}/{len(planned)} {varied}: {outcome}"), file=sys.stderr, flush=True)
    if all(run["status"] == "error" for run in statuses):
        raise OptionError(f"every run failed: {statuses[0]['message']}")
    result = Sweep(statuses, list(grid))
    if output == "-" and not piped:
        print_table(result, rows=len(result))
    if plot:
        from gpumine.results.plots import save_plot

        save_plot(result.plot(), plot)
    return result


def _check_settings(name: str, grid: dict[str, list[Any]], fixed: dict[str, Any]) -> None:
    if name not in MINERS:
        raise OptionError(f"there is no miner {name!r}; the miners are {', '.join(MINERS)}")
    own = [p for p in inspect.signature(getattr(gpumine, name)).parameters.values() if p.kind is p.KEYWORD_ONLY]
    check_keywords(grid | fixed, [*(p.name for p in own), *_COMMON])
    if lacking := [p.name for p in own if p.default is p.empty and p.name not in grid | fixed]:
        raise OptionError(f"{name} needs {' and '.join(lacking)}; give each with --set or --vary")
    if empty := [key for key, values in grid.items() if not values]:
        raise OptionError(f"--vary {empty[0]} has no values")
    for fraction in grid.get("fraction", [fixed.get("fraction", 1)]):
        _fraction(fraction)


def _fraction(value: Any) -> Fraction:
    given = thresholds.amount(value, "vary")
    if given.is_duration or not 0 < given.value <= 1:
        raise OptionError(f"fraction={value}: expected a share of the data, such as 0.5 or 50%")
    return given.value


def _seconds(timeout: Any) -> float:
    if timeout is None:
        return math.inf
    given = thresholds.amount(timeout, "timeout")
    if given.unit in ("%", "mo") or not given.value:
        raise given.refuse("expected a time, such as 60s")
    return float(given.value)


def _identify(data: Any, reading: dict[str, Any], outputs: list[Any]) -> tuple[Any, str, str]:
    """Give the data in a form that each run can read, a label for it, and a digest of its content."""
    sources, digest = sources_in(data) or [None], hashlib.sha256()
    if not all(is_file(source) and isinstance(source, str | os.PathLike) and source != "-" for source in sources):
        loaded = gpumine.read(data, **reading)
        return (
            loaded,
            "in memory",
            hashlib.sha256(pickle.dumps([v for k, v in vars(loaded).items() if k != "items"])).hexdigest(),
        )
    for output in outputs:
        check_apart(output, sources)
    for source in sources:
        with opened(source) as file:
            if not os.path.isfile(source):
                raise InputError(f"{source} can be read only once, and each run reads the data; give a file")
            while block := file.read(1 << 22):
                digest.update(block)
    label = Path(sources[0]).name + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    return sources, label, digest.hexdigest() + repr(sorted((k, str(v)) for k, v in reading.items()))


def _run(trial: Trial) -> dict[str, Any]:
    home = [str(Path(gpumine.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, "-P", "-c", "from gpumine.experiments.trial import main; main()"],
        input=pickle.dumps(trial),
        capture_output=True,
        env=os.environ | ({} if "site-packages" in home[0] else {"PYTHONPATH": os.pathsep.join(home)}),
        check=False,
    )
    if done.returncode == 0:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    if done.returncode == -9:
        return {"status": "limit", "message": "killed, probably for want of memory"}
    last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return {"status": "error", "message": last or f"ended with status {done.returncode}"}


def _outcome(run: dict[str, Any]) -> str:
    if run["status"] != "ok":
        return f"{run['status']}: {run['message']}"
    return f"{counted(int(run['patterns']), 'pattern')} in {run['mine_seconds']:.3g} s"

"""The commands. Each hands its options to the Python function of the same name."""

import contextlib
import inspect
from collections import deque
from collections.abc import Callable
from typing import Annotated, Any

import typer

import gpumine
from gpumine.cli import options, process
from gpumine.errors import OptionError, flag
from gpumine.keywords import lacking_from
from gpumine.results.writers.files import closed_pipes

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(gpumine.__version__)
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Find temporal patterns in timestamped data.

    \b
    Example:
      gpumine periodic sample:baskets --period 1d --min-ps 150
    """


def _command(name: str, about: str, example: str, action: Callable[..., None], *groups: options.Group) -> None:
    def command(**given: Any) -> None:
        process.prepare_to_mine(given.get("quiet", False))
        with contextlib.suppress(BrokenPipeError), closed_pipes():  # whoever was reading has seen enough
            action(
                name, **{key: options.value_of(key, value) for key, value in given.items() if value not in (None, [])}
            )

    parameters = [parameter for group in groups for parameter in group]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, help=f"{about}\n\n\b\nExample:\n  gpumine {name} {example}", short_help=about)(command)


def _reading(given: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `read` out of those given."""
    return {p.name: value for p in options.READING if (value := given.pop(p.name, False)) is not False}


def _call(name: str, data: Any, given: dict[str, Any]) -> Any:
    function = getattr(gpumine, name)
    if lacking := list(map(flag, lacking_from(given, function))):
        verb = "is" if len(lacking) == 1 else "are"
        raise OptionError(f"{', '.join(lacking)} {verb} needed; `gpumine {name} --help` has an example")
    return function(data, **{"output": "-"} | given)


def _mine(name: str, files: list[str], **given: Any) -> None:
    from gpumine.miners.common.run import Unread

    _call(name, Unread(files, _reading(given)), given)


def _stream(name: str, files: list[str], **given: Any) -> None:
    deque(_call(name, files, given), maxlen=0)


def _info(_: str, files: list[str] | None = None, **given: Any) -> None:
    print(gpumine.info(gpumine.read(files, **_reading(given)) if files else None), flush=True)


def _generate(name: str, kind: str, **given: Any) -> None:
    _call(name, kind, given)


def _sweep(name: str, miner: str, files: list[str], vary: Any = (), set: Any = (), **given: Any) -> None:
    def settings(option: str, texts: list[str]) -> dict[str, str]:
        if wrong := [text for text in texts if "=" not in text]:
            raise OptionError(f"--{option} {wrong[0]}: expected NAME=VALUE")
        pairs = [
            (key.strip("- ").replace("-", "_"), value) for key, _, value in (text.partition("=") for text in texts)
        ]
        if twice := [key for key, value in pairs if dict(pairs)[key] != value]:
            raise OptionError(f"--{option} names {twice[0]} twice; give it once")
        return dict(pairs)

    def typed(value: str) -> Any:
        return {"true": True, "false": False}.get(value.lower(), value)

    grid = {key: [typed(value) for value in values.split(",")] for key, values in settings("vary", vary).items()}
    fixed = {key: typed(value) for key, value in settings("set", set).items()}
    reading = _reading(given)
    gpumine.sweep(miner, files, vary=grid, read=reading, fixed=fixed, output=given.pop("output", "-"), **given)


_MINER = (options.READING, options.RUNNING, options.CLUSTER, options.FILES)
_AIR = "sample:air --above 75"
_command(
    "periodic",
    "Find itemsets that keep recurring within a period.",
    f"{_AIR} --period 1h --min-ps 5%",
    _mine,
    options.PERIODIC,
    *_MINER,
)
_command(
    "stream",
    "Find periodic patterns, such as rare ones, in each window of a stream.",
    f"{_AIR} --window 30d --batch 7d --period 1h --min-ps 100 --maximal --changes",
    _stream,
    options.STREAM,
    options.READING,
    options.RUNNING,
    options.FILES,
)
_command(
    "periods",
    "Score every period, to find the data's rhythm.",
    "sample:air",
    _mine,
    options.PERIODS,
    *_MINER,
)
_command(
    "cycles",
    "Find what happens at the same offsets of a period.",
    "sample:baskets --resample 1h --period 1d --min-support 80% --max-length 1",
    _mine,
    options.CYCLES,
    *_MINER,
)
_command(
    "seasonal",
    "Find arrangements of events that return season after season.",
    "sample:weather --bins 3 --every 1y --top 10",
    _mine,
    options.SEASONAL,
    *_MINER,
)
_command(
    "transitional",
    "Find itemsets whose frequency changed, and when.",
    "sample:baskets --min-support 2% --min-change 60%",
    _mine,
    options.TRANSITIONAL,
    *_MINER,
)
_command(
    "info",
    "Show what was read and thresholds to try or, with no file, the devices.",
    _AIR,
    _info,
    options.ANY_FILES,
    options.READING,
)
_command(
    "generate",
    "Write seeded data, with planted patterns.",
    "baskets --rows 100000 --plant periodic -o baskets.tsv",
    _generate,
    options.GENERATE,
)
_command(
    "sweep",
    "Time a miner over a grid of thresholds, data sizes, threads and devices.",
    f"periodic {_AIR} --set period=1h --vary min-ps=1%,2%,5% --vary threads=1,2",
    _sweep,
    options.SWEEP,
    options.READING,
)

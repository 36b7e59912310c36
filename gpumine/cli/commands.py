"""The commands. Each hands its options to the Python function of the same name, and is made when it is asked for."""

import contextlib
import inspect
from collections import deque
from collections.abc import Callable
from typing import Any

import click

import gpumine
from gpumine.cli import process
from gpumine.cli.options import HeadedCommand, Keyword
from gpumine.errors import OptionError, flag
from gpumine.keywords import Option, lacking_from, options_of
from gpumine.miners import MINERS
from gpumine.results.writers.files import closed_pipes

type Keywords = dict[str, Any]

EXAMPLES = MINERS | {
    "info": "sample:air --above 75",
    "generate": "baskets --rows 100000 --plant periodic -o baskets.tsv",
    "sweep": "periodic sample:air --above 75 --set period=1h --vary min-ps=1%,2%,5% --vary threads=1,2",
}
_FILES = "FILES are read as one; - is stdin, and sample:NAME is a bundled example."
_ABOUT_FILES = {"generate": [], "sweep": ["Each of FILES is a data set; a quoted glob pattern is read as one."]}
_SETTINGS = {
    "vary": Option(
        "NAME=A,B",
        "A miner's or a reading option, or fraction, threads or device, and its values. May be repeated.",
        repeatable=True,
    ),
    "set": Option("NAME=V", "A miner's option that stays fixed. May be repeated.", repeatable=True),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(EXAMPLES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return _command(name) if name in EXAMPLES else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(gpumine.__version__, message="%(version)s")
def app() -> None:
    """Find temporal patterns in timestamped data.

    \b
    Example:
      gpumine periodic sample:baskets --period 1d --min-ps 150
    """


def _command(name: str) -> click.Command:
    from gpumine.readers.options import READING

    function = getattr(gpumine, name)
    declared = (_SETTINGS if name == "sweep" else {}) | options_of(function) | ({} if name == "generate" else READING)
    options = {keyword: Keyword(keyword, option) for keyword, option in declared.items()}
    arguments = [click.Argument([each]) for each in {"generate": ["kind"], "sweep": ["miner"]}.get(name, [])]
    if name != "generate":
        arguments.append(click.Argument(["files"], nargs=-1, required=name != "info"))

    def run(**given: Any) -> None:
        keywords = {key: option.keyword_value(given[key]) for key, option in options.items() if given[key]}
        reading = {key: keywords.pop(key) for key in READING if key in keywords}
        process.prepare_to_mine(bool(keywords.get("quiet")))
        with contextlib.suppress(BrokenPipeError), closed_pipes():  # whoever was reading has seen enough
            _ACTIONS.get(name, _mine)(function, given, reading, keywords)

    about = inspect.cleandoc(function.__doc__).partition("\n")[0].replace("`", "")
    paragraphs = [about, *(_ABOUT_FILES.get(name, [_FILES])), f"\b\nExample:\n  gpumine {name} {EXAMPLES[name]}"]
    return HeadedCommand(
        name, callback=run, params=[*arguments, *options.values()], help="\n\n".join(paragraphs), short_help=about
    )


def _call(function: Callable[..., object], data: object, keywords: Keywords) -> Any:
    if lacking := list(map(flag, lacking_from(keywords, function))):
        verb = "is" if len(lacking) == 1 else "are"
        raise OptionError(f"{', '.join(lacking)} {verb} needed; `gpumine {function.__name__} --help` has an example")
    return function(data, **{"output": "-", "quiet": False} | keywords)


def _mine(function: Callable[..., object], arguments: Keywords, reading: Keywords, keywords: Keywords) -> None:
    from gpumine.miners.common.run import Unread

    _call(function, Unread(list(arguments["files"]), reading), keywords)


def _stream(function: Callable[..., object], arguments: Keywords, reading: Keywords, keywords: Keywords) -> None:
    deque(_call(function, list(arguments["files"]), reading | keywords), maxlen=0)


def _info(function: Callable[..., object], arguments: Keywords, reading: Keywords, _: Keywords) -> None:
    print(function(gpumine.read(list(arguments["files"]), **reading) if arguments["files"] else None), flush=True)


def _generate(function: Callable[..., object], arguments: Keywords, _: Keywords, keywords: Keywords) -> None:
    _call(function, arguments["kind"], keywords)


def _sweep(function: Callable[..., object], arguments: Keywords, reading: Keywords, keywords: Keywords) -> None:
    vary, fixed = (_settings(option, keywords.pop(option, [])) for option in _SETTINGS)
    grid = {key: [_typed(value) for value in values.split(",")] for key, values in vary.items()}
    keywords |= {"vary": grid, "fixed": {key: _typed(value) for key, value in fixed.items()}, "read": reading}
    function(arguments["miner"], list(arguments["files"]), **{"output": "-", "quiet": False} | keywords)


def _settings(option: str, texts: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise OptionError(f"--{option} {text}: expected NAME=VALUE")
        if settings.setdefault(name.strip("- ").replace("-", "_"), value) != value:
            raise OptionError(f"--{option} names {name} twice; give it once")
    return settings


def _typed(value: str) -> str | bool:
    return {"true": True, "false": False}.get(value.lower(), value)


_ACTIONS = {"stream": _stream, "info": _info, "generate": _generate, "sweep": _sweep}

"""The keywords of the public functions: which there are, and how they are given."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import (
    Annotated,
    Any,
    NamedTuple,
    Required,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from gpumine.errors import OptionError, flag
from gpumine.messages import closest

FINDING, LAYOUT, SPELLING, RUNNING, OUTPUT = HEADINGS = (
    "Options",
    "What the input is",
    "How it is spelt",
    "Running",
    "Output",
)


class Option(NamedTuple):
    """In a keyword's annotation, this makes it an option of the command line too. With no `metavar` it is a switch."""

    metavar: str | None
    help: str
    heading: str = FINDING
    repeatable: bool = False
    short: str | None = None


def options_of(declaration: object) -> dict[str, Option]:
    """Collect the options of a function, a TypedDict or a dataclass, and of any that its annotations name."""
    found = {}
    for name, annotation in get_type_hints(declaration, include_extras=True).items():
        for part in _parts(annotation) if name != "return" else ():
            if isinstance(part, Option):
                found[name] = part
            elif is_typeddict(part):
                found |= options_of(part)
    return found


def _parts(annotation: object) -> list[object]:
    wrapper = get_origin(annotation) in (Annotated, Required, Unpack)
    return [part for each in get_args(annotation) for part in _parts(each)] if wrapper else [annotation]


def lacking_from(given: Collection[str], function: Callable[..., object]) -> list[str]:
    """List the keywords that a function needs and `given` lacks."""
    needed = []
    for name, each in inspect.signature(function).parameters.items():
        needed += [name] if each.kind is each.KEYWORD_ONLY and each.default is each.empty else []
        needed += [key for part in _parts(each.annotation) for key in getattr(part, "__required_keys__", ())]
    return [name for name in needed if name not in given]


def check_keywords(given: Iterable[str], known: Collection[str], for_reading: Collection[str] = ()) -> None:
    for name in given:
        if name not in known:
            hint = "; pass it to gpumine.read" if name in for_reading else closest(name, list(known))
            raise OptionError(f"there is no option {name!r}{hint}")


def several(given: Any) -> list[Any]:
    """Take a keyword that may be one value or many."""
    one = isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0
    return [given] if one else list(given)


def as_options(keywords: Mapping[str, object]) -> str:
    """Spell keywords for the command line."""
    return " ".join(flag(name) if value is True else f"{flag(name)} {value}" for name, value in keywords.items())

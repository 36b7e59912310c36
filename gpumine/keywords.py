"""The keywords of the public functions: which there are, and how they are given."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from gpumine.errors import flag


def keywords_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {
        name: each for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY
    }


def lacking_from(given: Collection[str], function: Callable[..., Any]) -> list[str]:
    return [name for name, each in keywords_of(function).items() if each.default is each.empty and name not in given]


def several(given: Any) -> list[Any]:
    """Take a keyword that may be one value or many."""
    one = isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0
    return [given] if one else list(given)


def as_options(keywords: Mapping[str, Any]) -> str:
    """Spell keywords for the command line."""
    return " ".join(flag(name) if value is True else f"{flag(name)} {value}" for name, value in keywords.items())

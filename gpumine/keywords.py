"""The keywords of the public functions, for those who call them by name."""

import inspect
from collections.abc import Callable, Collection
from typing import Any


def keywords_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {
        name: each for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY
    }


def lacking_from(given: Collection[str], function: Callable[..., Any]) -> list[str]:
    return [name for name, each in keywords_of(function).items() if each.default is each.empty and name not in given]

"""What makes a function a miner."""

from collections.abc import Callable
from typing import Literal, ParamSpec, Protocol, TypeVar, cast, overload

from gpumine.results.result import Result

R = TypeVar("R", bound=Result)
Found = TypeVar("Found", bound=Result, covariant=True)
P = ParamSpec("P")


class Miner(Protocol[P, Found]):
    """A miner as type checkers see it: it gives a result, or with `count=True` a number."""

    __name__: str

    @overload
    def __call__(self, data: object, *, count: Literal[True], **options: object) -> int: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(self, *data: P.args, **options: P.kwargs) -> Found: ...


def miner(function: Callable[P, R | int]) -> Miner[P, R]:
    return cast(Miner[P, R], function)

"""Pictures of results. Figures are made without pyplot, so drawing sets no global state."""

import importlib
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING

from gpumine.errors import OptionError
from gpumine.results.writers.files import PathLike, check_writable, replacing

if TYPE_CHECKING:
    from gpumine.results.result import Result


if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")


def _need_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise OptionError("plots need matplotlib; install gpumine with the plot extra")


def check_plot(path: PathLike) -> None:
    """Refuse a picture that couldn't be made, before any long work."""
    _need_matplotlib()
    check_writable(path)
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise OptionError(f"--plot {path}: end the name in {', '.join(_SUFFIXES)}")


def draw(result: "Result", **options: object) -> "Figure":
    """Draw a result with the module that its `picture` names."""
    _need_matplotlib()
    from gpumine.results.plots import canvas

    module = importlib.import_module(f"{__name__}.{result.picture}")
    return canvas.with_fonts(
        module.draw(result, **options) if len(result) else canvas.blank(f"No {result.noun}s were found")
    )


def save_plot(figure: "Figure", path: PathLike) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=os.path.splitext(path)[1][1:].lower(), dpi=160)

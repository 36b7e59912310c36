"""What all the pictures share: their look, time axes, and labels that show names as typed."""

import contextlib
import functools
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib import dates, font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Text

from gpumine.data.clock import Clock
from gpumine.messages import printable

if TYPE_CHECKING:
    from gpumine.results.result import Result


BLUE, ORANGE, GREY, PALE = "#0072b2", "#d55e00", "#8a8a8a", "#d9d9d9"  # apart in colour blindness too
WIDTH = 9.0
_KEPT_END = 10  # letters of a name that is cut


_place: ContextVar[tuple[SubFigure, str] | None] = ContextVar("place", default=None)


@contextlib.contextmanager
def drawing_in(part: SubFigure, name: str) -> Iterator[None]:
    """Have the next picture drawn in a part of a larger one."""
    before = _place.set((part, name))
    try:
        yield
    finally:
        _place.reset(before)


def new_figure(height: float, title: str) -> Figure:
    part, name = _place.get() or (Figure((WIDTH, height), layout="constrained"), "")
    part.suptitle(
        f"{name}: {title[0].lower()}{title[1:]}" if name else title, x=0.01, ha="left", fontsize=11, fontweight="bold"
    )
    return cast(Figure, part)


def blank(message: str) -> Figure:
    figure = Figure((WIDTH, 1.5))
    axes = figure.subplots()
    axes.text(0.5, 0.5, message, ha="center", va="center", color=GREY, fontsize=13)
    axes.set_axis_off()
    return figure


def strongest(shown: int, result: "Result") -> str:
    """Say which of a result's rows a picture has."""
    nouns = result.noun + "s" * (len(result) > 1)
    return f"The {shown} strongest of {len(result):,} {nouns}" if shown < len(result) else f"{shown} {nouns}"


def tidy(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8.5)
    return axes


def panels(figure: Figure, count: int, columns: int, **shared: Any) -> list[Axes]:
    columns = min(columns, count)
    grid = figure.subplots(-(-count // columns), columns, squeeze=False, **shared).ravel()
    for spare in grid[count:]:
        spare.remove()
    return [tidy(axes) for axes in grid[:count]]


def side_labels(axes: Axes, texts: list[str], heading: str) -> None:
    """Write a text to the right of each row."""
    side = axes.secondary_yaxis("right")
    side.set_yticks(range(len(texts)), texts)
    side.tick_params(length=0, labelsize=8.5)
    side.spines["right"].set_visible(False)
    side.set_ylabel(heading, fontsize=9)


def legend(figure: Figure, keys: Sequence[Artist], names: list[str], columns: int = 3) -> None:
    figure.legend(keys, names, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def spans(axes: Axes, starts: np.ndarray, ends: np.ndarray, bottom: float, height: float) -> None:
    axes.broken_barh(list(zip(starts, ends - starts, strict=True)), (bottom, height), color=BLUE, linewidth=0.4)


def time_of(clock: Clock, ticks: np.ndarray | int) -> Any:
    """Give wall-clock ticks as positions on a time axis."""
    return dates.date2num(clock.wall(np.asarray(ticks))) if clock.dated else ticks / clock.per_unit


def time_axis(axes: Axes, clock: Clock, first: int, last: int, most_ticks: int = 9) -> None:
    start, stop = time_of(clock, first), time_of(clock, last)
    margin = (stop - start) / 100 or 1
    axes.set_xlim(start - margin, stop + margin)
    if clock.dated:
        locator = dates.AutoDateLocator(minticks=3, maxticks=max(most_ticks, 7))
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(most_ticks - 2, integer=not clock.digits))
        axes.set_xlabel("time", fontsize=9)


def map_axes(axes: Axes, latitude: float) -> None:
    axes.set_aspect(1 / max(math.cos(math.radians(latitude)), 0.05))
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=4)


def label(text: str, width: int = 38, lines: int = 2) -> str:
    """Wrap a name. Letters that no installed font has are shown by number, not as empty boxes."""
    text = "".join(
        c if c.isascii() or _family_with(c) else c.encode("unicode_escape").decode() for c in printable(text[:400])
    )
    wide = sum(ord(c) >= 0x2E80 for c in text) / max(len(text), 1)
    wrapped = textwrap.wrap(text, int(width / (1 + wide)), break_on_hyphens=False)
    if len(wrapped) > lines:  # the end may be what tells names apart, as with levels
        wrapped[lines - 1] = f"{wrapped[lines - 1][: max(width - _KEPT_END, 1)]}…{text[-min(_KEPT_END, width // 3) :]}"
    return "\n".join(wrapped[:lines]).replace("$", r"\$")


def with_fonts(figure: Figure) -> Figure:
    """Give each text the fonts that its letters need."""
    for text in figure.findobj(Text):
        if extra := {_family_with(c) for c in text.get_text() if not c.isascii()} - {None}:
            text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, extra))])
    return figure


@functools.cache
def _family_with(letter: str) -> str | None:
    fonts = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name
    ]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name, font.name)):
        try:
            if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return font.name
        except (OSError, RuntimeError):  # a font that has been removed, or has only bitmaps
            continue
    return None

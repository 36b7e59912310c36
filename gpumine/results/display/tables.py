"""A few rows as text or HTML, for a prompt or a notebook."""

import html
from datetime import datetime
from typing import Any

type Row = dict[str, Any]  # of a result, by column; Arrow gives the values no static type


def cell_text(cell: object) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, float):
        return f"{cell:.4g}"
    return "" if cell is None else str(cell)


def time_span(start: object, end: object) -> str:
    """Spell two times briefly, as in "2012-03-01 07:00 to 09:30"."""
    if not (isinstance(start, datetime) and isinstance(end, datetime)):
        return f"{start} to {end}"
    precision = "auto" if any(time.second or time.microsecond for time in (start, end)) else "minutes"
    first, last = (time.replace(tzinfo=None).isoformat(" ", precision) for time in (start, end))
    if start.time() == end.time() == datetime.min.time():
        return f"{start.date()} to {end.date()}"
    return f"{first} to {last.partition(' ')[2] if start.date() == end.date() else last}"


def _cells(rows: list[Row]) -> list[list[str]]:
    return [list(rows[0]), *(list(map(cell_text, row.values())) for row in rows)] if rows else []


def as_text(rows: list[Row], rest: str) -> str:
    lines = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), rest]).strip("\n")


def as_html(rows: list[Row], rest: str) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    table = "".join(line("td" if number else "th", cells) for number, cells in enumerate(_cells(rows)))
    # The classes keep a notebook from typesetting whatever stands between two $ signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{table}</table><p>{rest}</p>'

"""Small pieces of messages."""

from collections.abc import Sequence
from decimal import Decimal

MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # in English, whatever the locale
DAYS = "Mon Tue Wed Thu Fri Sat Sun".split()
_LONG_UNITS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "minute": 60}


def counted(count: int, noun: str) -> str:
    # Python refuses to print an int of thousands of digits, but not a Decimal.
    return f"{Decimal(count):,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(map(_shortened, names[:most]))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def settings(**given: object) -> list[str]:
    """Name the switches that are on, and the other options that have a value."""
    return [name if value is True else f"{name} {value}" for name, value in given.items() if value]


def quoted(text: object) -> str:
    return repr(_shortened(str(text)))


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."


def closest(name: str, names: Sequence[str]) -> str:
    """Suggest the name that was probably meant, as the end of a sentence."""
    import difflib

    by_case = {known.casefold(): known for known in names[:20_000]}
    near = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return f"; did you mean {by_case[near[0]]!r}?" if near else ""


def elapsed(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def roughly(seconds: float) -> str:
    """Spell an estimate of a long time, to one figure."""
    if seconds > 10 * _LONG_UNITS["year"]:
        return "many years"
    unit = next((unit for unit, length in _LONG_UNITS.items() if seconds >= length), "minute")
    return "about " + counted(max(1, int(float(f"{seconds / _LONG_UNITS[unit]:.1g}"))), unit)


def printable(text: str) -> str:
    """Show control characters as escapes, so that a name can't drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

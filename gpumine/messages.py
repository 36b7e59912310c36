"""Small pieces of messages."""

from collections.abc import Sequence
from decimal import Decimal

MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # in English, whatever the locale
DAYS = "Mon Tue Wed Thu Fri Sat Sun".split()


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


def printable(text: str) -> str:
    """Show control characters as escapes, so that a name can't drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

"""The command line's options, from the annotations of the Python functions.

Values stay text: the library checks them, so both interfaces give the same messages.
"""

import click

from gpumine.errors import OptionError, flag
from gpumine.keywords import HEADINGS, Option

_COLUMN_LISTS = ("columns", "exclude", "by", "value", "calendar")


class Keyword(click.Option):
    def __init__(self, name: str, declared: Option) -> None:
        spellings = [*filter(None, [declared.short]), flag(name), name]
        if declared.metavar is None:
            super().__init__(spellings, help=declared.help, is_flag=True)
        else:
            super().__init__(spellings, help=declared.help, metavar=declared.metavar, multiple=True)
        self.declared = declared

    def keyword_value(self, given: tuple[str, ...] | bool) -> object:
        """An option that is given twice is never dropped."""
        if isinstance(given, bool):
            return given
        if self.declared.repeatable:
            return list(given)
        if len(set(given)) > 1 and self.name not in _COLUMN_LISTS:
            raise OptionError(
                f"{self.opts[-1]} takes one value, but was given {' and '.join(given)}; run once for each"
            )
        return ",".join(dict.fromkeys(given))


class HeadedCommand(click.Command):
    """A command whose help lists its options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading in HEADINGS:
            options = [each for each in self.params if isinstance(each, Keyword) and each.declared.heading == heading]
            if records := [record for each in options if (record := each.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)

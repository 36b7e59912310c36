"""What each of a table's columns is for, by the options. Later files are held to the first."""

import re
from collections import Counter
from dataclasses import replace

from gpumine.data.timestamps.parser import could_be_timestamp
from gpumine.errors import InputError, OptionError
from gpumine.readers.columns.clocks import time_columns
from gpumine.readers.columns.table import Sheet, Source, check_distinct, find_columns
from gpumine.readers.options import ReadOptions

_LEADING_COLUMNS = 8  # among which a column of numbers may name an entity


class Selection:
    """The columns of the clock, of each role, and of the `series` that give items by their own names."""

    def __init__(self, first: Source, options: ReadOptions, notes: list[str]) -> None:
        self._label, self._options = first.label, options
        self.clock = time_columns(first, options, notes)
        self.transaction = find_columns(first, options.transaction, "transaction")
        self.by = find_columns(first, options.by, "by")
        given = {role: getattr(options, role) for role in ("item", "value", "lat", "lon")}
        self.role = {role: find_columns(first, names, role) for role, names in given.items() if names is not None}
        if any(len(self.role.get(role, "")) > 1 for role in ("lat", "lon")):
            raise OptionError("--lat and --lon each take one column")
        subjects = [] if "value" in self.role else [condition.subject for condition in options.conditions]
        self.tested = list(dict.fromkeys(find_columns(first, subjects, "when")))  # by `when`
        if self.tested and "item" in self.role:
            self.role["value"] = self.tested
        self.excluded = find_columns(first, options.exclude, "exclude")
        if both := [name for name in self.tested if name in self.excluded]:
            raise OptionError(f"--when needs the column {both[0]!r}, which --exclude leaves out")
        self.series = find_columns(first, options.columns, "columns")
        roles = [name for names in self.role.values() for name in names]
        self._needed = list(dict.fromkeys([*self.clock, *self.by, *self.transaction, *roles, *self.tested]))
        self._open_ended = not self.role and options.columns is None and not options.only_conditions
        self._passed_over = {*self._needed, *self.excluded, *first.index, ""}
        chosen = set(self.series) - {*self.clock, *self.by, *self.excluded, *self.tested}
        self.series = [name for name in dict.fromkeys(first.names) if name in chosen]
        self.labels = self._label_columns(first) if options.has_readings else []
        self._known = {name.casefold(): name for name in first.names} | {name: name for name in first.names}

    def load(self, source: Source) -> Sheet:
        """Read the columns that are needed, under the names that they first had in any letter case."""
        own = {self._known.get(name, self._known.get(name.casefold(), name)): name for name in source.names}
        if lacking := [name for name in self._needed if name not in own]:
            raise InputError(f"{source.label} has no column {lacking[0]!r}, unlike {self._label}")
        if self._open_ended:
            self._add_series(source, list(own))
        if not (self.series or self.role or self.tested):
            raise InputError(f"{source.label} has no columns left to take items from")
        names = [name for name in dict.fromkeys([*self._needed, *self.series]) if name in own]
        check_distinct(source, [own[name] for name in names])
        names += [name for name in self.labels if name in own and name not in names]
        textual = [*self.clock, *self.by, *self.transaction, *self.role.get("item", [])]
        textual += self.series if self._options.records else []
        clock = own[self.clock[0]] if len(self.clock) == 1 else None
        sheet = source.load([own[name] for name in names], {own[name] for name in textual if name in own}, clock)
        if all(name == spelt for name, spelt in own.items()):
            return sheet
        usual = {spelt: name for name, spelt in own.items()}
        return replace(sheet, data=sheet.data.rename_columns([usual.get(name, name) for name in sheet.types]))

    def _add_series(self, source: Source, names: list[str]) -> None:
        if "" in source.names[1:] and "" not in self.excluded:  # the first numbers the rows, as pandas saves them
            unnamed = (at for at, (name, cell) in enumerate(source.first_cells()) if at and cell and not name)
            if column := next(unnamed, 0):
                raise InputError(
                    f"{source.label}: column {column + 1} has data but no name; name it, choose the others with "
                    "--columns, or give --exclude ''"
                )
        new = [name for name in names if name not in self._passed_over]
        self.series += new
        self._passed_over.update(new)
        self._known |= {name.casefold(): name for name in new if name.casefold() not in self._known}

    def _label_columns(self, first: Source) -> list[str]:
        """List the columns that could say whose a row of readings is: those of words, and leading whole numbers."""
        labels, copies = [], Counter(first.names)
        others = {*first.names} - self._passed_over if self._open_ended else set()
        for at, (name, cell) in enumerate(first.first_cells()):
            only_series = [name] == self.series or others == {name}
            if not name or not cell or name in self._needed or only_series or copies[name] > 1:
                continue
            if not could_be_timestamp(cell) or (at < _LEADING_COLUMNS and re.fullmatch(r"\d+", cell)):
                labels.append(name)
        return labels

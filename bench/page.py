"""Keeping the page of figures: each section that is run replaces its own part."""

import contextlib
import io
import re
import sys

from bench.harness import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


class _Tee(io.StringIO):
    def write(self, text):
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


@contextlib.contextmanager
def recorded(name, machine):
    with contextlib.redirect_stdout(_Tee()) as printed:
        yield
    part, text = f"## `{name}`\n\n{machine}.\n{printed.getvalue()}\n", PAGE.read_text("utf-8")
    text, replaced = re.subn(rf"^## `{name}`\n.*?(?=^## |\Z)", lambda _: part, text, flags=re.M | re.S)
    PAGE.write_text(text if replaced else text + part, "utf-8")

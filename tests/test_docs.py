"""The manual's examples run, and print what it shows. Each --help has an example that works."""

import doctest
import inspect
import os
import pty
import re
import subprocess
import sys

import pytest
from support import EXAMPLES, ROOT, command

import gpumine
from gpumine.cli.commands import EXAMPLES as COMMANDS
from gpumine.keywords import options_of
from gpumine.readers.options import READING

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def on_terminal(script, folder, **environment):
    """Run a shell script, and give what it showed on a terminal, without the summaries."""
    ours, theirs = pty.openpty()
    defined = f'set -e; gpumine() {{ "{sys.executable}" -m gpumine "$@"; }}; {script}'
    environment = os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "118", "TERM": "xterm"} | environment
    with subprocess.Popen(
        ["bash", "-c", defined], stdout=theirs, stderr=subprocess.PIPE, cwd=folder, env=environment
    ) as shell:
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(ours, 1 << 16):
                shown += more
        except OSError:  # how Linux says that the other side has closed
            pass
        os.close(ours)
        assert shell.wait() == 0, shell.stderr.read().decode()
    return re.sub(r"\x1b\[[\d;]*m| *\r", "", shown.decode())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@each_page
def test_examples(page, folder):
    for script, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M):
        shown = on_terminal(script, folder)
        assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), (
            shown
        )
    session = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(session).failed == 0


@pytest.mark.skipif("DATA" not in os.environ, reason="set DATA to the folder of public data")
def test_recipes_on_public_data(folder):
    for script in (
        block for page in PAGES for block in blocks(page, "sh") if "gpumine " in block and "$DATA/" in block
    ):
        assert not re.search(r"^no \w+s$", on_terminal(script, folder), re.M), script


def test_the_readme_command(folder):
    script = re.search(r"&& (gpumine .*?) +#", PAGES[0].read_text("utf-8"))[1]
    assert "Harbour + Shipyard" in on_terminal(script, folder) and (folder / "timeline.png").exists()


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_has_an_example_that_works(name, folder):
    (example,) = re.findall(r"Example:\n\s+(gpumine .*)", command(*name.split(), "--help").stdout)
    shown = on_terminal(example, folder)
    assert shown.count("\n") > 1 or (folder / "baskets.tsv").exists()


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted((EXAMPLES / "papers").glob("*.sh")), ids=lambda script: script.name)
def test_the_papers_scripts(script, folder):
    on_terminal(f"source {script}", folder, ROWS="6000")
    assert list(folder.glob("*.png"))
    assert not any(",error," in table.read_text() for table in folder.glob("*.csv"))


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or re.search(
            rf"^#+ {anchor.replace('-', '[ -]')}$", target.read_text("utf-8"), re.M | re.I
        ), anchor


def test_the_reference_names_every_keyword():
    functions = [getattr(gpumine, name) for name in gpumine.__all__ if name.islower()]
    own = [p.name for f in functions for p in inspect.signature(f).parameters.values() if p.kind is p.KEYWORD_ONLY]
    declared = [name for function in functions for name in options_of(function)]
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in (*own, *declared, *READING) if f"`{name}`" not in reference] == []

"""Nothing is lost to a signal, a careless path, a damaged cache or an odd system."""

import errno
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import pytest
from support import EXAMPLES, GPUMINE, ROOT, command, write

import gpumine
from gpumine.experiments import host
from gpumine.results.writers import files

EXAMPLE = ("periodic", EXAMPLES / "periodic.tsv", "--period", 2, "--min-ps", 2, "-q")


def hung_up(arguments, ready, sent=""):
    with subprocess.Popen([*GPUMINE, *map(str, arguments)], stdin=subprocess.PIPE, text=True, cwd=ROOT) as process:
        process.stdin.write(sent)
        process.stdin.flush()
        while not ready():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
        return process.wait()


def test_a_hangup_leaves_no_part_file(tmp_path):
    path = write(tmp_path, "".join(f"{at} {' '.join('abcdefghijklmnopqrstuvwxyz')}\n" for at in (1, 2)))
    arguments = ("periodic", path, "--period", 1, "--min-ps", 1, "-q", "-o", tmp_path / "out.csv")
    assert (
        hung_up(arguments, lambda: any(each.stat().st_size for each in tmp_path.glob(".*.part") if each.exists())) == 1
    )
    assert list(tmp_path.iterdir()) == [path]


def test_a_hangup_leaves_a_streams_parquet_readable(tmp_path):
    out = tmp_path / "out.parquet"
    arguments = ("stream", "-", "--window", 2, "--period", 1, "--min-ps", 1, "-q", "-o", out)
    assert hung_up(arguments, lambda: out.exists() and out.stat().st_size > 4, "1 a\n2 a\n") == 1
    assert len(pyarrow.parquet.read_table(out)) == 1


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_log_is_appended_to(tmp_path, name):
    log = write(tmp_path, "earlier\n", "log")
    with log.open("a") as file:
        command(*EXAMPLE, "-o", name, stdout=file)
    assert log.read_text().startswith("earlier\nitems,")


def test_no_output_replaces_an_input_or_another_output(tmp_path):
    places = write(tmp_path, "item,lat,lon\nk,1,2\n")
    (tmp_path / "parts").mkdir()
    pd.DataFrame({"a": [True]}).to_parquet(part := tmp_path / "parts" / "0.parquet")
    for data, options in (
        (EXAMPLE[1], {"output": places, "locations": places, "plot": tmp_path / "map.png"}),
        (EXAMPLE[1], {"output": tmp_path / "x.png", "format": "csv", "plot": tmp_path / "x.png"}),
        (tmp_path / "parts", {"output": part}),
    ):
        with pytest.raises(gpumine.OptionError, match="replace"):
            gpumine.periodic(data, period=2, min_ps=2, **options)


@pytest.mark.parametrize("damage", ["empty index", "half the data", "no room"])
def test_a_damaged_cache_means_compiling(tmp_path, damage):
    script = write(tmp_path, "from gpumine.native.jit import kernel\nprint(kernel(lambda x: x + 1)(1))\n", "add.py")

    def run(**options):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
        return subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True, **options
        ).stdout

    if damage == "no room":
        resource = pytest.importorskip("resource")
        assert run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))) == "2\n"
        return
    run()
    (path,) = tmp_path.rglob("*.nbi" if damage == "empty index" else "*.nbc")
    size = path.stat().st_size
    os.truncate(path, 0 if damage == "empty index" else size // 2)
    assert run() == "2\n" and path.stat().st_size > size // 2


@pytest.mark.parametrize("format", ["pami", "csv", "jsonl"])
def test_a_terminal_gets_no_control_codes(tmp_path, format):
    ours, theirs = pty.openpty()
    path = write(tmp_path, "1\ta\x1b[2J\x9b\x7f\n2\ta\x1b[2J\x9b\x7f\n")
    done = command(
        "periodic", path, "--separator", "tab", "--period", 1, "--min-ps", 1, "-q", "--format", format, stdout=theirs
    )
    assert done.returncode == 0
    assert all(line.isprintable() for line in os.read(ours, 1 << 16).decode().split("\r\n")[:-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda name: gpumine.read([(1, [name])]),
        lambda name: gpumine.read(pd.DataFrame({"i": [name]}, dtype=object), item="i"),
        lambda name: gpumine.Database.from_matrix([[1]], items=[name]),
        lambda name: gpumine.periodic([(1, ["a"])], period=1, min_ps=1, containing=[name]),
        lambda name: gpumine.periods(name * 9),
    ],
)
def test_a_lone_surrogate(call):
    with pytest.raises(gpumine.InputError, match="surrogate"):
        call("a\udc80")


def test_a_system_with_no_record_of_peak_memory(monkeypatch):
    usual = host.peak_bytes()
    monkeypatch.setattr(Path, "read_text", lambda _: "Name: python\n")
    assert host.peak_bytes() >= usual / 2


def test_windows(monkeypatch, tmp_path):
    with pytest.raises(OSError), files.replacing(tmp_path / "out.csv") as file:
        unlink, closed = Path.unlink, []
        monkeypatch.setattr(
            Path,
            "unlink",
            lambda path, **_: closed.append(not os.path.exists(f"/dev/fd/{file.fileno()}")) or unlink(path),
        )
        files.abandon_unfinished()
        monkeypatch.undo()
    assert closed == [True] and not list(tmp_path.iterdir())
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(BrokenPipeError), files.closed_pipes():
        raise OSError(errno.EINVAL, "Invalid argument")

import contextlib
import gzip
import os
import pty
import resource
import signal
import subprocess
import time

import pytest
from support import EXAMPLES, GPUMINE, ROOT, command, write

from gpumine.errors import NoDevice
from gpumine.runtime import probe

EXAMPLE = ("periodic", EXAMPLES / "periodic.tsv", "--period", 2, "--min-ps", 2)


@pytest.fixture
def vast(tmp_path):
    """A command that lists 67 million patterns."""
    path = write(tmp_path, "".join(f"{time} {' '.join('abcdefghijklmnopqrstuvwxyz')}\n" for time in (1, 2)), "vast.txt")
    return [*GPUMINE, "periodic", str(path), "--period", "1", "--min-ps", "1", "-q"]


def test_a_pipe_gets_csv_and_the_summary_goes_apart():
    done = command(*EXAMPLE)
    assert done.stdout.startswith('items,support,period_support\n"[""k""]",10,9\n') and done.stdout.count("\n") == 20
    for part in ("14 transactions", "period 2, min_ps 2", "device cpu", "19 patterns in"):
        assert part in done.stderr
    quiet = command(*EXAMPLE, "--count", "--quiet", "--containing", "k", "--containing", "p")
    assert (quiet.stdout, quiet.stderr) == ("4\n", "")


def test_a_value_may_start_with_a_minus(tmp_path):
    path = write(tmp_path, "time,a\n1,-3\n2,-200\n3,-4\n", "cold.csv")
    done = command("periodic", path, "--below", "-1", "--missing", "-200", "--period", 2, "--min-ps", 1)
    assert done.stdout.splitlines()[1:] == ['"[""a""]",2,1']


def test_gzip_on_stdin():
    done = command("periodic", "-", *EXAMPLE[2:], "--count", input=gzip.compress(EXAMPLE[1].read_bytes()), text=False)
    assert done.stdout == b"19\n"


def test_a_terminal_gets_a_table(tmp_path):
    ours, theirs = pty.openpty()
    path = write(tmp_path, "1\t[red]\tb\tc\td\te\n2\t[red]\tb\tc\td\te\n")
    command("periodic", path, "--period", 1, "--min-ps", 1, "-q", stdout=theirs)
    shown = os.read(ours, 1 << 16).decode()
    assert "period-support" in shown and "[red] + b" in shown and "and 11 more" in shown


def test_no_patterns_is_no_error():
    done = command(*EXAMPLE[:-1], 99)
    assert (done.returncode, done.stdout) == (0, "items,support,period_support\n")
    assert "try --min-ps 1 (" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("periodic", "nowhere.tsv", *EXAMPLE[2:]), "nowhere.tsv: No such file"),
        (("periodic", "nowhere.tsv", "--period", 2, "--min-ps", 0.05), "did you mean 5%?"),
        (("periodic", "nowhere.tsv", *EXAMPLE[2:], "-o", "no/folder/x.csv"), "there is no folder"),
        ((*EXAMPLE, "-o", "x.xls"), "can't tell a format"),
        ((*EXAMPLE, "-o", EXAMPLE[1], "--format", "csv"), "also an input"),
        ((*EXAMPLE, "--max-patterns", 5), "more than 5 patterns"),
        (EXAMPLE[:2], "--period is needed"),
        (("periodic", "sample:air", "--period", "1h", "--top", 5), ".csv --time time --above p90"),
        (("cycles", EXAMPLE[1], "--min-support", 2, "--format", "pami"), "holds only itemsets"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, message):
    old = write(tmp_path, "old", "found.csv")
    done = command(*arguments, *() if "-o" in arguments else ("-o", old))
    assert (done.returncode, done.stdout, old.read_text()) == (2, "", "old")
    assert message in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == [old]


def test_cuda_without_a_gpu():
    with contextlib.suppress(NoDevice):
        probe.find_device()
        pytest.skip("there is a GPU")
    done = command(*EXAMPLE, "--device", "cuda")
    assert done.returncode == 2 and done.stderr.startswith("gpumine: --device cuda: ")


def test_a_closed_pipe_ends_quietly(vast):
    with subprocess.Popen(vast, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_while_writing_leaves_the_old_file(tmp_path, vast, stop):
    old = write(tmp_path, "old", "found.parquet")
    with subprocess.Popen([*vast, "-o", old], stderr=subprocess.PIPE, cwd=ROOT) as process:
        while process.poll() is None and not any(
            os.path.getsize(part) > 1000 for part in tmp_path.glob(".*.part") if time.sleep(0.01) or part.exists()
        ):
            time.sleep(0.01)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert old.read_text() == "old"
    if stop != signal.SIGKILL:
        assert process.returncode == 1 and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", ["found.csv", "found.parquet"])
def test_a_full_disk(tmp_path, vast, name):
    old = write(tmp_path, "old", name)
    done = command(
        *vast[len(GPUMINE) :],
        "-o",
        old,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 21, 1 << 21)),
    )
    assert (done.returncode, old.read_text(), list(tmp_path.glob(".*"))) == (1, "old", [])
    assert done.stderr == f"gpumine: can't write {old}: File too large\n"


def test_a_full_disk_leaves_whole_windows(tmp_path):
    path = write(tmp_path, "".join(f"{time} {' '.join('abcdefghijkl')}\n" for time in range(99)), "feed.txt")
    arguments = ("stream", path, "--window", 2, "--period", 1, "--min-ps", 1, "-o", tmp_path / "out.csv")
    done = command(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 21, 1 << 21)))
    lines = (tmp_path / "out.csv").read_text().split("\n")
    assert (done.returncode, lines[-1], (len(lines) - 2) % 4095) == (1, "", 0) and len(lines) > 4095


@pytest.mark.slow
def test_the_first_run_says_that_it_is_compiling(tmp_path):
    """With nowhere to keep a cache, as in a read-only install, every run is a first run."""
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "/dev/null/cache"}
    done = command(*EXAMPLE, "--count", env=os.environ | nowhere)
    assert done.stdout == "19\n" and done.stderr.count("compiling") == 1


def test_a_terminal_gets_nanoseconds(tmp_path):
    ours, theirs = pty.openpty()
    path = write(tmp_path, "".join(f"2024-01-01T00:00:00.00000000{t}\t{'ab'[t > 4]}\n" for t in range(1, 9)))
    done = command(
        "transitional", path, "--min-support", "20%", "--min-change", "75%", "--method", "tp-mine", "-q", stdout=theirs
    )
    assert done.returncode == 0 and "00:00:00.000000005" in os.read(ours, 1 << 16).decode()

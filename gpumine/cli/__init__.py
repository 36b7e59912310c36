"""The command line: parsing and printing only."""

import contextlib
import shlex
import sys
from typing import NoReturn

import click

from gpumine.errors import GpumineError, UnnamedLayout
from gpumine.messages import printable


def main() -> NoReturn:
    """Run a command. Exit with 0 if it is done, 2 for bad input or options, and 1 otherwise."""
    from gpumine.cli import process

    process.take_over()
    from gpumine.cli.commands import app

    status, message = 0, ""
    try:
        app(prog_name="gpumine", standalone_mode=False)
    except click.UsageError as error:
        error.show()
        status = 2
        if isinstance(error, click.NoSuchOption) and error.ctx and error.ctx.info_name == "sweep":
            message = "a miner's options go in --set NAME=V or --vary NAME=A,B"
    except (click.Abort, KeyboardInterrupt):
        status, message = 1, "stopped"
    except GpumineError as error:
        status, message = 2, printable(str(error))
        if isinstance(error, UnnamedLayout):
            timed = any(word.partition("=")[0] == "--time" for word in sys.argv)
            more = error.layout if timed else f"{error.clock} {error.layout}"
            message += f"\nFor example: gpumine {printable(shlex.join(sys.argv[1:]))} {printable(more)}"
    except MemoryError:
        status, message = 1, "out of memory; try stricter thresholds, or fewer --threads"
    except OSError as error:
        status, message = 1, f"can't write {error.filename or 'the output'}: {error.strerror or error}"
    if message:
        with contextlib.suppress(OSError):  # the terminal may have hung up
            print(f"gpumine: {message}", file=sys.stderr)
    process.leave(status)

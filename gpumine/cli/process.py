"""What the command line does to its own process, and a library never may."""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
import time
from typing import NoReturn

from gpumine.results.writers.files import abandon_unfinished

_GRACE = 0.5  # seconds that a stopped command has to tidy up after itself
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def take_over() -> None:
    gc.disable()  # imports make many objects and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, and slow to start on many cores
    if sys.stdout:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for each in _STOPPING:
        if signal.getsignal(each) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(each, signal.default_int_handler)
    threading.Thread(target=_stop_when_signalled, args=_wakeup_pair(), daemon=True).start()


def prepare_to_mine(quiet: bool) -> None:
    """Import the heavy libraries as cheaply as can be, and say so if the kernels need compiling."""
    from numba.core import event

    class Notice(event.Listener):
        said = quiet

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                print(
                    "compiling kernels for this machine; only a first run waits for this", file=sys.stderr, flush=True
                )

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Notice())
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()


def leave(status: int) -> NoReturn:
    """Exit without taking the interpreter apart, which would take longer than most jobs."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    os._exit(status)


def _wakeup_pair() -> tuple[socket.socket, socket.socket]:
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    return reader, writer


def _stop_when_signalled(reader: socket.socket, _: socket.socket) -> None:
    """Make sure of Ctrl-C, which Python can't act on while it is inside a library's long call."""
    while reader.recv(1)[0] not in _STOPPING:
        pass
    time.sleep(_GRACE)
    try:
        abandon_unfinished()
    finally:
        os._exit(1)

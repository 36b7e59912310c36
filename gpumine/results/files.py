"""Output files that appear whole or not at all."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from gpumine.errors import OptionError

unfinished: set[Path] = set()  # temporary files, for a process that has to leave in a hurry


def check_writable(path: Any) -> None:
    """Refuse an output that couldn't be written, before any long work."""
    if path == "-":
        return
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"expected the path of a file to write, not {type(path).__name__}")
    target = _target(path)
    if os.path.isdir(target):
        raise OptionError(f"can't write {path}: it is a folder")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise OptionError(f"can't write {path}: Permission denied")
    if not _is_special(path):
        try:
            with contextlib.suppress(FileNotFoundError):
                target.stat()
            temporary = _beside(target)
            temporary.touch(exist_ok=False)
            temporary.unlink()
        except OSError as error:
            reason = error.strerror if os.path.isdir(target.parent) else f"there is no folder {Path(path).parent}"
            raise OptionError(f"can't write {path}: {reason}") from None


def check_apart(path: Any, sources: list[Any]) -> None:
    """Refuse an output that would replace one of the inputs."""
    for source in sources if path is not None and os.path.isfile(_target(path)) else []:
        if isinstance(source, str | os.PathLike) and os.path.isfile(source) and os.path.samefile(source, _target(path)):
            raise OptionError(f"{path} is also an input, and writing it would replace that")


@contextlib.contextmanager
def replacing(path: Any) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if all goes well."""
    if path == "-" or _is_special(path):
        with in_place(path) as file:
            yield file
        return
    target = _target(path)
    temporary = _beside(target)
    unfinished.add(temporary)
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
        unfinished.discard(temporary)


@contextlib.contextmanager
def in_place(path: Any) -> Iterator[BinaryIO]:
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with open(path, "wb") as file:
            yield file


def _target(path: Any) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")


def _is_special(path: Any) -> bool:
    """Whether this is a device or a pipe, which can only be written in place."""
    return os.path.exists(path) and (not os.path.isfile(path) or os.fspath(path).startswith(("/dev/std", "/dev/fd/")))

"""Output files that appear whole or not at all."""

import contextlib
import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from gpumine.errors import OptionError

type PathLike = str | os.PathLike[str]

_unfinished: dict[Path, BinaryIO] = {}
_DESCRIPTOR = r"/dev/std(in|out|err)|/dev/fd/\d+|/proc/[\w-]+/fd/\d+"
_MOST_LINKS = 40


def abandon_unfinished() -> None:
    """Remove the temporary files, for a process that has to leave in a hurry."""
    for path, file in list(_unfinished.items()):
        with contextlib.suppress(OSError, ValueError):
            os.close(file.fileno())  # Windows removes no open file, and `close` would wait for a write
        with contextlib.suppress(OSError):
            path.unlink()


@contextlib.contextmanager
def closed_pipes() -> Iterator[None]:
    """Windows reports a write to a closed pipe as an invalid argument."""
    try:
        yield
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
            raise BrokenPipeError from None
        raise


def check_writable(path: PathLike) -> None:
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


def check_apart(path: PathLike | None, sources: Iterable[object]) -> None:
    """Refuse an output that would replace one of the inputs."""
    if path is None or not os.path.isfile(_target(path)):
        return
    for source in sources:
        if not isinstance(source, str | os.PathLike) or not os.path.exists(source):
            continue
        if os.path.samefile(source, _target(path)) or _target(source) in _target(path).parents:
            raise OptionError(f"{path} is also an input, and writing it would replace that")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if all goes well."""
    if path == "-" or _is_special(path):
        with in_place(path) as file:
            yield file
        return
    target = _target(path)
    temporary = _beside(target)
    try:
        with open(temporary, "xb") as file:
            _unfinished[temporary] = file
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.pop(temporary, None)


@contextlib.contextmanager
def in_place(path: PathLike) -> Iterator[BinaryIO]:
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with open(path, "ab" if _is_descriptor(path) else "wb") as file:  # the shell may have opened it with >>
            yield file


def _target(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")


def _is_special(path: PathLike) -> bool:
    """Whether this is a device or a pipe, which can only be written in place."""
    return os.path.exists(path) and (not os.path.isfile(path) or _is_descriptor(path))


def _is_descriptor(path: PathLike) -> bool:
    """Whether a path names a file that is open already, as /dev/stdout does, or links to one."""
    name = os.path.abspath(path)
    for _ in range(_MOST_LINKS):
        if re.fullmatch(_DESCRIPTOR, name) or not os.path.islink(name):
            break
        name = os.path.abspath(os.path.join(os.path.dirname(name), os.readlink(name)))
    return bool(re.fullmatch(_DESCRIPTOR, name))

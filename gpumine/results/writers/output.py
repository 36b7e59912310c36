"""Choosing an output format, and writing batches in it."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from gpumine.errors import OptionError
from gpumine.results.writers.files import PathLike, check_writable, in_place, replacing
from gpumine.results.writers.text import Renderer
from gpumine.runtime.scheduler import in_order

FORMATS = ("csv", "jsonl", "parquet", "pami")
_SUFFIXES = {"": "csv", ".ndjson": "jsonl", ".pq": "parquet"} | {f".{name}": name for name in FORMATS}

type BatchPart = Callable[[], pa.RecordBatch]  # a batch still to be made, by whichever thread writes it


@dataclass(frozen=True)
class Output:
    """A place and a format to write in, both checked."""

    path: PathLike
    format: str
    gzipped: bool

    @classmethod
    def of(cls, path: PathLike, format: str | None, pami: bool) -> "Output":
        check_writable(path)
        name = os.fspath(path).lower()
        suffix = Path(name.removesuffix(".gz")).suffix
        if format is None and suffix not in _SUFFIXES:
            raise OptionError(
                f"can't tell a format from the name {path}; end it in .csv, .jsonl or .parquet, or give --format"
            )
        format = _SUFFIXES[suffix] if format is None else str(format).lower()
        if format not in FORMATS:
            raise OptionError(f"--format {format}: expected one of {', '.join(FORMATS)}")
        if format == "pami" and not pami:
            raise OptionError("--format pami holds only itemsets with their measures; choose csv, jsonl or parquet")
        if format == "parquet" and name.endswith(".gz"):
            raise OptionError(f"{path}: Parquet is compressed already, so leave out .gz")
        return cls(os.path.expanduser(path), format, name.endswith(".gz"))

    def write(self, schema: pa.Schema, parts: Iterable[BatchPart], threads: int, wrote: Callable[[int], None]) -> None:
        """Write a whole file, telling `wrote` the rows of each batch."""
        with replacing(self.path) as file, self._writer(file, schema, threads) as write:
            write(parts, wrote)

    @contextlib.contextmanager
    def appending(self, schema: pa.Schema, threads: int) -> Iterator[Callable[[Iterable[BatchPart]], None]]:
        """Give a function that adds some parts to the file, all or none, and flushes it."""
        with in_place(self.path) as file, self._writer(file, schema, threads) as write:

            def append(parts: Iterable[BatchPart]) -> None:
                whole = file.tell() if self.path != "-" and os.path.isfile(self.path) else None
                try:
                    write(parts, lambda _: None)
                    file.write(b"\n" * (self.format == "pami"))  # it has no column for the window
                    file.flush()
                except BaseException:
                    if whole is not None and self.format != "parquet":
                        with contextlib.suppress(OSError):
                            file.close()
                        os.truncate(self.path, whole)
                    raise

            file.flush()
            yield append

    @contextlib.contextmanager
    def _writer(self, file: BinaryIO, schema: pa.Schema, threads: int) -> Iterator[Callable[..., None]]:
        with contextlib.ExitStack() as stack:
            prepare: Callable[[pa.RecordBatch], object]
            if self.format == "parquet":
                import pyarrow.parquet

                # With Arrow's schema stored, readers fail on lists of dictionaries in several row groups.
                writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, schema, store_schema=False))
                prepare = lambda batch: batch if batch.schema == schema else batch.cast(schema, safe=False)  # noqa: E731
                put = writer.write_batch
            else:
                renderer, put = Renderer(self.format, file.isatty()), file.write
                put(self._packed(renderer.header(schema)))
                prepare = lambda batch: self._packed(renderer.lines(batch))  # noqa: E731

            def write(parts: Iterable[BatchPart], wrote: Callable[[int], None]) -> None:
                for rows, ready in in_order(lambda part: (len(batch := part()), prepare(batch)), parts, threads):
                    put(ready)
                    wrote(rows)

            yield write

    def _packed(self, text: object) -> Any:
        if not self.gzipped:
            return text
        from isal import igzip

        return igzip.compress(text, mtime=0)  # members joined end to end are one gzip file

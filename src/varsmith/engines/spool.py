"""Keeping rows that are slow to make again, or that might come in another order, for the passes that follow."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from varsmith.engines.source import BATCH_ROWS, InMemory, Local, Streamed
from varsmith.errors import VarsmithError, counted, quote
from varsmith.progress import so_far

HELD_BYTES = 2**28


def spooled(frames: Iterable[pl.DataFrame]) -> Local:
    """The rows in memory if they are few, and otherwise in temporary files that last as long as the source."""
    held, rest = [], iter(frames)
    for frame in rest:
        held.append(frame)
        del frame  # It would stay in memory for as long as the rest takes to write.
        if sum(part.estimated_size() for part in held) > HELD_BYTES:
            return Streamed(_Spool(chain((held.pop(0) for _ in range(len(held))), rest)).read)
    return InMemory(pl.concat(held))


class _Spool:
    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="varsmith-"))
        remove = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._paths: list[Path] = []
        rows = 0
        try:
            for frame in frames:
                self._write(frame, folder)
                so_far(f"{counted(rows := rows + frame.height, 'row')} copied")
                del frame
        except BaseException:
            remove()
            raise

    def _write(self, frame: pl.DataFrame, folder: Path) -> None:
        self._names = frame.columns
        for part in frame.iter_slices(BATCH_ROWS):
            self._paths.append(path := folder / f"{len(self._paths)}.arrow")
            try:
                part.write_ipc(path, compression="lz4")
            except (OSError, pl.exceptions.PolarsError) as error:
                raise VarsmithError(
                    f"Can't keep a working copy of the data in {quote(folder.parent)}: {quote(error)}."
                    " Set TMPDIR to a folder with more room."
                ) from None

    def read(self, columns: Sequence[str] | None) -> Iterator[pl.DataFrame]:
        places = None if columns is None else [at for at, name in enumerate(self._names) if name in columns]
        for path in self._paths:
            yield pl.read_ipc(path.read_bytes(), columns=places)

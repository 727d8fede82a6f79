"""Bytes to text."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from varsmith.errors import VarsmithError, quote

# The first block is small, because the layout and a first idea of each column's type come from it.
FIRST_BLOCK_BYTES = 2**17
BLOCK_BYTES = 2**24
MAX_LINE_BYTES = 2**24
COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}


@contextmanager
def reading(path: Path, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a failure of the system, or one of a library's `errors`, into an error that names the file."""
    failures: tuple[type[BaseException], ...] = (OSError, *errors)
    try:
        yield
    except VarsmithError:
        raise
    except failures as error:
        reason = getattr(error, "strerror", None)
        detail = quote(str(error).partition("\n")[0])
        raise VarsmithError(
            f"Can't read {quote(path)}: {reason or f'it is damaged, or not what its name says ({detail})'}."
        ) from None


def read_text(path: str | PathLike[str], limit_bytes: int) -> str:
    """The text of a small file such as a spec or a model, with `\\n` line ends."""
    path = Path(path)
    with reading(path, ValueError), path.open("rb") as file:
        content = file.read(limit_bytes + 1)
        if len(content) > limit_bytes:
            raise VarsmithError(f"{quote(path)} is larger than the limit of {limit_bytes:,} bytes.")
        text = content.decode(_encoding_of(content))
    return _unix_lines(text.removeprefix("\ufeff").encode()).decode()


def text_blocks(path: Path, encoding: str | None) -> Generator[bytes]:
    """A text file, compressed or not, as blocks of whole UTF-8 lines that end in `\\n`."""
    rest = b""
    for index, chunk in enumerate(_utf8_chunks(path, encoding)):
        chunk = chunk if index else chunk.removeprefix(codecs.BOM_UTF8)
        # A final CR waits for the next chunk, which may start with its LF.
        end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
        lines, rest = (b"".join((rest, memoryview(chunk)[:end])), chunk[end:]) if end else (b"", rest + chunk)
        if len(rest) > MAX_LINE_BYTES:
            raise VarsmithError(f"{quote(path)} has a line beyond the limit of {MAX_LINE_BYTES:,} bytes.")
        if lines:
            yield _unix_lines(lines)
    # DOS programs end a file with Ctrl-Z.
    if rest := rest.removesuffix(b"\x1a"):
        yield _unix_lines(rest + b"\n")


def _encoding_of(content: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def _unix_lines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _utf8_chunks(path: Path, encoding: str | None) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    try:
        for chunk in _chunks(path):
            if decoder is None and not chunk.isascii():
                encoding = _encoding_of(chunk)
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(chunk).encode() if decoder else chunk
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        raise VarsmithError(
            f"{quote(path)} isn't all {encoding} text. Say what it is, as in --encoding cp1252"
        ) from None


def _chunks(path: Path) -> Iterator[bytes]:
    damage = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
    with reading(path, *damage), _open(path) as file:
        size = FIRST_BLOCK_BYTES
        while chunk := file.read(size):
            # Read on to the end of a character, so that the chunk shows its encoding.
            ending = [chunk]
            while ending[-1][-1:] >= b"\x80" and len(ending) < 10_000:
                ending.append(file.read(2))
            yield b"".join(ending)
            size = min(16 * size, BLOCK_BYTES)


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(8)
    if not start.startswith(b"PK\x03\x04"):
        return next((opener for magic, opener in COMPRESSED.items() if start.startswith(magic)), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(members) != 1:
            raise VarsmithError(f"{quote(path)} holds {len(members):,} files. Unpack it and name the table.")
        return archive.open(members[0])

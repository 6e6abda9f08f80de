"""Getting the bytes of a local file or of standard input, and their text."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeAlias

from ..errors import InfoFlowError, TooLargeError
from ..limits import MEMORY_VARIABLE
from .options import option

Path: TypeAlias = str | os.PathLike[str]

_UNPACKERS: dict[bytes, Callable[..., IO[bytes] | gzip.GzipFile]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
PACKED = tuple(_UNPACKERS)


def file_name(path: Path) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise InfoFlowError(f"expected the path of a file, not {type(path).__name__}")
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A binary stream of the file. A failure to read it is an InfoFlowError."""
    name = file_name(path)
    if "://" in name or "\0" in name:
        raise InfoFlowError(f"{name!r} is not a local file; save it to one first")
    try:
        if path == "-":
            yield sys.stdin.buffer
        else:
            with open(path, "rb") as stream:
                yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InfoFlowError(f"cannot read {name}: {cause}") from None


def read_bytes(path: Path, limit: float, advice: str) -> bytes:
    """All of a file that holds at most `limit` bytes once unpacked."""
    with opened(path) as stream:
        if path != "-" and os.path.isfile(path):
            require_size(path, os.path.getsize(path), limit, advice)
            data = stream.read()
        else:
            data = b"".join(_chunks(stream, limit))
        for start, unpack in _UNPACKERS.items():
            if data.startswith(start):
                # Measure before keeping anything: a small archive can expand past the memory.
                size = sum(map(len, _chunks(unpack(io.BytesIO(data)), limit)))
                require_size(path, size, limit, advice)
                return unpack(io.BytesIO(data)).read(size)
    require_size(path, len(data), limit, advice)
    return data


def _chunks(stream: IO[bytes] | gzip.GzipFile, limit: float) -> Iterator[bytes]:
    while limit >= 0 and (chunk := stream.read(2**24)):
        limit -= len(chunk)
        yield chunk


def require_size(path: Path, size: float, limit: float, advice: str) -> None:
    if size > limit:
        raise TooLargeError(
            f"{file_name(path)} holds more than the limit of {limit / 1e6:,.4g} MB. "
            f"{advice}, or raise {MEMORY_VARIABLE}."
        )


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text of a file, and the name of its encoding."""
    from bs4 import UnicodeDammit

    named, usual = ([encoding], []) if encoding else ([], ["utf-8", "cp1252"])
    found = UnicodeDammit(data or b"\n", named, user_encodings=usual)
    used = found.original_encoding or ""
    is_expected = used == encoding.lower() if encoding else used.startswith(("utf", "cp1252"))
    if found.unicode_markup is None or found.contains_replacement_characters or not is_expected:
        raise not_text(encoding or "UTF-8, UTF-16 or Windows-1252")
    return found.unicode_markup, used


def not_text(encoding: str) -> InfoFlowError:
    return InfoFlowError(
        f"the file is not {encoding} text. Save it as UTF-8, or name a table's encoding, "
        f"as in {option('encoding', 'cp1250')}."
    )

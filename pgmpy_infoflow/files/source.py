"""Getting the bytes of a local file or of standard input, and their text."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import math
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias

from ..errors import InfoFlowError, TooLargeError
from ..limits import MEMORY_VARIABLE
from .options import option

Path: TypeAlias = str | os.PathLike[str]

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 2**24
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def file_name(path: Path) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise InfoFlowError(f"expected the path of a file, not {type(path).__name__}")
    return "standard input" if path == "-" else os.fspath(path)


def is_plain_file(path: Path) -> bool:
    """Whether any part of the file can be read directly: it is no pipe and is not compressed."""
    return path != "-" and os.path.isfile(path) and _suffix(path) not in _UNPACKERS


def _suffix(path: Path) -> str:
    return os.path.splitext(path)[1].lower()


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A binary stream of the file, unpacked. A failure to read it is an InfoFlowError."""
    name = file_name(path)
    if "://" in name or "\0" in name:
        raise InfoFlowError(f"{name!r} is not a local file; save it to one first")
    try:
        unpack = _UNPACKERS.get(_suffix(path), open)
        with nullcontext(sys.stdin.buffer) if path == "-" else unpack(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InfoFlowError(f"cannot read {name}: {cause}") from None


def read_bytes(path: Path, limit: float, advice: str) -> bytes:
    """All of a file that holds at most `limit` bytes once unpacked."""

    def chunks(stream: Any) -> Iterator[bytes]:
        size = 0
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            require_size(path, size, limit, advice)
            yield chunk

    with opened(path) as stream:
        if is_plain_file(path):
            require_size(path, os.path.getsize(path), limit, advice)
            return stream.read()
        if path != "-" and os.path.isfile(path):
            # Measure before keeping anything: a small archive can expand past the memory.
            size = sum(map(len, chunks(stream)))
            stream.seek(0)
            return stream.read(size)
        piped = io.BytesIO()
        piped.writelines(chunks(stream))
        return piped.getvalue()


def require_size(path: Path, size: float, limit: float, advice: str) -> None:
    if size > limit:
        raise TooLargeError(
            f"{file_name(path)} holds more than the limit of {limit / 1e6:,.4g} MB. "
            f"{advice}, or raise {MEMORY_VARIABLE}."
        )


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text of a file, and the name of its encoding."""
    from charset_normalizer import from_bytes

    names = [encoding.lower().removesuffix("-sig")] if encoding else _ENCODINGS
    # Tables look chaotic beside prose, so rank by bytes used: the library's own order reads the
    # UTF-8 of `Δx` as Windows-1252.
    matches = from_bytes(data, cp_isolation=names, threshold=math.inf)
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None:
        raise not_text(encoding or "UTF-8, UTF-16 or Windows-1252")
    return str(match), match.encoding


def not_text(encoding: str) -> InfoFlowError:
    return InfoFlowError(
        f"the file is not {encoding} text. Save it as UTF-8, or name a table's encoding, "
        f"as in {option('encoding', 'cp1250')}."
    )

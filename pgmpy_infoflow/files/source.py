"""Getting the bytes of a local file or of standard input, and their text."""

from __future__ import annotations

import bz2
import gzip
import io
import logging
import lzma
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias

from ..errors import InfoFlowError, TooLargeError
from ..limits import MEMORY_VARIABLE
from .options import refusal

Path: TypeAlias = str | os.PathLike[str]

PACKED = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # `not_text` says it better.


def file_name(path: Path) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise InfoFlowError(f"expected the path of a file, not {type(path).__name__}")
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def failing_as(fault: str) -> Iterator[None]:
    """Around a library's reader, which can raise nearly anything for a damaged file."""
    try:
        yield
    except (InfoFlowError, MemoryError):
        raise
    except Exception as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        cause = f"it lacks {cause}" if isinstance(error, KeyError) else cause
        raise InfoFlowError(f"{fault}: {cause[-150:]}") from None


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A binary stream of the file. A failure to read it is an InfoFlowError."""
    if "://" in (name := file_name(path)):
        raise InfoFlowError(f"{name!r} is not a local file; save it to one first")
    with failing_as(f"cannot read {name}"), ExitStack() as stack:
        yield sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))


def read_bytes(path: Path, limit: float, advice: str) -> bytes:
    """All of a file that holds at most `limit` bytes once unpacked."""

    def whole(stream: IO[bytes], size: int = 0) -> bytes:
        require_size(path, size, limit, advice)
        chunks: list[bytes] = []
        while chunk := stream.read(max(size, 2**24)):
            chunks.append(chunk)
            require_size(path, sum(map(len, chunks)), limit, advice)
        return b"".join(chunks)

    with opened(path) as stream:
        data = whole(stream, 0 if path == "-" else os.path.getsize(path))
        packer = next((PACKED[start] for start in PACKED if data.startswith(start)), None)
        return whole(packer.open(io.BytesIO(data))) if packer else data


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


def not_text(kind: str) -> InfoFlowError:
    return refusal(f"the file is not {kind} text", encoding="cp1250")

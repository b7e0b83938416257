"""Opens a file, or the one file inside it if it is packed."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import IO, cast

from recidia.errors import RecidiaError, listed
from recidia.io.limits import check_size

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[[Path, str], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def first_bytes(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


@contextmanager
def unpacked(file: Path) -> Iterator[IO[bytes]]:
    start = first_bytes(file)
    if start.startswith(ZIP):
        with zipfile.ZipFile(file) as archive:
            # Macs add hidden files of their own.
            members = [m for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[0] != "."]
            if len(members) != 1:
                names = listed(member.filename for member in members) or "no file"
                raise RecidiaError(f"{file.name} holds {names}. Unpack it, and name the file to read.")
            with archive.open(members[0]) as member:
                yield member
    else:
        opener = next((_OPENERS[mark] for mark in _OPENERS if start.startswith(mark)), Path.open)
        with cast(IO[bytes], opener(file, "rb")) as stream:
            yield stream


def blocks(file: Path, size: int = 1 << 22) -> Iterator[bytes]:
    with unpacked(file) as stream:
        yield from iter(lambda: stream.read(size), b"")


def check_unpacked(file: Path) -> None:
    """Refuse a packed file as soon as it passes the limit, without holding any of it."""
    if first_bytes(file).startswith((ZIP, *_OPENERS)):
        for size in accumulate(map(len, blocks(file))):
            check_size(size, f"Unpacked, {file.name}")

"""Writes files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from recidia.errors import RecidiaError

PARTIAL_SUFFIX = ".recidia-partial"


@contextmanager
def atomic(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete. Only its owner can read a private one."""
    final = Path(path).expanduser()
    if final.is_dir():
        raise RecidiaError(f"{final} is a folder. Give the name of a file.")
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    mode = 0o600 if private else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> Path:
    with atomic(path) as file:
        file.write(text.encode())
    return Path(path).expanduser()

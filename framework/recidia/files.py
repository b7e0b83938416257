"""Writes files whole or not at all, and keeps two writers apart."""

import hashlib
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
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


def write_text(path: str | os.PathLike[str], text: str, private: bool = False) -> Path:
    with atomic(path, private) as file:
        file.write(text.encode())
    return Path(path).expanduser()


def spare_inputs(path: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Refuse to write over any of `inputs` that is a file, under whatever name."""
    output = Path(path).expanduser()
    files = (Path(given).expanduser() for given in inputs if isinstance(given, str | os.PathLike))
    if output.exists() and any(file.exists() and file.samefile(output) for file in files):
        raise RecidiaError(f"{path} is an input here, so it cannot be the output too. Choose another name.")


def sha256_of(path: Path) -> str:
    with path.expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other runs. The lock is the operating system's, so it ends with its process."""
    path = folder / ".recidia-lock"
    busy = RecidiaError(f"Another run is writing to {folder}. Wait for it, or give `--out` another folder.")
    if sys.platform == "win32":
        try:
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            raise busy from None
        with os.fdopen(descriptor):
            yield
    else:
        import fcntl

        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed the file between this run's opening and locking it.
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    raise busy
            except (BlockingIOError, FileNotFoundError):
                raise busy from None
            try:
                yield
            finally:
                path.unlink(missing_ok=True)

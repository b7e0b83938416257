"""Writes a report in the format that its name says."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol

from recidia.audit.auditor import Auditor
from recidia.errors import RecidiaError
from recidia.files import atomic, write_text
from recidia.report.content import content_of
from recidia.report.page import Calling, in_turn, page


class Audited(Protocol):
    @property
    def auditor(self) -> Auditor: ...


def write_report(results: Sequence[Audited], path: str | PathLike[str], calling: Calling = in_turn) -> Path:
    """Write one file that holds each study with its own verdict: Word for a name in .docx, and otherwise HTML."""
    auditors, suffix = [result.auditor for result in results], Path(path).suffix.lower()
    if not auditors:
        raise RecidiaError("A report needs at least one result.")
    if suffix in ("", ".html", ".htm"):
        return write_text(path, page(auditors, calling))
    if suffix != ".docx":
        raise RecidiaError(
            f"A report cannot be written as {suffix}. Give a name that ends in .html or .docx. "
            "For a PDF, print either of those."
        )
    from recidia.report.word import write_word  # python-docx is slow to import

    with atomic(path) as file:
        write_word(list(map(content_of, auditors)), file)
    return Path(path).expanduser()

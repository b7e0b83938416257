"""What the commands print. Users' text is never read as markup or as terminal control codes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from recidia.errors import RecidiaError
from recidia.files import spare_inputs

if TYPE_CHECKING:
    from recidia.evaluation.runner import Progress
    from recidia.exhibits import Finding

_STYLES = {"serious": "red", "caution": "yellow", "note": ""}
_PIPED_WIDTH = 160


def _text(text: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), style)


def say(text: str, style: str = "") -> None:
    Console().print(_text(text, style), soft_wrap=True)


def complain(text: str) -> None:
    Console(stderr=True).print(_text(f"Error: {text}", "red"), soft_wrap=True)


def say_findings(findings: Iterable["Finding"]) -> None:
    for finding in findings:
        say(f"{finding.level.capitalize()}: {finding.text}", _STYLES[finding.level])


def say_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(title=_text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        table.add_column(_text(name), overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    Console(width=None if Console().is_terminal else _PIPED_WIDTH).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator["Progress"]:
    from rich import progress

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(label, *columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def check_writable(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise RecidiaError(f"{path} is a folder. Give `--out` the name of a file.")
    spare_inputs(path, inputs)
    if path.exists() and not force:
        raise RecidiaError(f"{path} exists. Give `--out` another name, or pass --force to replace it.")

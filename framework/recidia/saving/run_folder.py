"""A run's folder: written whole, never over another study's, and resumable."""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypedDict

from recidia.errors import RecidiaError, listed
from recidia.files import locked, write_text

RECORD = "run.json"
RUN_FORMAT = 1
_UNFINISHED = ".recidia-unfinished"


class _Earlier(TypedDict):
    study: str
    files: list[str]


def earlier_record(path: Path) -> dict[str, Any]:
    """The `run.json` of a folder, which may come from another release or program. Empty if there is none."""
    try:
        return dict(json.loads((path / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


class RunFolder:
    """Outputs gather in `staging`, and replace an earlier run's only once all of them exist.

    The folder is locked until `publish`, or the end of a `with` block. `study` identifies the study and its data.
    `inputs` are files that not even `force` may replace, and `tables` the tables that the run may write.
    """

    def __init__(
        self, path: Path, study: str, force: bool, inputs: Iterable[Path] = (), tables: Iterable[str] = ()
    ) -> None:
        self.path, self.study, self.force = path, study, force
        self._inputs = [file for file in inputs if file.exists()]
        self._unfinished = path / _UNFINISHED
        self.tasks, self.staging = self._unfinished / "tasks", self._unfinished / "staging"
        # Lists the files of a publication that was cut short, which no run.json accounts for.
        self._moving = self._unfinished / "moving.json"
        if path.exists() and not path.is_dir():
            raise RecidiaError(f"{path} is a file. Give `--out` a folder.")
        path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            held.enter_context(locked(path))
            if not force and any(record["study"] != study for record in self._earlier()):
                raise RecidiaError(
                    f"{path} holds the run of a different study or different data. "
                    "Choose another folder, or pass --force to replace it."
                )
            self._spare_inputs(f"{name}.csv" for name in tables)
            self._check_free([RECORD, "report.html", "metrics.csv", "model.recidia"])
            self._unfinished.mkdir(mode=0o700, exist_ok=True)
            shutil.rmtree(self.staging, ignore_errors=True)
            self.staging.mkdir()
            held.callback(self._tidy)
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def for_table(self, name: str) -> Path:
        """Where to stage a table. One whose name could not be foreseen makes way for an input of that name."""
        while self._is_input(f"{name}.csv"):
            name += "-table"
        return self.staging / f"{name}.csv"

    def publish(self, record: Mapping[str, object]) -> None:
        """Move the staged files into place, `run.json` last, and remove what was kept for resuming."""
        with self._held:
            names = sorted(file.name for file in self.staging.iterdir())
            self._check_free(names)
            stale = self._own_files() - {*names, RECORD}
            record = {"format": RUN_FORMAT, "study": self.study, "files": names, **record}
            text = json.dumps(record, indent=2, default=str, ensure_ascii=False)
            write_text(self.staging / RECORD, text + "\n")
            write_text(self._moving, json.dumps({"study": self.study, "files": [*names, *stale]}))
            for name in (RECORD, *stale):
                if not self._is_input(name):
                    (self.path / name).unlink(missing_ok=True)
            for name in (*names, RECORD):
                (self.staging / name).replace(self.path / name)
            shutil.rmtree(self._unfinished)

    def _tidy(self) -> None:
        """Leave nothing behind if a study was refused before any task finished."""
        if not any(path.is_file() for path in self._unfinished.rglob("*")):
            shutil.rmtree(self._unfinished, ignore_errors=True)

    def _earlier(self) -> list[_Earlier]:
        records: list[_Earlier] = []
        for file in (self.path / RECORD, self._moving):
            try:
                record = json.loads(file.read_bytes())
                records.append(
                    {"study": record["study"], "files": [Path(name).name for name in record["files"]]}
                )
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                continue  # none, or a stranger's, which `_check_free` protects
        return records

    def _own_files(self) -> set[str]:
        return {name for record in self._earlier() for name in (*record["files"], RECORD)}

    def _is_input(self, name: str) -> bool:
        return (self.path / name).exists() and any(map((self.path / name).samefile, self._inputs))

    def _spare_inputs(self, names: Iterable[str]) -> None:
        if read := sorted(set(filter(self._is_input, names))):
            raise RecidiaError(
                f"Writing to {self.path} would replace the input {listed(read)}. Choose another folder."
            )

    def _check_free(self, names: Iterable[str]) -> None:
        present = [name for name in names if (self.path / name).exists()]
        self._spare_inputs(present)
        if not self.force and (foreign := sorted(set(present) - self._own_files())):
            raise RecidiaError(
                f"{self.path} holds {listed(foreign)}, which no run wrote. "
                "Choose another folder, or pass --force to replace them."
            )

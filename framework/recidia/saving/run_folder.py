"""A run's folder: written whole, never over another study's, and resumable."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from recidia.errors import RecidiaError, listed
from recidia.files import write_text

RECORD = "run.json"
RUN_FORMAT = 1
_UNFINISHED = ".recidia-unfinished"


class RunFolder:
    """Outputs gather in `staging`, and replace an earlier run's only once all of them exist.

    `study` identifies the study and its data. `inputs` are files that not even `force` may replace.
    """

    def __init__(self, path: Path, study: str, force: bool, inputs: Iterable[Path] = ()) -> None:
        self.path, self.study, self.force = path, study, force
        self.inputs = {file.resolve() for file in inputs}
        self._unfinished = path / _UNFINISHED
        self.tasks, self.staging = self._unfinished / "tasks", self._unfinished / "staging"
        # Lists the files of a publication that was cut short, which no run.json accounts for.
        self._moving = self._unfinished / "moving.json"
        if path.exists() and not path.is_dir():
            raise RecidiaError(f"{path} is a file. Give `--out` a folder.")
        if not force and any(record["study"] != study for record in self._earlier()):
            raise RecidiaError(
                f"{path} holds the run of a different study or different data. "
                "Choose another folder, or pass --force to replace it."
            )
        self._check_free([RECORD, "report.html", "metrics.csv", "model.recidia"])
        path.mkdir(parents=True, exist_ok=True)
        self._unfinished.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()

    def publish(self, record: dict[str, Any]) -> None:
        """Move the staged files into place, `run.json` last, and remove what was kept for resuming."""
        names = sorted(file.name for file in self.staging.iterdir())
        self._check_free(names)
        stale = self._own_files() - {*names, RECORD}
        record = {"format": RUN_FORMAT, "study": self.study, "files": names} | record
        write_text(
            self.staging / RECORD, json.dumps(record, indent=2, default=str, ensure_ascii=False) + "\n"
        )
        write_text(self._moving, json.dumps({"study": self.study, "files": [*names, *stale]}))
        for name in (RECORD, *stale):
            if (self.path / name).resolve() not in self.inputs:
                (self.path / name).unlink(missing_ok=True)
        for name in (*names, RECORD):
            (self.staging / name).replace(self.path / name)
        shutil.rmtree(self._unfinished)

    def tidy(self) -> None:
        """Leave nothing behind if a study was refused before any task finished."""
        if not any(path.is_file() for path in self._unfinished.rglob("*")):
            shutil.rmtree(self._unfinished)

    def _earlier(self) -> list[dict[str, Any]]:
        records = []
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

    def _check_free(self, names: Iterable[str]) -> None:
        present = [name for name in names if (self.path / name).exists()]
        if read := [name for name in present if (self.path / name).resolve() in self.inputs]:
            raise RecidiaError(
                f"Writing to {self.path} would replace the input {listed(read)}. Choose another folder."
            )
        if not self.force and (foreign := sorted(set(present) - self._own_files())):
            raise RecidiaError(
                f"{self.path} holds {listed(foreign)}, which no run wrote. "
                "Choose another folder, or pass --force to replace them."
            )

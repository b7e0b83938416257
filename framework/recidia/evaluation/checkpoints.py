"""Keeps finished tasks on disk, so that an interrupted run resumes."""

import hashlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from recidia.estimators.predictor import Predicted
from recidia.evaluation.tasks import Done
from recidia.files import atomic

_FIELDS = ("risk", "score", "curves")


class Checkpoints:
    """One file for each task, named by everything that its result depends on."""

    def __init__(self, folder: Path, run_key: str) -> None:
        self.folder, self.run_key = folder, run_key
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # these are people's own risks

    def _path(self, key: tuple[int, str, str]) -> Path:
        return self.folder / f"{hashlib.sha256(repr((self.run_key, key)).encode()).hexdigest()}.npz"

    def load(self, key: tuple[int, str, str]) -> Done | None:
        try:
            with np.load(self._path(key)) as kept:
                test, train = (
                    Predicted(*(kept.get(f"{part}_{f}") for f in _FIELDS)) for part in ("test", "train")
                )
                return Done(test, train, kept["cuts"], str(kept["tuned"]), tuple(kept["warnings"].tolist()))
        except (OSError, EOFError, KeyError, ValueError, BadZipFile):  # absent or damaged: do the task again
            return None

    def save(self, key: tuple[int, str, str], done: Done) -> None:
        arrays = {
            f"{part}_{f}": getattr(getattr(done, part), f) for part in ("test", "train") for f in _FIELDS
        }
        present = {name: array for name, array in arrays.items() if array is not None}
        with atomic(self._path(key), private=True) as file:
            np.savez(
                file, cuts=done.cuts, tuned=done.tuned, warnings=np.array(done.warnings, dtype=str), **present
            )

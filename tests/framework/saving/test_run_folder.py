import json
from pathlib import Path

import pytest

import recidia as rc
from recidia.files import atomic
from recidia.saving.run_folder import RunFolder


def publish(path, study, names=("metrics.csv",), force=False, inputs=()):
    folder = RunFolder(path, study, force, inputs)
    for name in names:
        (folder.staging / name).write_text(study)
    folder.publish({})


def test_another_study_needs_force_and_leaves_no_stale_file(tmp_path):
    publish(tmp_path, "a", ["metrics.csv", "predictions.csv"])
    (tmp_path / "my-notes.txt").write_text("mine")
    with pytest.raises(rc.RecidiaError, match="--force"):
        publish(tmp_path, "b")
    publish(tmp_path, "b", force=True)
    assert {file.name for file in tmp_path.iterdir()} == {"metrics.csv", "run.json", "my-notes.txt"}
    assert json.loads((tmp_path / "run.json").read_text())["study"] == "b"


def test_a_users_own_files_are_never_replaced(tmp_path):
    (tmp_path / "cohort.csv").write_text("the data")
    with pytest.raises(rc.RecidiaError, match="no run wrote"):
        publish(tmp_path, "a", ["cohort.csv"])
    with pytest.raises(rc.RecidiaError, match="replace the input"):
        publish(tmp_path, "a", ["cohort.csv"], force=True, inputs=[tmp_path / "cohort.csv"])
    assert (tmp_path / "cohort.csv").read_text() == "the data"


def test_a_publication_cut_short_is_finished_by_the_same_study_alone(tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(file, target):
        if target == tmp_path / "run.json":
            raise KeyboardInterrupt
        return replace(file, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        publish(tmp_path, "a")
    with pytest.raises(rc.RecidiaError, match="different study"):
        publish(tmp_path, "b")
    publish(tmp_path, "a")
    assert {file.name for file in tmp_path.iterdir()} == {"metrics.csv", "run.json"}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError), atomic(tmp_path / "f") as file:
        file.write(b"half")
        raise OSError("No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

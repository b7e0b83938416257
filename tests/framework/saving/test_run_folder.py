import json
import subprocess
import sys
from pathlib import Path

import pytest

import recidia as rc
from recidia.files import atomic
from recidia.saving.run_folder import RunFolder
from tests.helpers import people, write_study


def publish(path, study, names=("metrics.csv",), force=False, inputs=()):
    with RunFolder(path, study, force, inputs) as folder:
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


def test_a_second_run_is_refused_until_the_first_has_died(tmp_path):
    hold = "import recidia.files as f\nwith f.locked(f.Path(f.sys.argv[1])): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(rc.RecidiaError, match="Another run"):
            publish(tmp_path, "a", force=True)
        first.kill()
    publish(tmp_path, "a")
    assert {file.name for file in tmp_path.iterdir()} == {"metrics.csv", "run.json"}


def test_an_input_in_the_way_is_refused_before_anything_is_fitted(cli, tmp_path):
    study = write_study(tmp_path)
    people().to_csv(tmp_path / "cohort.csv", index=False)
    code, printed = cli("run", study, "--data", tmp_path / "cohort.csv", "--out", tmp_path, "--force")
    assert code == 1 and "replace the input 'cohort.csv'" in printed and "Fitting" not in printed
    assert {file.name for file in tmp_path.iterdir()} == {"cohort.csv", "people.csv", "study.toml"}


def test_a_table_that_could_not_be_foreseen_makes_way_for_an_input(tmp_path):
    (data := tmp_path / "odds_ratios.csv").write_text("the data")
    with RunFolder(tmp_path, "a", False, [data]) as folder:
        folder.for_table("odds_ratios").write_text("ratios")
        folder.publish({})
    assert data.read_text() == "the data" and (tmp_path / "odds_ratios-table.csv").read_text() == "ratios"

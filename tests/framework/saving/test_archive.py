import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import recidia as rc
from recidia.api import Component
from recidia.saving.archive import NotSavableError, read_archive, write_archive
from tests.framework.saving.built_ins import FORMAT_1
from tests.helpers import experiment, people


def written(content):
    file = io.BytesIO()
    write_archive(file, content)
    return file.getvalue()


def edited(archive, change=lambda manifest: None, members=None):
    with zipfile.ZipFile(io.BytesIO(archive)) as old:
        members = {name: old.read(name) for name in old.namelist()} | (members or {})
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as new:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(name, content)
    return file


def test_plain_values_come_back_as_they_were():
    plain = [
        None,
        True,
        2**70,
        0.1,
        float("inf"),
        "é",
        b"\x00",
        (1, [2]),
        range(1, 9),
        {1: "a"},
        {"$": "bytes"},
    ]
    plain += [np.float32(0.1), np.int8(3), np.str_("a"), rc.use("svm", C=2, tune={"gamma": [1]})]
    back = read_archive(io.BytesIO(written(plain)))
    assert back == plain and list(map(type, back)) == list(map(type, plain))


def test_arrays_and_frames_come_back_as_they_were():
    arrays = [
        np.arange(6, dtype=np.float32).reshape(2, 3).T,
        np.array(["a", None], dtype=object),
        np.array(["x"]),
    ]
    frame = pd.DataFrame({"a": [1.5, np.nan], "b": ["x", "y"]}, index=pd.Index(["p", "q"], name="term"))
    *back, frame_back = read_archive(io.BytesIO(written([*arrays, frame])))
    for array, same in zip(arrays, back, strict=True):
        np.testing.assert_array_equal(array, same, strict=True)
    pd.testing.assert_frame_equal(frame, frame_back)


def test_a_model_without_the_protocol_is_refused():
    with pytest.raises(NotSavableError, match="LogisticRegression cannot be saved"):
        written(LogisticRegression())


@pytest.mark.parametrize("cut", [0, 10, 200, -30])
def test_a_truncated_file_is_named_as_such(cut):
    with pytest.raises(rc.RecidiaError, match="truncated or damaged"):
        read_archive(io.BytesIO(written(np.arange(100))[:cut]))


def test_a_flipped_bit_is_noticed():
    archive = bytearray(written(np.random.default_rng(0).random(1000)))
    archive[len(archive) // 2] ^= 1
    with pytest.raises(rc.RecidiaError, match="damaged"):
        read_archive(io.BytesIO(archive))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format="other"), "not a Recidia model"),
        (lambda manifest: manifest.update(version=99), "Upgrade Recidia"),
        (
            lambda manifest: manifest["content"].update(plugin="recidia-gone"),
            "Install or repair recidia-gone",
        ),
        (lambda manifest: manifest["content"].update(name="this:s"), "missing"),
    ],
)
def test_foreign_newer_and_orphaned_files_get_a_clear_message(change, message):
    with pytest.raises(rc.RecidiaError, match=message):
        read_archive(edited(written(rc.model("logistic")), change))
    assert "this" not in sys.modules


def test_a_pickled_array_is_never_opened():
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(rc.RecidiaError, match="allow_pickle"):
        read_archive(edited(written(np.arange(3)), members={"0.npy": pickled.getvalue()}))


class Renamed(Component):
    """Its first release called the rate `p_`."""

    state_version = 2

    def migrate_state(self, state, version):
        return {"rate_": state["p_"]}


def test_a_component_migrates_older_state_and_refuses_newer():
    rc.register(rc.ModelSpec("renamed", Renamed, "Has changed its state"))
    model = Renamed()
    model.rate_ = 0.3
    assert read_archive(io.BytesIO(written(model))).rate_ == 0.3

    def as_format_1(manifest):
        del manifest["content"]["version"]
        manifest["content"]["state"] = {"p_": 0.4}

    assert read_archive(edited(written(model), as_format_1)).rate_ == 0.4
    with pytest.raises(rc.RecidiaError, match="newer release"):
        read_archive(edited(written(model), lambda manifest: manifest["content"].update(version=3)))


def test_a_built_in_opens_the_files_of_the_plugin_that_it_came_from(monkeypatch):
    model = rc.model("logistic")
    monkeypatch.setattr(type(model), "former_plugins", ("recidia-old",), raising=False)
    moved = edited(written(model), lambda manifest: manifest["content"].update(plugin="recidia-old"))
    assert type(read_archive(moved)) is type(model)


def test_a_model_whose_risks_have_changed_is_refused(tmp_path, monkeypatch):
    path = experiment().run().save(tmp_path / "m")
    older = edited(path.read_bytes(), lambda m: m["content"]["validation"]["versions"].update(numpy="1.0"))
    path.write_bytes(older.getvalue())
    kind = type(rc.load(path).predictor.model)
    risk = kind.risk
    monkeypatch.setattr(kind, "risk", lambda self, matrix: 0.99 * risk(self, matrix))
    with pytest.raises(rc.RecidiaError, match=r"no longer gives the risks.*'numpy 1.0'"):
        rc.load(path)


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_a_file_of_format_1_does_all_that_a_new_one_does(tmp_path):
    old, later = rc.load(FORMAT_1 / "cox-survival.recidia"), people(400, seed=3)
    again = rc.load(old.save(tmp_path / "m"))
    pd.testing.assert_frame_equal(again.predict(later, reasons=2), old.predict(later, reasons=2))
    assert again.profile["prior"].edges[-1] > people()["prior"].max()
    assert len(old.update(later).validation["updates"]) == 1
    assert "training_data" in set(old.validate(people()).findings["code"])

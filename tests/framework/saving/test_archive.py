import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import recidia as rc
from recidia.saving.archive import NotSavableError, read_archive, write_archive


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

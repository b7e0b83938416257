import re
from pathlib import Path

import attrs
import pytest

import recidia as rc
from recidia.study import DataFile
from tests.helpers import dataset, people

STUDY = """
seed = 3
models = ["svm", { name = "logistic", features = ["self"] }]
threshold = 0.4

[data]
path = "data/people.csv"
id = "id"
groups = ["sex", ["sex", "offence"]]
where = ["weeks > 1"]

[outcome]
event = "arrest"
time = "weeks"
horizons = [20, 8]

[features]
numeric = ["age<25", "prior"]
nominal = ["offence"]
scales = [{ columns = ["drink"], levels = ["never", "some", "often"] }]
sets = { self = ["drink"] }

[validation]
scheme = "temporal"
column = "released"
cutoff = 2020-01-01
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "data").mkdir()
    people().to_csv(tmp_path / "data/people.csv", index=False)

    def read(old="", new="", **options):
        (tmp_path / "study.toml").write_text(STUDY.replace(old, new, 1), encoding="utf-8-sig")
        return rc.Study.read(tmp_path / "study.toml", **options).experiment()

    return read


def test_a_study_file_says_the_same_as_python(study):
    experiment, expected = study(), dataset(survival=True, where="weeks > 1")
    assert experiment.data.X.equals(expected.X) and experiment.data.y.equals(expected.y)
    assert (experiment.seed, experiment.threshold, experiment.data.horizons) == (3, 0.4, (8, 20))
    assert experiment.models == ["svm", {"name": "logistic", "features": ["self"]}]
    assert experiment.validation == rc.Validation("temporal", column="released", cutoff="2020-01-01")
    assert list(experiment.data.group_labels) == ["sex", "sex × offence"]


def test_other_data_are_found_from_the_working_folder(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "data")
    people(100).to_csv("other.csv", index=False)
    assert study('path = "data/people.csv"', "", data="other.csv").data.cohort["rows"][0] == 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("models", "modles", "Did you mean 'models'"),
        ("[outcome]", "[outcomes]", "Did you mean 'outcome'"),
        ("horizons", "horizon", "Did you mean 'horizons'"),
        ("where", "wehre", "Did you mean 'where'"),
        ("columns", "colums", "Did you mean 'columns'"),
        ('"temporal"', '"temporl"', "Did you mean 'temporal'"),
        ('"prior"', '"priors"', "Did you mean 'prior'"),
        ("cutoff", 'encoders = ["none"]\ncutoff', "`encoders` belongs at the top"),
        ("seed = 3", "folds = 3", r"`folds` belongs under \[validation\]"),
        ("seed = 3", "seed = 2.5", "`seed` must be a whole number"),
        ("seed = 3", "explainers = false", "`explainers` must be a list"),
        ("[20, 8]", '["1 year"]', "`horizons` must be numbers"),
        ('id = "id"', 'recode = { sex = "f" }', "`recode` for 'sex' must be a table"),
        ("[data]", "[[data]]", "where a table belongs"),
        ('path = "data/people.csv"', "", "`path` is needed"),
        ('"arrest"', "arrest", "not a valid study file.*line 13"),
    ],
)
def test_mistakes_are_named(study, old, new, message):
    with pytest.raises(rc.RecidiaError, match=message):
        study(old, new)


def test_the_manual_lists_every_key():
    page = (Path(__file__).parents[2] / "docs/reference/study-file.md").read_text(encoding="utf-8")
    listed = {
        key for cell in re.findall(r"^\| (`.*?) \|", page, re.MULTILINE) for key in re.findall(r"\w+", cell)
    }
    for cls in (rc.Experiment, DataFile, rc.Outcome, rc.Features, rc.Validation):
        assert set(attrs.fields_dict(cls)) - {"data", "validation"} <= listed

"""What a model file gives away, and what it still knows."""

import json
import zipfile
from itertools import product

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import recidia as rc
from recidia.saving.population import blurred, profile_of
from recidia.saving.training_rows import TrainingRows
from tests.helpers import dataset, experiment, people, write_study

COLUMNS = ["age<25", "prior", "offence", "drink"]


def newcomers(rows, seed=1):
    return people(rows, seed).assign(id=[f"{row:05d}" for row in range(50_000, 50_000 + rows)])


@pytest.fixture(scope="module")
def known():
    (rows,) = TrainingRows.of(dataset(people(600)), COLUMNS)
    return rows


@pytest.mark.parametrize("new", [1, 50, 3000])
def test_training_rows_are_picked_out_exactly_in_any_order(known, new):
    mixed = pd.concat([people(600), newcomers(new)], ignore_index=True).sample(frac=1, random_state=0)
    overlap = known.find(dataset(mixed.assign(id=mixed["id"].astype(int))), COLUMNS)
    assert overlap.exact and overlap.rows.tolist() == (mixed.index < 600).tolist()


def test_a_persons_new_release_is_not_a_training_row(known):
    again = people(600)[:40].assign(prior=lambda frame: frame["prior"].fillna(0) + 1)
    overlap = known.find(dataset(pd.concat([people(600), again])), COLUMNS)
    assert overlap.rows[:600].all() and not overlap.rows[600:].any()


def test_scattered_training_rows_are_all_caught_by_the_sieve(known):
    overlap = known.find(dataset(pd.concat([people(600)[::3], newcomers(800)])), COLUMNS)
    assert not overlap.exact and overlap.rows[:200].all()
    assert overlap.rows[200:].mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("id", ["id", None])
def test_new_people_raise_no_alarm_even_if_ids_are_used_again(id):
    def cohort(frame):
        features = rc.Features(numeric=COLUMNS[:2], nominal=COLUMNS[2:])
        return rc.Dataset(frame, rc.Outcome("arrest"), features, id=id)

    (known,) = TrainingRows.of(cohort(people(600)), COLUMNS)
    assert not any(known.find(cohort(people(500, seed)), COLUMNS) for seed in range(1, 9))
    assert known.find(cohort(pd.concat([people(600), newcomers(50)])), COLUMNS)


def test_trying_every_row_for_known_ids_recovers_nobody(known):
    values = product(
        people(600)["id"][:60], [0, 1], range(9), ["drug", "theft", "violent"], ["never", "some", "often"]
    )
    guesses = pd.DataFrame(values, columns=["id", *COLUMNS]).assign(arrest=lambda frame: frame.index % 2)
    assert known.find(dataset(guesses), COLUMNS) is None
    certain = evolve(known, chance=0.0).find(dataset(guesses), COLUMNS)
    assert guesses[certain.rows].groupby("id").size().min() > 20


def test_no_one_persons_value_is_in_the_profile():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"income": np.append(random.lognormal(10, 0.5, 499).round(), 987_654)})
    frame["flag"], frame["share"] = random.integers(2, size=500), random.normal(size=500)
    profile = profile_of(frame, 10)
    assert profile["income"].edges[[0, -1]].tolist() == [0, 1_000_000]
    assert profile["flag"].edges.tolist() == [0, 1]
    for name in ("income", "share"):
        spread = profile[name]
        assert not np.isin([*spread.edges, *spread.typical], frame[name]).any()
        assert spread.edges[0] < frame[name].min() and frame[name].max() < spread.edges[-1]


def test_a_rare_count_cannot_be_read_or_subtracted():
    assert {tuple(blurred(np.array([300 - rare, 200, rare, 0]), 10)) for rare in range(1, 10)} == {
        (295, 200, 5, 0)
    }
    assert blurred(np.array([50, 1, 9, 8]), 10).tolist() == [50, 6, 6, 6]


def test_ids_in_subgroups_are_in_neither_the_record_nor_the_model(cli, tmp_path):
    frame = people().assign(id=[f"P{row}X" for row in range(240)])
    listed = ", ".join(f"'P{row}X'" for row in range(30))
    study = write_study(
        tmp_path, f'models = ["logistic"]\nsubgroups = ["id in [{listed}]", "prior > 2"]', frame
    )
    assert cli("run", study, "--out", tmp_path / "out", "--jobs", 1)[0] == 0
    assert json.loads((tmp_path / "out/run.json").read_text())["settings"]["subgroups"] == ["prior > 2"]
    with zipfile.ZipFile(tmp_path / "out/model.recidia") as archive:
        assert not any(b"P17X" in archive.read(name) for name in archive.namelist())


def test_a_validation_names_no_rare_newcomer(tmp_path):
    later = newcomers(300)
    later.loc[0, ["offence", "prior"]] = "piracy", 31
    model = rc.load(experiment().run().save(tmp_path / "m"))
    said = " ".join(model.validate(later).findings["text"])
    assert "Fewer than 10 of 300 rows have a level of 'offence'" in said and "piracy" not in said

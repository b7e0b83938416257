"""The simulated agency, whose true effects and rates are known, from every format and through a saved model."""

import re
import sqlite3
import zipfile
from contextlib import closing
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import rdata
from attrs import evolve

import recidia as rc
from recidia.cohort.records.later import Histories
from recidia.data.agency import EFFECTS, agency_tables
from recidia.drafting.draft import draft_study

DATES = {
    "charges": {"date": "offence_date", "known": "conviction_date"},
    "custody": {"date": "admitted", "end": "left"},
    "assessments": {"date": "assessed"},
    "deaths": {"date": "died"},
}
DERIVED = {
    "age": {"years": ["born", "released"]},
    "priors": {"count": "charges"},
    "recent_violence": {"count": "charges", "where": ["violent == 1"], "within": 730},
    "score": {"latest": "assessments", "column": "score"},
    "fines": {"sum": "charges", "column": "fine"},
    "last_offence": {"latest": "charges", "column": "offence"},
}
FEATURES = rc.Features([*EFFECTS, "fines"], ["last_offence"])
OUTCOME = rc.Outcome(
    start="released",
    records="charges",
    follow_up="2020-12-31",
    custody="custody",
    competing={"records": "deaths"},
    horizons=365,
)


def cohort(tables, outcome=OUTCOME, features=FEATURES, **keys):
    records = {name: rc.Records(tables[name], **dates) for name, dates in DATES.items()}
    return rc.Dataset(
        tables["releases"], outcome, features, id="person", records=records, derived=DERIVED, **keys
    )


@pytest.fixture(scope="module")
def small():
    return agency_tables(500)


@pytest.fixture(scope="module")
def large():
    return agency_tables(15_000, seed=1, extracted="2030-01-01")


def as_of(tables, day):
    return {**tables, "charges": tables["charges"].query("conviction_date <= @day")}


def test_the_planted_effects_are_recovered(large):
    data = cohort(as_of(large, "2020-12-31"))
    fitted = rc.model("cox").fit(data.X[[*EFFECTS, "fines"]], data.y, groups=data.ids)
    ratios = fitted.summary()
    for name, effect in (EFFECTS | {"fines": 0}).items():
        assert abs(ratios["estimate"][name] - effect) < 3 * ratios["sd"][name]
    assert (ratios["sd"][list(EFFECTS)] < 0.15 * np.abs(list(EFFECTS.values()))).all()


@pytest.mark.parametrize("since", ["2013-01-01", "2019-01-01"])
def test_late_convictions_do_not_lower_the_rate(large, since):
    def rate(tables, **keys):
        outcome = evolve(OUTCOME, custody=None, **keys)
        where = [f"{since} <= released <= 2020-12-31"]
        return cohort(tables, outcome, rc.Features(), where=where).observed.rate(365)

    truth, now = rate(large, follow_up="2024-01-01"), as_of(large, "2020-12-31")
    assert abs(rate(now) - truth) < 0.02
    assert since < "2019" or rate(now, wait=0) < truth - 0.02


def test_the_default_wait_allows_for_records_too_recent_to_show_a_long_lag():
    random, zero = np.random.default_rng(0), pd.Timestamp("2019-01-01")
    date, lag = random.integers(0, 1100, 20_000), random.exponential(180, 20_000).round()
    charges = pd.DataFrame({"person": np.arange(20_000) % 50, "date": date, "known": date + lag}).query(
        "known < 1100"
    )
    charges[["date", "known"]] = charges[["date", "known"]].apply(
        lambda days: zero + pd.to_timedelta(days, "D")
    )
    data = rc.Dataset(
        pd.DataFrame({"person": range(60), "released": zero}),
        rc.Outcome(start="released", records="charges", follow_up=1100, horizons=10),
        id="person",
        records={"charges": rc.Records(charges, date="date", known="known")},
    )
    assert 1100 - data.observed.time.max() == pytest.approx(180 * np.log(20), rel=0.05)


def write_r(path, content):
    """A frame, or several by name. Dates are written as text, as `read.csv` leaves them."""

    def plain(frame):
        return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "string"))

    content = (
        {name: plain(frame) for name, frame in content.items()}
        if isinstance(content, dict)
        else plain(content)
    )
    if path.suffix == ".rds":
        rdata.write_rds(path, content)
    else:
        rdata.write_rda(path, {"df": content})


def written(tables, kind, folder):
    paths = {name: folder / f"{name}.{kind}" for name in tables}
    for name, frame in tables.items():
        if kind == "parquet":
            frame.to_parquet(paths[name])
        elif kind == "xlsx":
            frame.to_excel(paths[name], index=False)
        elif kind == "dta":
            frame.to_stata(paths[name], write_index=False)
        elif kind in ("rds", "rda"):
            write_r(paths[name], frame)
        elif kind == "txt":
            frame.to_csv(
                paths[name], index=False, sep=";", date_format="%d.%m.%Y", decimal=",", float_format="%.2f"
            )
        else:
            frame.to_csv(paths[name], index=False)
    return paths


def database(tables, path):
    with closing(sqlite3.connect(path)) as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False)
    return path


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "zip", "txt", "xlsx", "parquet", "dta", "rds", "rda"])
def test_every_format_gives_the_same_cohort(small, kind, tmp_path):
    tables = small | {"charges": small["charges"].eval("fine = fine / 8")}
    expected, found = cohort(tables), cohort(written(tables, kind, tmp_path))
    pd.testing.assert_frame_equal(
        found.to_frame().astype({"person": object}), expected.to_frame().astype({"person": object})
    )
    pd.testing.assert_frame_equal(found.cohort[1:], expected.cohort[1:])


def demo_study(folder, **changes):
    text = (files("recidia") / "demo/simulated-agency.toml").read_text("utf-8")
    for pattern, replacement in changes.values():
        text = re.sub(pattern, replacement, text)
    (folder / "study.toml").write_text(text, "utf-8")
    return rc.Study.read(folder / "study.toml")


def test_one_database_can_hold_every_table(small, tmp_path):
    path = database(small, tmp_path / "agency.sqlite")
    study = demo_study(
        tmp_path,
        data=(r'path = "releases.csv"', 'path = "agency.sqlite"\ntable = "releases"'),
        records=(r'path = "(\w+).csv"', r'table = "\1"'),
    )
    data, expected = study.dataset(), cohort(small)
    pd.testing.assert_frame_equal(data.X[list(EFFECTS)], expected.X[list(EFFECTS)])
    pd.testing.assert_frame_equal(data.y, expected.y)
    assert study.inputs == [path]
    later = rc.Dataset.from_schema(data.schema, path)
    pd.testing.assert_frame_equal(later.X, data.X)
    with pytest.raises(rc.RecidiaError, match="--records charges=PATH"):
        rc.Dataset.from_schema(data.schema, written(small, "csv", tmp_path)["releases"])


def test_derived_columns_serve_wherever_a_column_does(small):
    whole = cohort(small).to_frame()
    keys = {"where": "priors >= 3", "groups": "last_offence", "recode": {"last_offence": {"drugs": "theft"}}}
    data = cohort(small, features=rc.Features("age"), **keys)
    kept = whole.query("priors >= 3")
    assert data.columns("score")["score"].tolist() == kept["score"].tolist()
    assert data.select("fines > 100").tolist() == (kept["fines"] > 100).tolist()
    assert (data.group_labels["last_offence"] == "theft").sum() == kept["last_offence"].isin(
        ["drugs", "theft"]
    ).sum()


def test_the_fingerprint_follows_the_records(small):
    charges = small["charges"]
    changed = [charges, charges[:-100], charges.assign(fine=charges["fine"] + 1), charges.copy()]
    assert len({cohort(small | {"charges": each}).fingerprint for each in changed}) == 3


def test_days_in_custody_do_not_count_on_any_day_of_extraction(small):
    data, calendar = (cohort(small, evolve(OUTCOME, custody=custody)) for custody in ("custody", None))
    assert (data.observed.time < calendar.observed.time).any()
    pd.testing.assert_frame_equal(data.observed_on(np.inf).as_y(), data.y)


@pytest.fixture(scope="module")
def saved(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    data = cohort(written(small, "csv", folder))
    study = rc.Experiment(
        data,
        encoders=["none"],
        models=["cox"],
        select="cox",
        explainers=[],
        diagnostics=[],
        validation=rc.Validation(folds=2),
    )
    return study.run(jobs=1).save(folder / "model.recidia"), data


def history_of(tables):
    return {name: tables[name] for name in ("charges", "assessments")}


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_scoring_the_training_tables_gives_the_features_that_training_saw(small, saved):
    model, data = rc.load(saved[0]), saved[1]
    histories = Histories.open(model.schema, FEATURES.names, small["releases"], history_of(small))
    X = model.schema.prepare(histories.add(small["releases"])[0], FEATURES.names)
    pd.testing.assert_frame_equal(X.iloc[data.source_rows].reset_index(drop=True), data.X)
    risks = model.predict(small["releases"], records=history_of(small))["risk_365"]
    np.testing.assert_allclose(risks.iloc[data.source_rows], model.predictor.risk(data.X)[:, 0])


def test_a_saved_model_holds_no_path_and_no_id(saved):
    with zipfile.ZipFile(saved[0]) as archive:
        content = b"".join(archive.read(name) for name in archive.namelist())
    assert b"conviction_date" in content
    assert not re.search(rb"private-folder|charges\.csv|P0\d{4}", content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda tables: {"charges": tables["charges"]},
            "needs the records 'assessments'.*--records assessments=PATH",
        ),
        (lambda tables: tables | {"charge": tables["charges"]}, "Did you mean 'charges'"),
        (
            lambda tables: tables | {"charges": tables["charges"].drop(columns="violent")},
            "no column 'violent'",
        ),
        (
            lambda tables: tables | {"charges": tables["charges"].assign(person=7)},
            "look like A99999 and this table's like 9",
        ),
    ],
)
def test_scoring_refuses_missing_and_unmatched_tables(small, saved, change, message):
    with pytest.raises(rc.RecidiaError, match=message):
        rc.load(saved[0]).predict(small["releases"][:1], records=change(history_of(small)))


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_no_history_is_never_silent(small, saved):
    model, rows = rc.load(saved[0]), small["releases"][:30]
    with pytest.raises(rc.RecidiaError, match="only 0 of the"):
        model.predict(rows.assign(person=rows["person"].str.replace("P", "Q")), records=history_of(small))
    with pytest.warns(rc.RecidiaWarning, match="has records for 0 of the 1 people"):
        assert (
            model.predict(rows[:1].assign(person="P99999"), records=history_of(small))["risk_365"]
            .notna()
            .all()
        )
    scored = model.predict(
        rows.assign(person=rows["person"].mask(rows.index == 0)), records=history_of(small)
    )
    assert scored["risk_365"].isna().tolist() == [True] + [False] * 29
    assert "history" in scored["problem"][0]


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_scoring_notices_tables_that_are_out_of_date(small, saved):
    with pytest.warns(rc.RecidiaWarning, match="'(charges|assessments)' stops in 2020-12"):
        rc.load(saved[0]).predict(small["releases"].assign(released="2023-06-01"), records=history_of(small))


@pytest.mark.parametrize("kind", ["csv", "sqlite"])
def test_the_draft_finds_each_table_s_part(small, kind, tmp_path):
    is_csv = kind == "csv"
    paths = (
        written(small, kind, tmp_path)
        if is_csv
        else dict.fromkeys(small, database(small, tmp_path / "a.sqlite"))
    )
    study = tmp_path / "study.toml"
    study.write_text(
        draft_study(paths.pop("releases"), study, records=paths, table=None if is_csv else "releases")
    )
    drafted = rc.Study.read(study)
    assert evolve(drafted.outcome, follow_up="2020-12-31", horizons=365) == OUTCOME
    assert "2020-12" in drafted.outcome.follow_up
    ours = ["prior_charges", "recent_violent_charges", "age", "latest_score"]
    assert drafted.outcome.horizons == (365, 730)
    data = evolve(drafted, outcome=OUTCOME).dataset()
    np.testing.assert_array_equal(data.columns(ours), cohort(small).X[list(EFFECTS)])
    assert set(ours) <= set(data.X)


def test_a_draft_keeps_an_outcome_that_the_data_hold(small, tmp_path):
    releases = small["releases"].assign(again=lambda frame: frame.index % 2)
    paths, study = written(small | {"releases": releases}, "csv", tmp_path), tmp_path / "study.toml"
    study.write_text(draft_study(paths["releases"], study, "again", records={"charges": paths["charges"]}))
    data = rc.Study.read(study).dataset()
    assert data.y.tolist() == releases["again"].tolist()
    assert "prior_charges" in data.X


def test_the_drafted_study_runs_and_recovers_the_planted_effects(cli, tmp_path):
    paths, study = written(agency_tables(), "csv", tmp_path), tmp_path / "study.toml"
    tables = [paths.pop("releases"), *(f"--records={name}={path}" for name, path in paths.items())]
    assert cli("init", *tables, "--out", study)[0] == 0
    few = 'models = ["cox"]\nencoders = ["none"]\nexplainers = []\ndiagnostics = []\n'
    study.write_text(few + study.read_text() + "folds = 2\n")
    assert cli("run", study, "--out", tmp_path / "results", "--jobs", 1)[0] == 0
    ratios = pd.read_csv(tmp_path / "results/hazard_ratios.csv", index_col="term")
    for term, name in {
        "prior_charges": "priors",
        "recent_violent_charges": "recent_violence",
        "age": "age",
    }.items():
        assert ratios["low"][term] < np.exp(EFFECTS[name]) < ratios["high"][term]
    assert "730 days up to the start" in (tmp_path / "results/report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_a_landmark_model_derives_its_columns_as_of_the_time_that_has_passed(small, tmp_path):
    data = cohort(small, evolve(OUTCOME, landmarks=[0, 365], competing=None), rc.Features(list(EFFECTS)))
    validation = rc.Validation(scheme="temporal", column="released", cutoff="2017-06-01")
    study = rc.Experiment(
        data,
        encoders=["none"],
        models=["cox"],
        select="cox",
        explainers=[],
        diagnostics=[],
        validation=validation,
    )
    model = rc.load(study.run(jobs=1).save(tmp_path / "model.recidia"))
    rows = small["releases"].iloc[data.source_rows].assign(so_far=data.landmarks)
    scored = model.predict(rows, after="so_far", records=history_of(small) | {"custody": small["custody"]})
    np.testing.assert_allclose(scored["risk_365"], model.predictor.risk(data.X)[:, 0])
    assert data.X["age"].groupby(data.source_rows).diff().mean() > 0.99


@pytest.mark.parametrize("kind", ["rda", "rds", "xlsx"])
def test_init_reads_a_file_s_only_table_or_else_the_one_with_the_records_name(small, kind, tmp_path):
    paths, file = written(small, "csv", tmp_path), tmp_path / f"export.{kind}"
    if kind == "xlsx":
        with pd.ExcelWriter(file) as workbook:
            for name in ("deaths", "charges"):
                small[name].to_excel(workbook, sheet_name=name, index=False)
    else:
        write_r(file, small if kind == "rds" else small["charges"])
    study, cohorts = tmp_path / "study.toml", []
    for charges in (paths["charges"], file):
        study.write_text(draft_study(paths["releases"], study, records={"charges": charges}))
        cohorts.append(rc.Study.read(study).dataset().to_frame())
    pd.testing.assert_frame_equal(*cohorts)

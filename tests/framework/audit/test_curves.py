"""Calibration, risk bands, ROC and decision curves, subgroups and Kaplan-Meier curves."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from sklearn.metrics import roc_curve

import recidia as rc
from tests.framework.audit.helpers import HORIZON, cohort, study
from tests.helpers import dataset, experiment, people


def rate(rows, horizon=HORIZON, time="time", event="event"):
    return 1 - KaplanMeierFitter().fit(rows[time], rows[event]).predict(horizon)


def test_risk_bands_hold_everybody_with_their_kaplan_meier_rates():
    frame = cohort(900, follow_up=(25, 25))
    bands = study(frame, censored=True).table("risk_bands")
    assert len(bands) > 4
    assert bands["people"].sum() == len(frame)
    for band in bands.itertuples():
        rows = frame[frame["risk"].between(band.risk_from, band.risk_to, inclusive="left")]
        assert (band.people, band.predicted, band.estimate) == pytest.approx(
            (len(rows), rows["risk"].mean(), rate(rows))
        )


def test_calibration_follows_the_diagonal_only_for_true_risks():
    frame = cohort(20_000, follow_up=(15, 15))
    true = study(frame, censored=True).table("calibration")
    assert true["people"].tolist() == [2000] * 10
    assert true["estimate"].to_numpy() == pytest.approx(true["predicted"], abs=0.03)
    halved = study(frame.assign(risk=frame["risk"] / 2), censored=True).table("calibration")
    assert (halved["low"] > halved["predicted"]).all()


def test_roc_points_lie_on_scikit_learns_curve():
    frame = cohort()
    points = study(frame).table("roc")[["false_positive_rate", "estimate"]].round(9).to_numpy().tolist()
    whole = np.column_stack(roc_curve(frame["truth"], frame["risk"], drop_intermediate=False)[:2])
    assert len(points) > 20
    assert [points[0], points[-1]] == [[0, 0], [1, 1]]
    assert all(point in whole.round(9).tolist() for point in points)


@pytest.mark.parametrize(("censored", "rows", "tolerance"), [(False, 600, 1e-12), (True, 30_000, 0.015)])
def test_net_benefit_is_events_caught_less_priced_false_alarms(censored, rows, tolerance):
    frame = cohort(rows, follow_up=(12, 12))
    curve = study(frame, censored).table("decision_curve").query("threshold < 0.6")
    assert len(curve) > 8
    for point in curve.itertuples():
        worth = np.where(frame["truth"], 1, -point.threshold / (1 - point.threshold))
        expected = np.mean(worth * (frame["risk"] >= point.threshold)), worth.mean()
        assert (point.estimate, point.flag_everyone) == pytest.approx(expected, abs=tolerance)


def test_subgroups_set_observed_beside_each_models_mean_risk():
    frame = people(400)
    conditions = ["prior >= 3", "sex == 'f'", "prior > 99"]
    data = dataset(frame, survival=True)
    result = experiment(
        data, models=["logistic", "naive_bayes"], metrics=["brier"], subgroups=conditions
    ).run()
    table = result.table("subgroups").set_index(["subgroup", "horizon"])
    assert len(table) == 8
    for condition in conditions[:2]:
        rows = frame.query(condition)
        own = result.predictions[result.predictions["row"].isin(rows.index)]
        for (model, horizon), risk in own.query("model != 'baseline'").groupby(["model", "horizon"])["risk"]:
            expected = len(rows), 100 * rate(rows, horizon, "weeks", "arrest"), 100 * risk.mean()
            assert tuple(table.loc[(condition, horizon), ["people", "observed", model]]) == pytest.approx(
                expected
            )
    assert table.loc["prior > 99"].drop(columns="people").isna().all(axis=None)


def test_kaplan_meier_and_log_rank_match_lifelines(rossi):
    outcome = rc.Outcome("arrest", time="week", horizons=[52])
    data = rc.Dataset(rossi, outcome, groups=["fin", ["wexp", "paro"]])
    result = rc.Experiment(data, models=[], metrics=["brier"], explainers=[], min_group=1).run()
    curves, tests = result.table("kaplan_meier"), result.table("log_rank").set_index("column")
    for column, labels in {"fin": rossi["fin"], "wexp × paro": 2 * rossi["wexp"] + rossi["paro"]}.items():
        peer = multivariate_logrank_test(rossi["week"], labels, rossi["arrest"])
        expected = peer.test_statistic, peer.degrees_of_freedom, peer.p_value
        assert tuple(tests.loc[column, "chi_square":]) == pytest.approx(expected)
    for level, rows in rossi.groupby("fin"):
        ours = curves.query(f"column == 'fin' and group == '{level}'")
        peer = KaplanMeierFitter().fit(rows["week"], rows["arrest"])
        whole = peer.survival_function_.join(peer.confidence_interval_).reindex(ours["time"], method="ffill")
        assert ours[["estimate", "low", "high"]].to_numpy() == pytest.approx(whole.to_numpy())
        assert ours["at_risk"].tolist() == [(rows["week"] >= time).sum() for time in ours["time"]]


def test_a_case_control_sample_gives_the_populations_curve_with_intervals_that_cover():
    population, covered = cohort(200_000, follow_up=(30, 30)), []
    truth = 1 - population["truth"].mean()
    for seed in range(25):
        drawn = population.sample(1200, random_state=seed)
        drawn = drawn[(drawn["event"] == 1) | (drawn.index % 4 == 0)].assign(
            w=lambda rows: 4.0 - 3 * rows["event"]
        )
        drawn = drawn.assign(
            event=drawn["event"] * (drawn["time"] <= HORIZON), time=drawn["time"].clip(upper=HORIZON)
        )
        end = study(drawn, True, models=[], data={"weight": "w"}).table("kaplan_meier").iloc[-1]
        covered.append(end["low"] < truth < end["high"])
    assert np.mean(covered) >= 0.84

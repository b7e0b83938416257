import numpy as np
import pytest

import recidia as rc
from recidia.api import Classifier
from tests.helpers import dataset, experiment, people


class RateOfOften(Classifier):
    """Works only on the user's own words."""

    def fit_matrix(self, frame):
        return self.matrix(frame)

    def matrix(self, X):
        return (self.known_columns(X)[["drink"]] == "often").to_numpy(int)

    def learn(self, data):
        self.rates_ = np.array([data.event[data.matrix[:, 0] == often].mean() for often in (0, 1)])

    def risk(self, matrix):
        return self.rates_[matrix[:, 0]]


@pytest.fixture(autouse=True)
def registered():
    rc.register(rc.ModelSpec("often", RateOfOften, "", raw_features=True))


def test_it_passes_every_encoder_by_and_is_saved(tmp_path):
    limited = rc.use("often", features=["drink"])
    result = experiment(encoders=["one_hot", "filtered_target"], models=[limited, "often"]).run()
    assert result.failures.empty
    assert set(result.metrics["encoder"]) == {"none"}
    assert result.fitted(limited.label).model.columns_ == ["drink"]
    frame = people()
    risk = rc.load(result.save(tmp_path / "model.recidia", model="often")).predict(frame)["risk"]
    np.testing.assert_allclose(risk, frame.groupby(frame["drink"] == "often")["arrest"].transform("mean"))


def test_it_is_explained_under_censoring():
    result = experiment(dataset(survival=True), models=["often"], explainers=["shap"]).run()
    importance = result.table("features").set_index("feature")["importance"]
    assert importance["drink"] > 0 and importance.drop("drink").max() < 1e-12


def test_it_needs_features():
    data = rc.Dataset(people(), outcome=rc.Outcome(event="arrest"), features=rc.Features())
    with pytest.raises(rc.RecidiaError, match="need features"):
        experiment(data, models=["often"]).run()

import pytest

import recidia as rc
from tests.framework.audit.helpers import cohort, study


def test_a_validation_is_not_told_to_validate(tmp_path):
    study(cohort(300), model="logistic", data={}).save(tmp_path / "model.recidia")
    model, later = rc.load(tmp_path / "model.recidia"), cohort(300, seed=1).eval("x = x + 1.5")
    with pytest.warns(rc.RecidiaWarning) as caught:
        model.predict(later)
    assert any("recidia validate" in str(warning.message) for warning in caught)
    shift = model.validate(later).findings.set_index("code").loc["shifted_population"]
    assert shift["level"] == "caution" and "recidia validate" not in shift["text"]

import numpy as np
import pandas as pd
import pytest

from tests.framework.saving.built_ins import FORMAT_1, SINGLE_PRECISION, cases, fit_and_save, loaded_risks
from tests.helpers import python

STORED = sorted({path.stem for path in FORMAT_1.glob("*.recidia")} | set(cases()))


def tolerance(name):
    return 1e-6 if name.startswith(SINGLE_PRECISION) else 1e-9


@pytest.mark.parametrize("name", STORED)
def test_a_file_of_format_1_gives_its_stored_risks(name):
    expected = pd.read_csv(FORMAT_1 / f"{name}.csv").to_numpy()
    np.testing.assert_allclose(
        loaded_risks(FORMAT_1 / f"{name}.recidia"), expected, rtol=0, atol=tolerance(name)
    )


def test_every_built_in_gives_the_same_risks_in_a_new_process(tmp_path):
    fitted = {name: fit_and_save(name, tmp_path) for name in cases()}
    code = (
        "import pathlib, sys, numpy; from tests.framework.saving.built_ins import loaded_risks\n"
        "for path in pathlib.Path(sys.argv[1]).glob('*.recidia'): numpy.save(path.with_suffix(''), loaded_risks(path))"
    )
    python(code, tmp_path)
    for name, risks in fitted.items():
        np.testing.assert_allclose(
            np.load(tmp_path / f"{name}.npy"), risks, rtol=0, atol=tolerance(name), err_msg=name
        )


def test_a_saved_network_predicts_without_torch():
    code = (
        "import sys; from tests.framework.saving.built_ins import *; import recidia.specs\n"
        "recidia.specs.find_spec = lambda name: None\n"
        "print(loaded_risks(FORMAT_1 / 'deepsurv-survival.recidia').shape, 'torch' in sys.modules)"
    )
    assert python(code).strip() == "(12, 2) False"

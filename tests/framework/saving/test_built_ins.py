import numpy as np
import pandas as pd
import pytest

from tests.framework.saving.built_ins import SINGLE_PRECISION, cases, fit_and_save, loaded_risks, stored
from tests.helpers import python

STORED = sorted(stored() | cases())


def tolerance(name):
    return 1e-6 if name.startswith(SINGLE_PRECISION) else 1e-9


@pytest.mark.parametrize("name", STORED)
def test_a_stored_file_gives_its_stored_risks(name):
    assert name in stored(), "A new built-in needs its file. Run: python -m tests.framework.saving.built_ins"
    expected = pd.read_csv(stored()[name].with_suffix(".csv")).to_numpy()
    np.testing.assert_allclose(loaded_risks(stored()[name]), expected, rtol=0, atol=tolerance(name))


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

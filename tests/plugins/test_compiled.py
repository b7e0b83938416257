import os
import subprocess
import sys

import pytest

MODULE = """
from recidia_plugins.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("writable", [True, False])
def test_a_second_process_reuses_the_code_or_else_still_runs(writable, tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    if not writable:
        # A file in the place of each cache folder stops root too, which permissions would not.
        (tmp_path / "__pycache__").touch()
        (tmp_path / "home").touch()
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    command = [sys.executable, tmp_path / "module.py"]
    runs = [subprocess.check_output(command, env=os.environ | home, text=True).split() for _ in range(2)]
    assert runs == [["42", "0"], ["42", "1" if writable else "0"]]

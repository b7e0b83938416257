import os

# Test workers fill the cores, so libraries must not start threads of their own.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def rossi():
    from lifelines.datasets import load_rossi

    return load_rossi()


@pytest.fixture
def rossi_xy(rossi):
    """Features, and the survival outcome."""
    y = rossi[["week", "arrest"]].set_axis(["time", "event"], axis=1)
    return rossi.drop(columns=["week", "arrest"]), y


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, giving its exit code and all that it printed."""
    from recidia.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["recidia", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        return stopped.value.code, printed.err + printed.out

    return run


@pytest.fixture(autouse=True)
def forget_script_components():
    from recidia.registry import default_registry

    before = list(default_registry().entries)
    yield
    default_registry().entries = before

import subprocess
import sys
import tomllib

import pytest

import recidia as rc
from recidia.scaffold import new_plugin
from tests.helpers import with_site


def test_the_written_package_passes_its_own_tests(cli, tmp_path):
    code, printed = cli("plugins", "new", "My-Model", "--out", tmp_path)
    root = tmp_path / "recidia-my-model"
    assert code == 0 and str(root) in printed
    # What an editable install adds. `.ci/contrib` installs one with pip.
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["recidia"].items()
    (record := root / "src/recidia_my_model-0.1.0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
    (record / "entry_points.txt").write_text(f"[recidia]\n{name} = {module}\n")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v"],
        cwd=root,
        env=with_site(root / "src"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "test_conforms[my_model-saving] PASSED" in done.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *[
            (name, "cannot name a package")
            for name in ("", "../up", "9lives", "a b", "a\n", "x" * 31, "end-")
        ],
        ("logistic", "installed already"),
        ("plugins", "recidia_plugins is installed already"),
    ],
)
def test_a_bad_name_writes_nothing(name, message, tmp_path):
    with pytest.raises(rc.RecidiaError, match=message):
        new_plugin(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_it_never_overwrites(tmp_path):
    (new_plugin("recidia-mine", tmp_path) / "README.md").write_text("my words")
    with pytest.raises(rc.RecidiaError, match="exists"):
        new_plugin("mine", tmp_path)
    assert (tmp_path / "recidia-mine/README.md").read_text() == "my words"

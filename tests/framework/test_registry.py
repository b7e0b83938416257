import subprocess

import pytest

import recidia as rc
from tests.helpers import command, install_plugin, python, with_site


def offering(*names, hook="recidia_models", spec="ModelSpec"):
    specs = ", ".join(
        f"recidia.{spec}(name={name!r}, target='json:dumps', summary='[/x] mine')" for name in names
    )
    return f"import recidia\n@recidia.hookimpl\ndef {hook}():\n    return [{specs}]\n"


BROKEN = {
    "no_import": ("import not_a_package", "No module named 'not_a_package'"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "raises": (
        "import recidia\n@recidia.hookimpl\ndef recidia_models():\n    return 1 / 0",
        "ZeroDivisionError",
    ),
    "misspelt": (offering("a", hook="recidia_model"), "Did you mean 'recidia_models'"),
    "hookless": ("def recidia_models():\n    return []", "has no hook"),
    "repeats": (offering("a", "a"), "repeats the name 'a'"),
    "wrong_record": (offering("a", spec="MetricSpec"), "list of ModelSpec"),
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name, (source, _) in BROKEN.items():
        install_plugin(tmp_path, name, source)
    install_plugin(tmp_path, "first_plugin", offering("lda", "svm", "only_mine"))
    install_plugin(tmp_path, "second_plugin", offering("lda"))
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_each_broken_plugin_is_named_and_the_rest_work(site):
    registry = rc.Registry()
    causes = {broken.distribution: broken.cause for broken in registry.broken}
    assert causes.keys() == BROKEN.keys()
    assert all(expected in causes[name] for name, (_, expected) in BROKEN.items())
    assert registry.find("model", "only_mine").distribution == "first_plugin"


def test_a_plugin_never_changes_a_built_in_name(site):
    registry = rc.Registry()
    assert registry.find("model", "svm").distribution == "recidia"
    assert registry.find("model", "first_plugin:svm").distribution == "first_plugin"
    with pytest.raises(rc.RecidiaError, match="built-in"):
        registry.register(rc.ModelSpec(name="svm", target=dict, summary=""))


def test_other_clashes_list_the_candidates(site):
    with pytest.raises(rc.RecidiaError) as error:
        rc.Registry().find("model", "lda")
    assert "'first_plugin:lda'" in str(error.value) and "'second_plugin:lda'" in str(error.value)


def test_the_listing_shows_components_and_broken_plugins(site):
    shown = subprocess.run(
        command("plugins"), env=with_site(site), capture_output=True, text=True, check=True
    ).stdout
    assert all(word in shown for word in ["filtered_target", "first_plugin:lda", "[/x] mine", *BROKEN])


@pytest.mark.parametrize(
    ("kind", "hook"), [(k, f"recidia_{k.lower()}s") for k in ("Encoder", "Model", "Metric", "Explainer")]
)
def test_every_hook_delivers(tmp_path, monkeypatch, kind, hook):
    install_plugin(tmp_path, f"offers_{hook}", offering("mine", hook=hook, spec=f"{kind}Spec"))
    monkeypatch.syspath_prepend(tmp_path)
    assert type(rc.Registry().find(kind.lower(), "mine").spec).__name__ == f"{kind}Spec"


def test_typos_get_the_nearest_name():
    with pytest.raises(rc.RecidiaError, match="Did you mean 'logistic'"):
        rc.model("logistik")
    with pytest.raises(rc.RecidiaError, match="Did you mean 'window'"):
        rc.encoder("filtered_target", windw=3)


def test_a_missing_package_is_named():
    rc.register(
        rc.ModelSpec(name="heavy", target="absent_library:Model", summary="", requires=["absent_library"])
    )
    with pytest.raises(rc.RecidiaError, match="pip install absent_library"):
        rc.model("heavy")


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"], ["run", "--help"]])
def test_help_and_listing_import_no_numeric_library(arguments):
    code = (
        "import atexit, sys; from recidia.cli import main\n"
        "atexit.register(lambda: print({'numpy', 'pandas', 'scipy', 'sklearn', 'numba', 'torch'} & set(sys.modules)))\n"
        "main()"
    )
    assert python(code, *arguments).splitlines()[-1] == "set()"

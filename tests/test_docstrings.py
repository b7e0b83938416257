"""The examples in the source's docstrings run, and every public name has one."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia import api, conformance

ROOT = Path(__file__).parents[1]
# What the API reference tells its readers to import.
ASSUMED = {"np": np, "pd": pd, "rc": rc} | {name: getattr(api, name) for name in api.__all__}
PUBLIC = {
    f"{module.__name__}.{name}": value
    for module in (rc, api, conformance)
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name)) or inspect.isfunction(value)
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("framework", "plugins")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def test_every_public_name_has_an_example():
    assert [name for name, value in PUBLIC.items() if ">>> " not in (value.__doc__ or "")] == []


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(name)
    outcome = doctest.testmod(module, globs=ASSUMED | vars(module), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert outcome.attempted and not outcome.failed

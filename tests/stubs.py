"""Writes `recidia/__init__.pyi`: the public names, and the class that each built-in's name gives."""

import subprocess
import sys
from pathlib import Path

import recidia as rc
from recidia.registry import BUILT_IN

STUB = Path(rc.__file__).with_suffix(".pyi")
FACTORIES = ("encoder", "explainer", "model")


def overloads(kind, specs):
    horizons = "*, horizons: Sequence[float] | None = None, " * (kind == "model")
    for spec in specs:
        name, built = f"name: Literal[{spec.name!r}]", spec.target.replace(":", ".")
        if kind == "model" and "survival" not in spec.outcomes:
            yield f"{name}, *, horizons: None = None, **options: object", built
            yield f"{name}, *, horizons: Sequence[float], **options: object", "AtHorizons"
        else:
            yield f"{name}, {horizons}**options: object", built
    yield f"name: str, {horizons}**options: object", "Any"


def text():
    specs = [e.spec for e in rc.Registry().entries if e.distribution == BUILT_IN and e.spec.kind in FACTORIES]
    lines = [
        "# Written by `make stubs`. A name that is not built in may give any object.",
        "from collections.abc import Sequence",
        "from typing import Any, Literal, overload",
        "from recidia.estimators.horizons import AtHorizons",
        *(f"import {spec.target.partition(':')[0]}" for spec in specs),
        *(f"from recidia.{rc._HOMES[name]} import {name}" for name in rc.__all__ if name not in FACTORIES),
        "__version__: str",
        f"__all__ = {rc.__all__}",
    ]
    for kind in FACTORIES:
        own = sorted((spec for spec in specs if spec.kind == kind), key=lambda spec: spec.name)
        lines += [f"@overload\ndef {kind}({given}) -> {built}: ..." for given, built in overloads(kind, own)]
    source = "\n".join(lines)
    for command in (["check", "--select", "I", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "-q", "--stdin-filename", str(STUB), "-"]
        source = subprocess.run(ruff, input=source, capture_output=True, text=True, check=True).stdout
    return source


if __name__ == "__main__":
    STUB.write_text(text())

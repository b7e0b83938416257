"""Writes a working plugin package, for `recidia plugins new`."""

import re
from importlib.resources import files
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from string import Template

from recidia import __version__
from recidia.errors import RecidiaError
from recidia.registry import default_registry

_TEMPLATES = {
    "README.md": "readme",
    "pyproject.toml": "pyproject",
    "src/$module/__init__.py": "hooks",
    "src/$module/model.py": "model",
    "tests/test_$name.py": "tests",
}


def new_plugin(name: str, folder: str | PathLike[str] = ".") -> Path:
    """Write the package `recidia-<name>` inside `folder`, with a model called `name`. Returns its folder."""
    plain = name.lower().replace("-", "_").removeprefix("recidia_")
    if len(plain) > 30 or not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", plain):
        raise RecidiaError(
            f"{name!r} cannot name a package. Use up to 30 letters, digits and hyphens, starting with a letter."
        )
    module, taken = (
        f"recidia_{plain}",
        {e.spec.name for e in default_registry().entries if e.spec.kind == "model"},
    )
    if plain in taken or find_spec(module):
        raise RecidiaError(
            f"A model {plain!r} or a package {module} is installed already. Choose another name."
        )
    root = Path(folder) / module.replace("_", "-")
    if root.exists():
        raise RecidiaError(f"{root} exists. Choose another name, or another folder with --out.")
    words = {
        "name": plain,
        "module": module,
        "package": root.name,
        "model": plain.title().replace("_", "") + "Model",
        "version": __version__,
    }
    for place, template in _TEMPLATES.items():
        path = root / Template(place).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (files(__name__) / "template" / f"{template}.txt").read_text("utf-8")
        path.write_text(Template(text).substitute(words), "utf-8")
    return root

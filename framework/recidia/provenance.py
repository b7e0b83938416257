"""Which software produced a result."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version

from recidia.registry import BUILT_IN, Registry

_OPTIONAL = ("torch",)


def versions(registry: Registry) -> dict[str, str]:
    """Python, Recidia, every plugin, and the libraries that they require."""
    return dict(_versions(frozenset(entry.distribution for entry in registry.entries)))


@cache
def _versions(distributions: frozenset[str]) -> dict[str, str]:
    names = {BUILT_IN, *_OPTIONAL}
    for distribution in distributions:
        with suppress(PackageNotFoundError):
            required = [line for line in requires(distribution) or [] if "extra ==" not in line]
            names |= {distribution, *(re.split(r"[^\w.-]", line, maxsplit=1)[0] for line in required)}
    found = {"python": platform.python_version()}
    for name in sorted(names):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found

"""Lists the public names and the built-in components for mkdocstrings, so that no page can miss one."""

import inspect
import re
from importlib import import_module

import recidia


def public_names(module_name: str) -> str:
    module = import_module(module_name)
    values = [getattr(module, name) for name in sorted(set(module.__all__), key=str.lower)]
    documented = [value for value in values if inspect.isclass(value) or inspect.isfunction(value)]
    return "\n\n".join(f"::: {value.__module__}.{value.__name__}" for value in documented)


def built_ins(kind: str) -> str:
    specs = [entry.spec for entry in recidia.Registry().matching("recidia", kind)]
    return "\n\n".join(
        f"### `{spec.name}` {{#{kind}-{spec.name}}}\n\n{spec.summary}.\n\n::: {spec.target.replace(':', '.')}\n"
        "    options: {show_root_heading: false, show_root_toc_entry: false, members: false}"
        for spec in specs
    )


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = re.sub(r"<!-- public names of (\S+) -->", lambda found: public_names(found[1]), markdown)
    return re.sub(r"<!-- each built-in (\w+) -->", lambda found: built_ins(found[1]), markdown)

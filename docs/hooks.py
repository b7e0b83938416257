"""Lists the public names and the built-in components for mkdocstrings, so that no page can miss one."""

import inspect
import re
from importlib import import_module
from itertools import groupby

import griffe

import recidia
from recidia.specs import Spec


def public_names(module_name: str) -> str:
    module = import_module(module_name)
    values = [getattr(module, name) for name in sorted(set(module.__all__), key=str.lower)]
    documented = [value for value in values if inspect.isclass(value) or inspect.isfunction(value)]
    return "\n\n".join(f"::: {value.__module__}.{value.__name__}" for value in documented)


def built_in(spec: Spec) -> str:
    parts = [f"### `{spec.name}` {{#{spec.kind}-{spec.name}}}", f"{spec.summary}."]
    if inspect.isclass(target := spec.load()):
        options = inspect.signature(target).parameters.values()
        if defaults := [f"`{option.replace(annotation=option.empty)}`" for option in options]:
            parts.append(f"Its options and their defaults are {', '.join(defaults)}.")
    entry = f"::: {spec.target.replace(':', '.')}"
    parts.append(
        f"{entry}\n    options: {{show_root_heading: false, show_root_toc_entry: false, members: false}}"
    )
    return "\n\n".join(parts)


def built_ins(kind: str) -> str:
    return "\n\n".join(built_in(entry.spec) for entry in recidia.Registry().matching("recidia", kind))


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = re.sub(r"<!-- public names of (\S+) -->", lambda found: public_names(found[1]), markdown)
    return re.sub(r"<!-- each built-in (\w+) -->", lambda found: built_ins(found[1]), markdown)


class SharedEntries(griffe.Extension):
    """Keeps `draws, chains` as one entry. Griffe would repeat it, with the first name's type and default for both."""

    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        for section in obj.docstring.parsed if obj.docstring else []:
            if isinstance(section, griffe.DocstringSectionParameters):
                section.value = [
                    griffe.DocstringParameter(
                        ", ".join(each.name for each in shared), description=description
                    )
                    for description, shared in groupby(section.value, key=lambda each: each.description)
                ]

"""The container of a saved model: a zip of one JSON manifest, NumPy arrays and byte strings. No pickle."""

import json
import zlib
from math import isfinite
from os import PathLike
from typing import IO, Any, ClassVar, Protocol, TypeAlias, cast
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import pandas as pd
from attrs import evolve

from recidia import __version__
from recidia.arrays import Array
from recidia.errors import RecidiaError, cause_of
from recidia.estimators.design import Design
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.timed import CauseSpecific
from recidia.protocols import Savable, has
from recidia.registry import BUILT_IN, SCRIPT, Registry, default_registry
from recidia.specs import Spec, Use

FORMAT = "recidia-model"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
MAX_UNPACKED_BYTES = 8 * 10**9
_CORE_PARTS: dict[str, type] = {"design": Design, "at_horizons": AtHorizons, "cause_specific": CauseSpecific}
_TAG = "$"

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
# What a file claims to hold. A wrong type raises on use, and is reported as damage.
_Fields: TypeAlias = dict[str, Any]


class Migrates(Protocol):
    """A component whose state has changed shape since it was first released. Its first state is version 1."""

    state_version: ClassVar[int] = 1

    def migrate_state(self, state: dict[str, object], version: int) -> dict[str, object]: ...


class Moved(Protocol):
    """A built-in that other distributions used to supply, and which opens their files."""

    former_plugins: ClassVar[tuple[str, ...]] = ()


class NotSavableError(RecidiaError):
    """The component cannot, or by default may not, be written to a file."""


def write_archive(
    file: IO[bytes], content: object, keep_rows: bool = True, registry: Registry | None = None
) -> None:
    """Write plain data and the components within it."""
    writer = _Writer(registry or default_registry(), keep_rows)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "recidia": __version__,
        "content": writer.plain(content),
    }
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, allow_nan=False))
        for name, value in writer.members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                if isinstance(value, bytes):
                    member.write(value)
                else:
                    np.lib.format.write_array(member, value, allow_pickle=False)


def read_archive(file: str | PathLike[str] | IO[bytes], registry: Registry | None = None) -> object:
    """Read it back. Components are looked up in the registry, and nothing else that the file names is imported."""
    where = str(file) if isinstance(file, str | PathLike) else "The file"
    try:
        with ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise RecidiaError(
                    f"{where} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB, the limit for a model."
                )
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise KeyError("format")
            if manifest["version"] > FORMAT_VERSION:
                raise RecidiaError(
                    f"{where} has format {manifest['version']}, from the newer Recidia {manifest.get('recidia')}. "
                    f"This one reads formats up to {FORMAT_VERSION}. Upgrade Recidia."
                )
            return _Reader(archive, registry or default_registry()).value(manifest["content"])
    except RecidiaError:
        raise
    except (FileNotFoundError, IsADirectoryError) as error:
        raise RecidiaError(
            f"There is no model file at {where}. `recidia run` writes model.recidia."
        ) from error
    except (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise RecidiaError(
            f"{where} is not a Recidia model, or is truncated or damaged ({cause_of(error)}). "
            "Copy it again from its run folder, or run the study again."
        ) from error


class _Writer:
    def __init__(self, registry: Registry, keep_rows: bool) -> None:
        self.registry, self.keep_rows = registry, keep_rows
        self.members: dict[str, bytes | Array] = {}

    def plain(self, value: object) -> Json:
        match value:
            case np.generic():
                return {_TAG: "scalar", "dtype": value.dtype.str, "value": self.plain(value.item())}
            case None | bool() | int() | str():
                return value
            case float():
                return value if isfinite(value) else {_TAG: "float", "value": str(value)}
            case list():
                return [self.plain(item) for item in value]
            case dict() if _TAG not in value and all(type(key) is str for key in value):
                return {key: self.plain(item) for key, item in value.items()}
            case dict():
                return self._tagged("pairs", value=[[key, item] for key, item in value.items()])
            case tuple() if type(value) is tuple:
                return self._tagged("tuple", value=list(value))
            case range():
                return self._tagged("range", value=[value.start, value.stop, value.step])
            case bytes() | bytearray():
                return self._member("bytes", bytes(value), "bin")
            case np.ndarray() if value.dtype.hasobject:
                return self._tagged("objects", value=value.ravel().tolist(), shape=list(value.shape))
            case np.ndarray():
                return self._member("array", value, "npy")
            case pd.DataFrame():
                columns = [[name, column.to_numpy()] for name, column in value.items()]
                return self._tagged(
                    "frame", columns=columns, index=value.index.tolist(), named=value.index.name
                )
            case Use():
                return self._tagged("use", value={"name": value.name, **value.settings})
        return self._component(value)

    def _tagged(self, tag: str, **fields: object) -> Json:
        return {_TAG: tag, **{name: self.plain(value) for name, value in fields.items()}}

    def _member(self, tag: str, value: bytes | Array, suffix: str) -> Json:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = value
        return {_TAG: tag, "member": name}

    def _component(self, value: object) -> Json:
        kind = type(value)
        if not has(value, Savable):
            raise NotSavableError(
                f"{kind.__name__} cannot be saved, as it has no `get_state` and `set_state`, and pickles are not safe "
                "to keep. Use a built-in, or wrap it in a recidia.api.Classifier that keeps plain arrays."
            )
        if core := [name for name, part in _CORE_PARTS.items() if part is kind]:
            identity = {"kind": "core", "name": core[0], "plugin": BUILT_IN}
        elif entry := self.registry.entry_of(value):
            identity = {"kind": entry.spec.kind, "name": entry.spec.name, "plugin": entry.distribution}
        else:
            raise NotSavableError(
                f"{kind.__name__} cannot be saved, as loading finds components by name and no registered spec has "
                "this class as its target. Call rc.register with one."
            )
        if getattr(value, "holds_rows", False) and not self.keep_rows:
            raise NotSavableError(
                f"{identity['name']} holds people's own rows, so it is saved only on request: "
                "pass keep_rows=True, or --keep-rows on the command line."
            )
        parts = {"options": value.get_params(deep=False), "state": value.get_state()}
        return self._tagged("component", **identity, **parts, version=_state_version(value))


def _state_version(component: object) -> int:
    return component.state_version if has(component, Migrates) else 1


class _Reader:
    def __init__(self, archive: ZipFile, registry: Registry) -> None:
        self.archive, self.registry = archive, registry

    def value(self, node: Json) -> object:
        if isinstance(node, list):
            return [self.value(item) for item in node]
        if not isinstance(node, dict):
            return node
        # A component is found before its parts, so that a missing plugin is what gets reported.
        target = self._target(node) if node.get(_TAG) == "component" else None
        fields: _Fields = {key: self.value(item) for key, item in node.items()}
        match node.get(_TAG):
            case None:
                return fields
            case "scalar":
                return np.array(fields["value"], dtype=fields["dtype"])[()]
            case "float":
                return float(fields["value"])
            case "pairs":
                return dict(fields["value"])
            case "tuple":
                return tuple(fields["value"])
            case "range":
                return range(*fields["value"])
            case "bytes":
                return self.archive.read(fields["member"])
            case "objects":
                return np.fromiter(fields["value"], dtype=object).reshape(fields["shape"])
            case "array":
                with self.archive.open(fields["member"]) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            case "frame":
                return pd.DataFrame(
                    dict(fields["columns"]), index=pd.Index(fields["index"], name=fields["named"])
                )
            case "use":
                return Use.of(fields["value"])
            case "component" if target is not None:
                return _restored(target(**fields["options"]), fields, str(node["plugin"]))
        raise KeyError(node[_TAG])

    def _target(self, node: dict[str, Json]) -> type[Savable]:
        kind, name, plugin = str(node["kind"]), str(node["name"]), str(node["plugin"])
        if kind == "core":
            return _CORE_PARTS[name]
        for entry in self.registry.entries:
            if (entry.distribution, entry.spec.kind, entry.spec.name) == (BUILT_IN, kind, name):
                target = _loaded(entry.spec)
                if has(target, Moved) and plugin in target.former_plugins:
                    return _loaded(entry.spec)
        try:
            spec = self.registry.find(kind, name if plugin == SCRIPT else f"{plugin}:{name}").spec
        except RecidiaError as error:
            way = (
                "Call rc.register with it before loading"
                if plugin == SCRIPT
                else f"Install or repair {plugin}"
            )
            raise RecidiaError(
                f"The saved model needs the {kind} {name!r}, which is missing. {way}."
            ) from error
        return _loaded(spec)


def _loaded(spec: Spec) -> type[Savable]:
    target = evolve(spec, requires=()).load()  # what fitting needs, predicting may not
    if not isinstance(target, type) or not has(target, Savable):
        raise TypeError(f"the {spec.kind} {spec.name!r} keeps no state")
    return cast(type[Savable], target)


def _restored(component: Savable, fields: _Fields, plugin: str) -> Savable:
    state, version = fields["state"], fields.get("version", 1)
    if version > _state_version(component):
        raise RecidiaError(f"The model was saved by a newer release of {plugin}. Upgrade {plugin}.")
    if has(component, Migrates) and version < component.state_version:
        state = component.migrate_state(state, version)
    component.set_state(state)
    return component

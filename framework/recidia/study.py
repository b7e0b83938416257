"""Reads a study file onto the classes that Python users build themselves."""

import tomllib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import attrs
from attrs import evolve, field, frozen
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, override

from recidia.cohort.converters import naming_keys, optional_name
from recidia.cohort.dataset import Dataset
from recidia.cohort.definitions import Definitions
from recidia.cohort.settings import Features, Options, Outcome
from recidia.errors import RecidiaError, suggest
from recidia.evaluation.splits import Validation
from recidia.experiment import Experiment

_MAX_BYTES = 5_000_000
_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
}


@frozen(kw_only=True, field_transformer=naming_keys)
class DataFile(Options):
    """The `[data]` table: a file, and `Dataset`'s keywords."""

    path: str | None = field(converter=optional_name)


_TABLES = {"data": DataFile, "outcome": Outcome, "features": Features, "validation": Validation}
_PLACES = {Experiment: "at the top of the file, above the first table"} | {
    cls: f"under [{name}]" for name, cls in _TABLES.items()
}


@frozen
class Study:
    """A study file whose keys have been checked. The data are read when they are asked for.

    Examples
    --------
    >>> from pathlib import Path
    >>> pd.DataFrame({"arrest": [0, 1, 0] * 20}).to_csv("cases.csv", index=False)
    >>> _ = Path("study.toml").write_text('data.path = "cases.csv"\\noutcome.event = "arrest"')
    >>> len(rc.Study.read("study.toml").dataset().y)
    60
    """

    data: DataFile
    outcome: Outcome
    features: Features
    definitions: Definitions
    _plan: Experiment  # all but its data

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        data: str | PathLike[str] | None = None,
        records: Mapping[str, str | PathLike[str]] | None = None,
    ) -> "Study":
        """Read a study file. `data` and `records` replace the files that it names."""
        file = Path(path).expanduser()
        content = _read_toml(file)
        tables = {name: content.pop(name, {}) for name in ("data", "outcome", "features")}
        if data is not None and isinstance(tables["data"], dict):
            tables["data"]["path"] = str(Path(data).expanduser().absolute())
        try:
            definitions = Definitions(content.pop("records", None), content.pop("derived", None))
            plan = _converter.structure(content | {"data": None}, Experiment)
            source = _converter.structure(tables["data"], DataFile)
            outcome = _converter.structure(tables["outcome"], Outcome)
            features = _converter.structure(tables["features"], Features)
        except RecidiaError as error:
            raise RecidiaError(f"In {file.name}: {error}") from error
        folder = file.absolute().parent
        beside = {
            name: evolve(each, path=folder / Path(each.path).expanduser())
            if isinstance(each.path, str)
            else each
            for name, each in definitions.tables.items()
        }
        located = evolve(source, path=str(folder / Path(str(source.path)).expanduser()))
        return cls(located, outcome, features, evolve(definitions, tables=beside).from_files(records), plan)

    @property
    def inputs(self) -> list[Path]:
        """Every data file that the study reads."""
        paths = (self.data.path, *(each.path for each in self.definitions.tables.values()))
        return [Path(path) for path in paths if isinstance(path, str | PathLike)]

    def dataset(self) -> Dataset:
        options = attrs.asdict(self.data, recurse=False)
        return Dataset(
            options.pop("path"),
            self.outcome,
            self.features,
            records=self.definitions.tables,
            derived=self.definitions.derived,
            **options,
        )

    def experiment(self) -> Experiment:
        return evolve(self._plan, data=self.dataset())


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise RecidiaError(
                f"{file.name} is too large for a study file. To draft one, run `recidia init` on it."
            )
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise RecidiaError(
            f"The study file {file} cannot be read ({error.strerror}). `recidia init DATA` drafts one."
        ) from error
    except UnicodeError as error:
        raise RecidiaError(
            f"{file.name} is not UTF-8 text, as a study file must be. Save it as UTF-8."
        ) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RecidiaError(
            f"{file.name} is not a valid study file: {error}. Text needs straight quotes, lists need commas, "
            "a key stands once, and a Windows path needs single quotes. `recidia init DATA` drafts a valid one."
        ) from error


def _check_keys(table: Any, cls: type) -> None:
    place, known = _PLACES[cls], attrs.fields_dict(cls)
    if not isinstance(table, dict):
        raise RecidiaError(f"{table!r} stands where a table belongs. Write its keys {place}.")
    for key in (key for key in table if key not in known):
        if homes := [home for other, home in _PLACES.items() if key in attrs.fields_dict(other)]:
            raise RecidiaError(f"`{key}` belongs {homes[0]}.")
        choices = [*known, *((*_TABLES, "records", "derived") if cls is Experiment else ())]
        raise RecidiaError(f"There is no key {key!r} {place}. {suggest(key, choices)}")
    for key, attribute in known.items():
        if attribute.default is attrs.NOTHING and key not in table:
            raise RecidiaError(f"`{key}` is needed {place}.")


def _as_written(key: str) -> Callable[[Any, Any], Any]:
    """A hook that checks a value's type. cattrs would make 2 of 2.5, and letters of a word."""

    def check(value: Any, annotation: Any) -> Any:
        choices = (annotation, *get_args(annotation))
        kinds = [
            kind for kind in _WORDS if kind in (getattr(choice, "__origin__", choice) for choice in choices)
        ]
        allowed = {*kinds, *((str, dict) if list in kinds else ()), *((int,) if float in kinds else ())}
        if kinds and type(value) not in allowed:
            raise RecidiaError(
                f"`{key}` must be {_WORDS[list if list in kinds else kinds[0]]}, not {value!r}."
            )
        return value

    return check


def _as_given(value: object, _: object) -> object:
    """For a key whose own converter checks it."""
    return value


def _table_hook(cls: type) -> Callable[[Any, type], Any]:
    plain: dict[str, Any] = {
        attribute.name: override(
            struct_hook=_as_given if attribute.converter else _as_written(attribute.name)
        )
        for attribute in attrs.fields(cls)
        if attribute.type not in _PLACES
    }
    build: Callable[[Any, type], Any] = make_dict_structure_fn(cls, _converter, **plain)

    def structure(table: Any, _: type) -> Any:
        _check_keys(table, cls)
        return build(table, cls)

    return structure


_converter = Converter(detailed_validation=False)
_converter.register_structure_hook_factory(attrs.has, _table_hook)

"""Drafts a commented study file for a data file."""

import json
import os
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from attrs import asdict, evolve

from recidia.arrays import Level
from recidia.audit.giveaway import giveaways
from recidia.cohort.checks import named_columns
from recidia.cohort.converters import Levels
from recidia.cohort.dataset import Dataset
from recidia.cohort.definitions import Definitions
from recidia.cohort.schema import Schema
from recidia.cohort.settings import Features, Options, Outcome
from recidia.drafting.design import Design
from recidia.drafting.guessing import Guess, among_doubted, guess, guess_id, is_group, sounds_later, unsuited
from recidia.drafting.history import HistoryDraft
from recidia.errors import RecidiaError, RecidiaWarning
from recidia.io.reading import FileOptions, read_table
from recidia.levels import plain_level

_OPENING = """\
# A draft: read it before you trust what it gives. Above all, keep only the features that are known
# at the moment of prediction. Anything recorded later makes a model look better than it is.
seed = 0
# title = "Who is rearrested?"  # the heading of the report, and of a scorecard's form
select = "simplest"  # save the most transparent model that predicts about as well as the "best"
# Left out, these get a set that suits the data. `recidia plugins` lists them all.
# encoders = ["none", "filtered_target"]  # how features are coded; "none" is as in an ordinary regression
# models = ["logistic", "catboost"]
"""
_CLOSING = """
[validation]
scheme = "kfold"  # or "holdout", "column" for fixed samples, "temporal" to test on later releases
# With "column", name the column and the value that marks the training rows:
# column = "sample"
# train = "train"
"""


def draft_study(
    data_path: str | PathLike[str],
    study_path: str | PathLike[str],
    event: str | Sequence[str] | None = None,
    time: str | None = None,
    positive: Levels = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    table: str | None = None,
    records: Mapping[str, str | PathLike[str]] | None = None,
) -> str:
    """The text of a study file that is to be saved at `study_path`.

    `records` are files of case records, by name. `event` may then name one of them.
    If the outcome cannot be read as it is named, the draft says what it lacks, and so does a `RecidiaWarning`.
    """
    if not event and (time or positive):
        raise RecidiaError(
            "`--time` and `--positive` need `--event`, the column that says who had the event."
        )
    options, records = Options(sheet=sheet, encoding=encoding, table=table), records or {}
    events_in = event if isinstance(event, str) and event in records else None
    outcome = Outcome(event, positive, time) if event and not events_in else None
    own = outcome.columns if outcome else ()
    data = read_table(data_path, own, FileOptions(sheet=sheet, encoding=encoding, table=table))
    for name in own:
        data.require(name)
    guesses = [guess(data, name) for name in data.names if name not in map(data.spelling, own)]
    options, remarks, problem = evolve(options, id=guess_id(data, guesses)), dict[str, str](), ""
    flags = outcome.flags if outcome else ()
    later = {
        entry.name: "by its name, it may be recorded after the outcome"
        for entry in guesses
        if sounds_later(entry.name, flags)
    }
    history = HistoryDraft.of(data, Path(data_path), options.id, records)
    if records:
        options, guesses = evolve(options, id=history.id), [*guesses, *history.features]
        outcome = history.outcome(outcome, events_in, remarks)
    other = {entry.name: reason for entry in guesses if (reason := unsuited(entry))}
    if outcome:
        design = Design(data, outcome, options, remarks)
        try:
            design.infer()
            trusted = [entry for entry in guesses if entry.name not in later | other]
            later |= _try_out(design, trusted, history.definitions)
        except RecidiaError as error:
            problem = f"The draft will not run yet. {error}"
            warnings.warn(problem, RecidiaWarning, stacklevel=2)
        outcome, options = design.outcome, design.options
    guesses = _spare(guesses, outcome, options)
    among = dict.fromkeys(among_doubted(guesses, later), "it stands among columns that look recorded later")
    lines = [
        _OPENING,
        *_data_lines(_relative(Path(data_path), Path(study_path)), options, remarks, guesses),
        *_record_lines(history.definitions, Path(study_path)),
        *_outcome_lines(outcome, remarks, problem, [entry for entry in guesses if entry.name in later]),
        *_feature_lines(guesses, among | later | other),
        _CLOSING,
    ]
    return "\n".join(lines)


def _spare(guesses: Sequence[Guess], outcome: Outcome | None, options: Options) -> list[Guess]:
    """The columns that have no other part in the study."""
    taken = (*(outcome.columns if outcome else ()), options.id, options.weight, options.count)
    return [entry for entry in guesses if entry.name not in taken]


def _try_out(design: Design, guesses: Sequence[Guess], definitions: Definitions) -> dict[str, str]:
    """Build the cohort, to settle the design's horizons and to see which features give the outcome away."""
    outcome, options = design.outcome, design.options
    usable = [entry for entry in _spare(guesses, outcome, options) if entry.kind != "unused"]
    features = Features(
        numeric=[entry.name for entry in usable if entry.kind == "numeric"],
        nominal=[entry.name for entry in usable if entry.kind == "nominal"],
        ordinal={entry.name: entry.levels for entry in usable if entry.kind == "ordinal"},
    )
    options = evolve(options, missing={entry.name: entry.missing for entry in usable})
    schema = Schema(outcome, features, options, definitions=definitions)
    frame = design.table.part([name for name, _ in named_columns(schema) if name != options.id], options.id)
    keywords = asdict(options, recurse=False)
    data = Dataset(
        frame, outcome, features, records=definitions.tables, derived=definitions.derived, **keywords
    )
    whole_years = [days for days in (365, 730) if outcome.records and days <= data.horizons[-1]]
    design.outcome = evolve(outcome, horizons=whole_years or data.horizons)
    found = giveaways(data.X, *data.observed.at(data.horizons[-1] if data.horizons else None))
    return {item.column: f"it looks recorded after the outcome: {item.reason}" for item in found}


def _relative(data: Path, study: Path) -> str:
    target, folder = data.expanduser().resolve(), study.expanduser().resolve().parent
    shares_folder = target.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(target, folder) if shares_folder else target).as_posix()


def _toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in value.items() if item)} }}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _levels(levels: Sequence[Level]) -> str:
    """Labels that spell numbers are written as numbers."""
    whole = re.compile(r"0|[1-9][0-9]{0,8}")
    return _toml([int(level) if whole.fullmatch(str(level)) else plain_level(level) for level in levels])


def _comment(text: str) -> str:
    """Users' text cannot end the comment."""
    return "# " + re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)


def _paragraph(text: str) -> list[str]:
    return [_comment(line) for line in textwrap.wrap(text, 100)]


def _setting(key: str, value: object, remarks: Mapping[str, str]) -> str:
    return f"{key} = {_toml(value)}" + (f"  {_comment(remarks[key])}" if key in remarks else "")


def _data_lines(
    path: str, options: Options, remarks: Mapping[str, str], guesses: Sequence[Guess]
) -> Iterator[str]:
    yield "[data]"
    data = {"path": path} | {
        key: getattr(options, key) for key in ("table", "sheet", "encoding", "weight", "count")
    }
    yield from (_setting(key, value, remarks) for key, value in data.items() if value)
    why = "# a person's rows stay together in every split"
    yield f"id = {_toml(options.id)}  {why}" if options.id else f'# id = "..."  {why}'
    groups = [entry.name for entry in guesses if is_group(entry)]
    yield f"{'' if groups else '# '}groups = {_toml(groups or ['...'])}  # for whom errors are compared"
    if where := options.where:
        yield f"where = {_toml(where)}  # those still at risk: the others had the event in an earlier period"
    else:
        yield '# where = ["age >= 18"]  # conditions that every row of the cohort meets'
    if coded := [entry for entry in guesses if entry.missing]:
        yield "\n[data.missing]  # These look like codes for a missing value. Delete any that is real."
        yield from (f"{_toml(entry.name)} = {_levels(entry.missing)}" for entry in coded)


def _record_lines(definitions: Definitions, study: Path) -> Iterator[str]:
    remarks = {
        "date": "check: when it happened",
        "known": "check: when the agency learnt of it",
        "end": "check: the spell's last day",
    }
    for name, records in definitions.tables.items():
        yield f"\n[records.{_key(name)}]"
        given = asdict(records) | {"path": _relative(Path(str(records.path)), study)}
        yield from (_setting(key, value, remarks) for key, value in given.items() if value)
    if definitions.derived:
        yield "\n[derived]  # Each is as of the row's start, so none sees a later record."
        yield from (f"{_key(name)} = {_toml(asdict(each))}" for name, each in definitions.derived.items())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _outcome_lines(
    outcome: Outcome | None, remarks: Mapping[str, str], problem: str, suspects: Sequence[Guess]
) -> Iterator[str]:
    yield "\n[outcome]"
    yield from _paragraph(problem)
    if outcome is None:
        yield "# Name the column that says who had the event, and take it out of the features if it is there."
        yield from (_comment(f"event = {_toml(name)}") for name in [e.name for e in suspects][-5:] or ["..."])
    given = (
        {key: value for key, value in asdict(outcome).items() if value or value is False} if outcome else {}
    )
    if outcome and len(outcome.positive) == 1:
        given["positive"] = outcome.positive[0]
    if outcome and outcome.records:
        given = {key: given[key] for key in ("start", "records", "follow_up")} | given
    yield from (_setting(key, value, remarks) for key, value in given.items())
    examples = {
        "positive": '"Yes"  # the value that means the event; 0/1 and yes/no need none',
        "negative": '""  # if a blank means that it did not happen',
        "time": '"..."  # the column that says when; `horizons` are the times to predict for',
        "follow_up": "1095  # for how long people without the event were observed",
    }
    if outcome and outcome.records:
        examples = {"where": '["..."]  # conditions that a record must meet to be the event'}
    if outcome and outcome.has_landmarks:
        examples["landmarks"] = '"each"  # predict at the start of every row, or at times such as [0, 365]'
    examples["label"] = '"rearrest"  # what the report calls the event'
    yield from (f"# {key} = {example}" for key, example in examples.items() if key not in given)


def _feature_lines(guesses: Sequence[Guess], doubts: Mapping[str, str]) -> Iterator[str]:
    def line(entry: Guess, text: str, remark: str) -> str:
        if entry.name in doubts:
            return f"{_comment(text)}  {_comment('left out: ' + doubts[entry.name])}"
        return f"{text}  {_comment(remark)}" if remark else text

    def of_kind(kind: str) -> list[Guess]:
        return [entry for entry in guesses if entry.kind == kind]

    yield "\n[features]  # To use a column that is left out, delete the # before it.\nnumeric = ["
    yield from ("  " + line(entry, f"{_toml(entry.name)},", entry.remark) for entry in of_kind("numeric"))
    yield "]\n# If a column's levels have an order, move it to [features.ordinal], and list them there from lowest to"
    yield '# highest: "Drinking" = ["Never", "Sometimes", "Often"]\nnominal = ['
    for entry in of_kind("nominal"):
        shown = _levels(entry.levels) if len(entry.levels) <= 10 else f"{len(entry.levels)} levels"
        yield "  " + line(entry, f"{_toml(entry.name)},", "; ".join(filter(None, [shown, entry.remark])))
    yield "]\n\n[features.ordinal]  # each from lowest to highest"
    for entry in of_kind("ordinal"):
        yield line(entry, f"{_toml(entry.name)} = {_levels(entry.levels)}", entry.remark)
    if unused := of_kind("unused"):
        yield "\n# Not features:"
        yield from (_comment(f"  {_toml(entry.name)}: {entry.remark}") for entry in unused)

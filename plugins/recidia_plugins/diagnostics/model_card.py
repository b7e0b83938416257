"""A model card, after Mitchell and others (2019): what an agency files about the tool that it may use."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import pandas as pd

from recidia.api import PLAIN_ENCODER, Candidate, DiagnosticContext, Exhibit, Item, has, in_prose, joined
from recidia_plugins.diagnostics.shared.comparing import Encodes, picked
from recidia_plugins.diagnostics.shared.instruments import is_refitted

_LIBRARIES = ("recidia", "numpy", "pandas", "scikit-learn")
_MOST_INPUTS = 25


def model_card(context: DiagnosticContext) -> Iterator[Item]:
    if (selected := context.selected).is_baseline:
        return
    words, inputs = context.words, selected.columns()
    design = "Its scores were judged as they are." if selected.is_instrument else context.design
    card = {
        "Model": _model(context, selected),
        "Intended use": (
            f"To estimate how many of a set of similar people will have {words.event}{words.by(context.horizon)}, as "
            "one consideration for someone who knows the case. It is not for deciding about a person by itself, nor "
            "for judging what an intervention would change."
        ),
        "Population": _population(context),
        "Outcome": _outcome(context),
        "Inputs": f"{joined(map(words.column, inputs), _MOST_INPUTS) or 'None'}.",
        "Threshold": f"A person is flagged at {context.settings.threshold.describe()}.",
        "Validation": f"{design} {_figures(context, selected)}".strip(),
        "Limits": _limits(context, inputs),
        "Versions": _versions(context, selected),
    }
    if selected.is_instrument:
        del card["Threshold"]
    yield Exhibit(
        "model_card",
        "Model card",
        pd.DataFrame(card.items(), columns=["topic", "text"]),
        section="method",
        view=lambda frame: frame.set_axis(["Topic", words.candidate(selected.label)], axis="columns"),
    )


def _model(context: DiagnosticContext, candidate: Candidate) -> str:
    words, text = context.words, f"{context.words.described(candidate)}."
    if candidate.key[0] != PLAIN_ENCODER:
        encoder, name = context.fits.predictor(candidate).encoder, words.candidate(candidate.key[0])
        changed = encoder.encoded_ if has(encoder, Encodes) else candidate.features
        text += f" {name} was applied to {joined(map(words.column, changed))}." * bool(len(changed))
    if (others := len(context.candidates) - 2) > 0 and not context.is_validation:
        text += f" It was chosen over {others} other model{'s' * (others > 1)}."
    return text


def _population(context: DiagnosticContext) -> str:
    data, people = context.data, len(context.first_rows)
    text = f"{people:,} {'simulated ' * data.simulated}people" + f", with {len(data):,} records" * (
        people < len(data)
    )
    text += f", chosen by {conditions}" if (conditions := context.words.conditions) else ""
    return text + ", weighted to stand for a wider population" * data.observed.sampled + "."


def _outcome(context: DiagnosticContext) -> str:
    words, outcome = context.words, context.data.outcome
    source = joined(f"“{words.column(name)}”" for name in outcome.flags or [str(outcome.records)])
    text = f"Whether a person had {words.event}{words.by(context.horizon)}, as recorded in {source}."
    if rivals := [f"“{value}”" for code, value in context.data.causes.items() if code > 1]:
        text += f" It can no longer happen after {joined(rivals)}, which the risks allow for."
    return text + " Time counts from each prediction." * outcome.has_landmarks


def _figures(context: DiagnosticContext, candidate: Candidate) -> str:
    # Risks that were refitted to an instrument's scores are not its own.
    measures = [m for m in context.headline if m.metric.by_order or not is_refitted(context, candidate)]
    frame = picked(context, context.table("metrics"), measures).dropna(subset="estimate")
    rows = frame[frame["candidate"] == candidate.label][["metric", "estimate", "low", "high"]].to_numpy()
    figures = [
        f"{in_prose(name)} was {value:.3f} ({low:.3f} to {high:.3f})" for name, value, low, high in rows
    ]
    return f"Its {joined(figures)}." * bool(figures)


def _limits(context: DiagnosticContext, inputs: list[str]) -> str:
    audited = list(dict.fromkeys(part for name in context.data.group_labels for part in name.split(" × ")))
    used = [name for name in audited if name in inputs]
    serious = sum(finding.level == "serious" for finding in context.findings())
    sentences = {
        "The study has serious findings, which put its figures in doubt.": serious,
        "The figures hold for people like these, in this place and period.": True,
        "The outcome is what was recorded, which also reflects who was watched, reported and arrested.": True,
        f"Errors were audited by {joined(map(context.words.column, audited))}, and by nothing else.": audited,
        "Errors were not audited in any group.": not audited,
        f"It takes {joined(map(context.words.column, used))} as an input.": used,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _versions(context: DiagnosticContext, candidate: Candidate) -> str:
    software = [f"Python {platform.python_version()}"]
    for name in dict.fromkeys([*_LIBRARIES, *candidate.model.spec.requires]):
        with suppress(PackageNotFoundError):  # a package may be installed under another name
            software.append(f"{name} {version(name)}")
    return f"{joined(software, len(software))}. The seed was {context.settings.seed}."

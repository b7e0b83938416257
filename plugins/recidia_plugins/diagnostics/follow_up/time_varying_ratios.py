"""The counting-process Cox regression, on each feature as it stood at the time."""

from collections.abc import Iterator

from attrs import evolve

from recidia.api import DiagnosticContext, Item

_TERMS = ("strata", "interactions", "splines")


def time_varying_ratios(context: DiagnosticContext) -> Iterator[Item]:
    """It has the terms of the study's best `cox`, and otherwise the features or the instruments as they are."""
    slices = context.data.slices
    if slices is None or context.evaluation.external or context.too_few:
        return
    from recidia_plugins.survival.cox import Cox  # a study with no slices need not load it

    of_study = (c.model.use.options for c in context.candidates if c.model.spec.name == "cox")
    cox = Cox(**{key: value for key, value in next(of_study, {}).items() if key in _TERMS})
    if context.data.elapsed in cox.raw_columns():  # time is this model's clock, so it cannot also be a term
        cox = Cox()
    names = list(slices.features.names) or [
        name for instrument in context.instruments for name in instrument.columns()
    ]
    if not names:
        return
    X = slices.columns(dict.fromkeys([*names, *cox.raw_columns()]))
    meaning = (
        f"{Cox.ratio.meaning} This is a Cox regression on every slice of follow-up, with each feature as it stood "
        "then. It explains and cannot predict, since later values are unknown beforehand."
        + " Errors allow for a person's several slices and events."
        * (slices.persons is not None)
    )
    ratio = evolve(
        Cox.ratio, name="time_varying_ratios", meaning=meaning, title="Hazard ratios over follow-up"
    )
    for exhibit in cox.fit(X, slices.observed).ratio_exhibits(X, slices.observed, ratio, context.data.causes):
        yield evolve(exhibit, section="timing")

"""What the readers of a study should do next, given what the other diagnostics found."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Item

_NO_BETTER = "no_better_than_baseline"


def next_steps(context: DiagnosticContext) -> Iterator[Item]:
    yield from (Conclusion("advice", step) for step in _steps(context))


def _steps(context: DiagnosticContext) -> list[str]:
    selected, findings = context.selected, context.findings()
    if any(finding.level == "serious" and finding.code != _NO_BETTER for finding in findings):
        return ["Resolve the serious findings and run the study again, before anyone relies on it."]
    if selected.is_baseline or context.too_few:
        return []
    # That finding may be about an instrument that is not the selected candidate.
    ranking = context.table("ranking")
    is_ahead = ranking["beats_baseline"][ranking["candidate"] == selected.label].any()
    levels = {finding.code: finding.level for finding in findings if finding.level != "note"}
    if levels.get(_NO_BETTER) == "serious" and not is_ahead:
        return [
            "Do not use it for decisions on this evidence. More people, or better inputs, may give a useful tool."
        ]
    is_new = not (context.evaluation.external or selected.is_instrument)
    threshold = context.settings.threshold
    steps = {
        "Study more people before its risks are quoted.": _NO_BETTER in levels and not is_ahead,
        "Decide whether the differences between groups are acceptable, before a flag has consequences for anyone.": (
            {"group_gap", "predictive_bias"} & levels.keys()
        ),
        "Check its errors in the groups that matter, such as by race and sex.": not context.data.group_labels,
        "Recalibrate the risks that the findings show to be wrong, before they are quoted.": (
            {"miscalibrated", "sites_differ"} & levels.keys()
        ),
        "Choose the threshold by weighing a false alarm against a miss. The one used here is only the average risk.": (
            is_new and threshold.risk is None and threshold.share is None
        ),
        "Test it on a later cohort before it is used, and again each year.": is_new,
        "Repeat this check on each new cohort, as people and practice change.": not is_new,
    }
    return [step for step, applies in steps.items() if applies]

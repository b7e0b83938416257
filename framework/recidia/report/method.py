"""How a study was done and what it assumes, in the paragraphs that end its report."""

from collections.abc import Iterator

from recidia.audit.context import DiagnosticContext


def method_of(context: DiagnosticContext) -> Iterator[tuple[str, str]]:
    """Each paragraph, after its heading."""
    evaluation, settings, least = context.evaluation, context.settings, context.min_group
    if evaluation.external:
        fitting = "The threshold and the baseline's risk are those of the original study."
    elif context.is_validation:
        fitting = "That applies only to the risks that were fitted to the scores. The scores were judged as they are."
    else:
        fitting = f"Encoding, imputing, tuning and thresholds used training rows only. The seed was {settings.seed}."
    yield "Testing", f"{context.design} {fitting}"
    over_splits = (
        f"The ranking gives means over the {len(evaluation.splits)} splits. The audit pools all test predictions, so "
        "its figures can differ slightly. "
    ) * (len(evaluation.splits) > 1 and not context.is_validation)
    yield (
        "Intervals",
        f"Bars, shading and ranges are 95% intervals, unless a caption says otherwise. {over_splits}The audit's "
        "intervals reflect which people happened to be tested, with the fitted models taken as given.",
    )
    if context.data.horizons:
        yield (
            "Censoring",
            "People whose follow-up ended before a horizon are neither dropped nor counted as free of the event. "
            "Inverse probability of censoring weights let similar people who were followed for longer stand in for "
            "them. This assumes that, among people who are alike in the study's columns, those who left were no more "
            "and no less likely to have the event than those who stayed. The data cannot confirm this assumption.",
        )
    withheld = (
        f"The report holds no ids and no person's row. Groups of fewer than {least} people are pooled with others. A "
        f"dash stands for a figure that is undefined, or that is withheld because it would describe fewer than {least} "
        "people, by itself or when subtracted from another."
    )
    yield (
        "Privacy",
        withheld if least > 1 else "Nothing is withheld, so a figure or a dot may describe one person.",
    )

"""Built-in diagnostics, in the order in which the report shows them."""

import sys

from attrs import evolve

from recidia import DiagnosticSpec, hookimpl


def _diagnostic(
    name: str,
    summary: str,
    tables: tuple[str, ...] | None = None,
    provides: tuple[str, ...] = (),
    outcomes: tuple[str, ...] = ("binary", "survival"),
) -> DiagnosticSpec:
    """Each is a function in a file of its name and, unless `tables` says otherwise, makes a table of its name."""
    return DiagnosticSpec(
        name,
        f"{__name__}.{name}:{name}",
        summary,
        outcomes=outcomes,
        provides=provides,
        tables=(name,) if tables is None else tables,
        default_for=dict.fromkeys(outcomes, range(sys.maxsize)),
    )


def _of_follow_up(
    name: str, summary: str, tables: tuple[str, ...] | None = None, provides: tuple[str, ...] = ()
) -> DiagnosticSpec:
    spec = _diagnostic(name, summary, tables, provides, ("survival",))
    return evolve(spec, target=f"{__name__}.follow_up.{name}:{name}")


@hookimpl
def recidia_diagnostics() -> list[DiagnosticSpec]:
    verdict = ("verdict",)
    return [
        _diagnostic("giveaway", "Features that leak the outcome", (), ("verdict", "doubt")),
        _diagnostic("sample", "The table of the sample: its outcome, groups and features"),
        _diagnostic("ranking", "Each candidate against the best and the baseline", provides=verdict),
        _diagnostic("winner", "The best candidate's figure, corrected for the luck of winning"),
        _diagnostic("calibration", "Observed against predicted rates, in equal parts of the cohort"),
        _diagnostic(
            "smooth_calibration",
            "A smooth calibration curve, with its integrated index",
            ("smooth_calibration", "calibration_index"),
            verdict,
        ),
        _diagnostic("risk_bands", "Observed rates in round bands of risk"),
        _diagnostic("subgroups", "Observed beside predicted rates, for the study's subgroups"),
        _diagnostic("roc", "The ROC curve"),
        _diagnostic("decision_curve", "Net benefit at each threshold"),
        _diagnostic("groups", "The featured candidates' errors in each group", provides=verdict),
        _diagnostic("group_gaps", "Which differences between groups stand out", provides=verdict),
        _diagnostic("audit", "Every candidate's metrics in each group", ("audit", "gaps")),
        _diagnostic(
            "cutoffs",
            "An instrument's counts and errors at its cutoffs",
            ("cutoff_counts", "cutoff_rates", "cutoff_gaps"),
            verdict,
        ),
        _diagnostic("against_instrument", "Whether any model beats the instrument", provides=verdict),
        _diagnostic("instrument_gain", "Whether the instrument adds to the features", provides=verdict),
        _of_follow_up(
            "kaplan_meier",
            "Kaplan-Meier curves by group, with the log-rank test",
            ("kaplan_meier", "log_rank"),
        ),
        _of_follow_up(
            "cumulative_incidence",
            "Each competing cause's incidence by group, with Gray's test",
            ("cumulative_incidence", "incidence_by_group", "gray_test"),
        ),
        _of_follow_up("risk_after", "The risk in the next period, by time already spent event-free"),
        _of_follow_up("time_varying_ratios", "Hazard ratios from every slice of follow-up"),
        _of_follow_up(
            "reassessment", "Whether the latest assessment predicts better than the first", None, verdict
        ),
        _diagnostic("feature_sets", "What each set of features adds", ("feature_sets", "feature_gain")),
        _diagnostic("informants", "Two informants' answers to one question, by outcome"),
        _diagnostic("all_metrics", "Every metric of the featured candidates"),
        _diagnostic("encoders", "Each model under each encoder"),
        _diagnostic("windows", "Each model under each window of an encoder"),
        _diagnostic("train_test", "Training beside test figures"),
        _diagnostic("tuning", "The options that tuning chose"),
        _diagnostic("blanks", "Blanks that mark a group, and blanks or levels that training lacked", ()),
        _diagnostic("next_steps", "What the readers should do next", (), verdict),
        _diagnostic("model_card", "The selected model's use, population, inputs, validation and limits"),
    ]

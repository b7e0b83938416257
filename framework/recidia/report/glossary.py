"""The field's terms. A report explains, once, each one that it uses."""

TERMS = {
    "Sensitivity": "Of the people who had the event, the share who were flagged. It is also called recall.",
    "False-positive rate": (
        "Of the people who did not have the event, the share who were flagged. It is 100% less the specificity."
    ),
    "Positive predictive value": (
        "Of the people who were flagged, the share who had the event. It is also called precision."
    ),
    "Balanced accuracy": "The mean of the sensitivity and the specificity. Guessing gives 50%.",
    "AUC": (
        "The area under the ROC curve: the chance that a person who had the event is rated as riskier than one who "
        "did not. Guessing gives 0.5, and a perfect order 1."
    ),
    "Concordance": (
        "Harrell's C: the chance that, of two people, the one who had the event sooner is rated as riskier."
    ),
    "Brier score": "The mean squared gap between a risk and what happened, counted as 1 or 0. Lower is better.",
    "Log loss": "Like the Brier score, but harder on a confident risk that turns out wrong. Lower is better.",
    "Observed ÷ predicted": (
        "The events that happened, divided by the number predicted. Above 1, the risks are too low."
    ),
    "Calibration slope": (
        "It is 1 where risks are as far apart as they should be. Below 1 they are too extreme, and above 1 too "
        "close together."
    ),
    "Baseline": "A stand-in for having no tool, which gives everyone the same risk.",
}

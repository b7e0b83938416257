import pytest
from attrs import evolve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import recidia as rc
from recidia.conformance import Failed, Skipped, checks_for
from tests.framework.conformance.faulty import SPECS, Line


def names(spec):
    return [check.name for check in checks_for(spec)]


def run(spec, name, fault):
    next(c for c in checks_for(evolve(spec, kit_options={"fault": fault})) if c.name == name).run()


def skips(spec):
    """Runs every check, and names those that were skipped."""
    skipped = set()
    for check in checks_for(spec):
        try:
            check.run()
        except Skipped:
            skipped.add(check.name)
    return skipped


EVERY = [
    (kind, name)
    for kind, spec in SPECS.items()
    for name in names(spec)
    if name != "loading" and (kind != "survival" or name not in names(SPECS["model"]))
]


@pytest.mark.parametrize("kind", SPECS)
def test_the_components_pass_while_their_faults_are_off(kind):
    assert skips(SPECS[kind]) == ({"report"} if kind == "survival" else set())


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_each_check_catches_its_fault(kind, name):
    with pytest.raises(rc.RecidiaError if name == "valid_risks" else Failed):
        run(SPECS[kind], name, fault=name)


def test_no_check_of_a_built_in_lacks_a_fault():
    caught = {(SPECS[kind].kind, name) for kind, name in EVERY}
    used = {(check.trial.spec.kind, check.name.partition("-")[0]) for check in checks_for("recidia")}
    assert {pair for pair in used if pair[1] != "loading"} == caught


@pytest.mark.parametrize("kind", SPECS)
def test_a_target_that_cannot_load_fails_a_check_and_not_the_listing(kind):
    first = checks_for(evolve(SPECS[kind], target="no_such_module:Thing"))[0]
    assert first.name == "loading"
    with pytest.raises(rc.RecidiaError, match="cannot be loaded from no_such_module"):
        first.run()


@pytest.mark.parametrize(
    ("kind", "name", "fault", "message"),
    [
        ("model", "report", "blank", "draws nothing"),
        ("model", "report", "alt", "no `alt`"),
        ("model", "report", "rates", "columns that `people` and `rates` name"),
        ("survival", "rising_risks", "sorted", "as given"),
    ],
)
def test_other_faults(kind, name, fault, message):
    with pytest.raises(Failed, match=message):
        run(SPECS[kind], name, fault)


def test_checks_follow_what_is_declared():
    declared = set(names(SPECS["model"])) - set(names(evolve(SPECS["model"], provides=())))
    assert declared == {"summary", "intervals", "exact_shap"}
    assert "direction" not in names(evolve(SPECS["metric"], higher_is_better=None))
    assert {"direction-binary", "direction-survival"} <= {check.name for check in checks_for("baseline")}


@pytest.mark.parametrize(
    ("target", "weighs"),
    [
        (GaussianNB, True),
        (lambda: RandomForestClassifier(10), True),
        (DecisionTreeClassifier, True),
        (LinearDiscriminantAnalysis, False),
        (KNeighborsClassifier, False),
    ],
)
def test_a_plain_classifier_passes_and_is_told_what_it_lacks(target, weighs):
    lacking = {"saving", "rows_declared", "report"} | (set() if weighs else {"weights"})
    assert skips(rc.ModelSpec("plain", target, "")) == lacking


def test_a_plain_encoder_passes():
    spec = rc.EncoderSpec("plain", OneHotEncoder, "", kit_options={"handle_unknown": "ignore"})
    assert skips(spec) == {"weights", "saving", "rows_declared", "report"}


def test_a_need_that_nothing_meets_is_named():
    with pytest.raises(Failed, match="No installed model provides 'magic'"):
        skips(evolve(SPECS["explainer"], needs="magic"))


def test_the_command_says_what_passed_what_was_skipped_and_what_failed(cli):
    rc.register(rc.ModelSpec("lda", LinearDiscriminantAnalysis, ""))
    code, printed = cli("plugins", "check", "lda")
    assert code == 0 and "ok   seeds" in printed and "skip saving: It has no `get_state`" in printed
    rc.register(rc.ModelSpec("line", Line, "", kit_options={"fault": "seeds"}))
    code, printed = cli("plugins", "check", "line")
    assert code == 1 and "FAIL seeds: Two fits on the same rows differ" in printed


def test_the_command_stops_at_a_missing_package(cli):
    rc.register(rc.ModelSpec("line", Line, "", requires="no_such_package"))
    code, printed = cli("plugins", "check", "line")
    assert code == 1 and printed.count("pip install no_such_package") == 1


def test_the_command_takes_a_plugin_and_mends_a_typo(cli):
    code, printed = cli("plugins", "check", "metrics")
    assert code == 0 and "metric auc" in printed and "metric concordance" in printed
    code, printed = cli("plugins", "check", "logistc")
    assert code != 0 and "Did you mean 'logistic'?" in printed

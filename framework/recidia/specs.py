"""Records that describe a component without importing it, and a user's choice of one."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from inspect import Parameter, signature
from pkgutil import resolve_name
from typing import Any, ClassVar

from attrs import field, frozen, validators

from recidia.errors import RecidiaError, cause_of, suggest

OUTCOMES = ("binary", "survival")
_known_outcomes = validators.deep_iterable(validators.in_(OUTCOMES))


def _names(value: str | Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@frozen
class Spec:
    """What every component declares.

    Parameters
    ----------
    name, summary
        What users type, and one line for `recidia plugins`.
    target
        `"module:attribute"`, imported on first use, or the object itself.
    requires
        Importable packages that the target needs.
    outcomes
        `"binary"`, `"survival"` or both. The core runs a binary model or metric at each horizon.
    provides, needs
        Capabilities, matched before anything is fitted. Models provide `"exact_shap"`, `"intervals"`,
        `"summary"`, `"curves"` or names of their own, which an explainer may need. A model may need what an
        encoder provides.
    reference
        Where the method is described.
    label
        What a report calls it, such as "Logistic regression". By default, its name with spaces.
    default_for, default_options
        For built-ins: by outcome, the numbers of rows at which a study that names none gets this one, and the
        options that it then has. Its rows in a result keep the plain name.
    kit_options
        The options with which the conformance kit builds it, if some are required or the defaults are slow.
    """

    kind: ClassVar[str]
    name: str = field(validator=validators.matches_re(r"[\w.-]+"))
    target: Any
    summary: str = field(validator=validators.instance_of(str))
    requires: tuple[str, ...] = field(default=(), converter=_names)
    outcomes: tuple[str, ...] = field(default=("binary",), converter=_names, validator=_known_outcomes)
    provides: tuple[str, ...] = field(default=(), converter=_names)
    needs: tuple[str, ...] = field(default=(), converter=_names)
    reference: str = ""
    label: str = field(default="", kw_only=True)
    default_options: Mapping[str, object] = field(factory=dict, hash=False, kw_only=True)
    default_for: Mapping[str, range] = field(factory=dict, hash=False)
    kit_options: Mapping[str, Any] = field(factory=dict, hash=False)

    def missing_packages(self) -> list[str]:
        return [package for package in self.requires if find_spec(package.replace("-", "_")) is None]

    def check_options(self, options: Iterable[str]) -> None:
        """Refuse an option that the target does not have."""
        parameters = signature(self.load()).parameters
        if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
            for option in set(options) - parameters.keys():
                raise RecidiaError(
                    f"The {self.kind} {self.name!r} has no option {option!r}. {suggest(option, parameters)}"
                )

    def load(self) -> Any:
        """Import the target, or say what to install."""
        if missing := " ".join(self.missing_packages()):
            raise RecidiaError(f"The {self.kind} {self.name!r} needs {missing}. Run: pip install {missing}")
        if not isinstance(self.target, str):
            return self.target
        try:
            return resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise RecidiaError(
                f"The {self.kind} {self.name!r} cannot be loaded from {self.target} ({cause_of(error)}). "
                "Install or repair its plugin wherever the work runs, cluster workers included."
            ) from error


@frozen
class EncoderSpec(Spec):
    """`target(**options)` builds a scikit-learn transformer.

    Examples
    --------
    >>> spec = rc.EncoderSpec("scaled", "sklearn.preprocessing:StandardScaler", "Standardised numbers")
    >>> spec.load().__name__
    'StandardScaler'
    """

    kind: ClassVar[str] = "encoder"


@frozen
class ModelSpec(Spec):
    """`target(**options)` builds a classifier or a survival model.

    With `encoded=False` the model is given no features. With `raw_features=True` it is given them as they are,
    levels and gaps included. Either way it enters once, whatever the encoders.

    `transparency` says how easily a reader checks a prediction, for `select = "simplest"`: 3 for points that are
    added on paper, 2 for a table of coefficients, 1 for a curve for each feature, and 0 for anything else.

    Examples
    --------
    >>> rc.register(rc.ModelSpec("tree", "sklearn.tree:DecisionTreeClassifier", "One decision tree"))
    >>> rc.model("tree", max_depth=2)
    DecisionTreeClassifier(max_depth=2)
    """

    kind: ClassVar[str] = "model"
    encoded: bool = True
    raw_features: bool = False
    transparency: int = field(default=0, kw_only=True)


@frozen
class MetricSpec(Spec):
    """`target` is a function `(y, prediction, *, sample_weight=None) -> float`.

    The prediction is a risk, unless `needs` holds `"label"` (the risk cut at the threshold), `"score"` (a
    survival `y` and a risk score) or `"curves"` (a survival `y` and a frame of risks with one column for each
    time). The function returns NaN where it is undefined.

    `higher_is_better=None` marks a metric with an ideal value, which cannot rank. A `pooled` metric is
    computed over all out-of-fold predictions at once. Intervals are cut off at `bounds`.

    `by_order` says that only the order of the risks matters, so that an instrument is judged on its raw scores.
    `influence` may name a function `(sample, prediction) -> Influence`, which spares the jackknife.

    Examples
    --------
    >>> def mean_error(y, risk, *, sample_weight=None):
    ...     return float(np.average(np.abs(y - risk), weights=sample_weight))
    >>> rc.register(rc.MetricSpec("mean_error", mean_error, "Mean absolute error", higher_is_better=False))
    >>> rc.metric("mean_error")([0, 1], [0.25, 0.75])
    0.25
    """

    kind: ClassVar[str] = "metric"
    higher_is_better: bool | None = True
    pooled: bool = False
    bounds: tuple[float, float] = (float("-inf"), float("inf"))
    by_order: bool = field(default=False, kw_only=True)
    influence: str = field(default="", kw_only=True)


@frozen
class ExplainerSpec(Spec):
    """`target(**options)` builds an object with `explain(model, X, background=...)`.

    Examples
    --------
    >>> spec = rc.ExplainerSpec("ratios", "my_package:Ratios", "Ratios in words", needs="summary")
    >>> spec.needs
    ('summary',)
    """

    kind: ClassVar[str] = "explainer"


@frozen
class DiagnosticSpec(Spec):
    """`target(context, **options)` returns a list of exhibits and findings.

    `tables` names the tables that it can make, so that asking for one runs this diagnostic alone.

    Examples
    --------
    >>> def sizes(context):
    ...     return [Finding("note", "size", f"{len(context.tested)} rows were tested.")]
    >>> rc.DiagnosticSpec("sizes", sizes, "The number of tested rows").outcomes
    ('binary', 'survival')
    """

    kind: ClassVar[str] = "diagnostic"
    outcomes: tuple[str, ...] = field(default=OUTCOMES, converter=_names, validator=_known_outcomes)
    tables: tuple[str, ...] = field(default=(), converter=_names, kw_only=True)


@frozen
class Use:
    """A component by name, with its options, a grid to tune, and the feature sets that it may see.

    `title` is what readers call it, if the study gave a `label`.

    Examples
    --------
    >>> rc.Use.of({"name": "cox", "ridge": 10}).label
    'cox(ridge=10)'
    """

    name: str
    options: Mapping[str, Any] = field(factory=dict, hash=False)
    tune: Mapping[str, Any] = field(factory=dict, hash=False)
    features: tuple[str, ...] = field(default=(), converter=_names)
    title: str = ""

    @classmethod
    def of(cls, choice: "str | Mapping[str, Any] | Use") -> "Use":
        """Read a name, or a study file's `{ name = ..., option = ... }` table."""
        if isinstance(choice, Use):
            return choice
        if isinstance(choice, str):
            return cls(choice)
        if not isinstance(choice, Mapping) or not isinstance(choice.get("name"), str):
            raise RecidiaError(f'{choice!r} names no component. Write "svm" or {{ name = "svm", C = 2 }}.')
        return use(**choice)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything given beside the name."""
        extras = {"tune": dict(self.tune), "features": list(self.features)}
        return {**self.options, **{key: value for key, value in extras.items() if value}}

    @property
    def label(self) -> str:
        given = ", ".join(f"{key}={value}" for key, value in self.settings.items()).replace("'", "")
        return f"{self.name}({given})" if given else self.name


def use(
    name: str, *, tune: Mapping[str, Any] | None = None, features: str | Iterable[str] = (), **options: Any
) -> Use:
    """Choose a component for an experiment.

    Parameters
    ----------
    name
        A name from `recidia plugins`.
    tune
        Lists of values by option. Every combination is tried on inner folds of the training rows.
    features
        Names of feature sets, or of features, to which the candidate is limited.
    **options
        Passed to the component.

    Examples
    --------
    >>> rc.use("svm", tune={"C": [0.1, 1]}).tune
    {'C': [0.1, 1]}
    """
    if tune is not None and not isinstance(tune, Mapping):
        raise RecidiaError(f"`tune` of {name!r} must give a list for each option, as in {{ C = [0.1, 1] }}.")
    return Use(name, options, tune or {}, _names(features))

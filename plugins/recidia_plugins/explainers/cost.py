"""How much work a report may ask of a model. It follows from sizes and never from the clock, so runs repeat."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator

from recidia_plugins.explainers.model_view import ModelView

# Costs are rough microseconds on one core. This is what one part of the report may spend.
BUDGET = 1_200_000


def prediction_cost(view: ModelView, training_rows: int) -> float:
    """Of one row's prediction. A blend pays for each member, and a model that holds rows for each of them."""
    columns = len(view.columns)
    cost = 0.05 * columns
    for estimator in _estimators(view.model):
        cost += 6 + 0.05 * columns
        if getattr(estimator, "holds_rows", False) or hasattr(estimator, "n_samples_fit_"):
            cost += training_rows * (0.004 + 0.0001 * columns)
        else:
            cost += len(getattr(estimator, "support_vectors_", ())) * (0.03 + 0.001 * columns)
    return cost


def _estimators(model: object) -> Iterator[object]:
    """The models that do the predicting: this one, or those in its lists."""
    lists = (value for value in getattr(model, "__dict__", {}).values() if isinstance(value, list))
    members = [item for items in lists for item in items if isinstance(item, BaseEstimator)]
    if not 0 < len(members) <= 50:  # more are the trees of one forest
        yield model
        return
    for member in members:
        yield from _estimators(member)

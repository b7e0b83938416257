"""DeepSurv: a neural network in place of Cox's linear score."""

import numpy as np
from sklearn.utils import check_random_state

from recidia.api import Array, Training, choice_option, number_option, whole_option
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.survival.proportional import ProportionalHazards

PRESETS: dict[str, dict[str, float]] = {
    "default": {
        "hidden_layers": 2,
        "hidden_units": 32,
        "dropout": 0.2,
        "learning_rate": 0.01,
        "batch_size": 256,
        "weight_decay": 1.0,
        "networks": 5,
        "patience": 10,
    },
    "paper": {
        "hidden_layers": 4,
        "hidden_units": 256,
        "dropout": 0.1,
        "learning_rate": 0.004,
        "batch_size": 256,
        "weight_decay": 0.0,
        "networks": 1,
        "patience": 5,
    },
}
_ROWS_AT_ONCE = 1024


class DeepSurv(ProportionalHazards):
    """ReLU networks on standardised inputs, trained on the Cox partial likelihood. The score is a log-hazard.

    Only fitting needs torch. An option left at None takes the preset's value.

    Parameters
    ----------
    preset
        `"default"`, five small networks, or `"paper"`, one network of 4 × 256 units.
    hidden_layers, hidden_units, dropout
        The shape of each network, and the share of hidden units dropped at each step.
    learning_rate, batch_size, weight_decay
        For AdamW.
    networks
        How many networks are averaged. Each holds out a different part of the training people.
    patience, max_epochs
        Training stops after `patience` epochs without a better held-out loss, and keeps the best weights. With
        `patience=0` nobody is held out, and it runs for `max_epochs`.
    device
        Where to train: `"cpu"`, `"auto"`, or any torch device, such as `"cuda"`.

    Examples
    --------
    >>> import recidia as rc
    >>> rc.model("deepsurv", preset="paper", dropout=0.3).get_params()["dropout"]
    0.3
    """

    def __init__(
        self,
        preset: str = "default",
        hidden_layers: int | None = None,
        hidden_units: int | None = None,
        dropout: float | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        weight_decay: float | None = None,
        networks: int | None = None,
        patience: int | None = None,
        max_epochs: int = 300,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.preset = preset
        self.hidden_layers = hidden_layers
        self.hidden_units = hidden_units
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.weight_decay = weight_decay
        self.networks = networks
        self.patience = patience
        self.max_epochs = max_epochs
        self.device = device
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        from recidia_plugins.survival.network import Plan, train

        preset, given = PRESETS[choice_option("preset", self.preset, PRESETS)], self.get_params()

        def option(name: str) -> tuple[str, object]:
            return name, preset[name] if given[name] is None else given[name]

        plan = Plan(
            hidden_layers=whole_option(*option("hidden_layers"), least=0),
            hidden_units=whole_option(*option("hidden_units")),
            dropout=number_option(*option("dropout"), most=1),
            learning_rate=number_option(*option("learning_rate"), closed="neither"),
            batch_size=whole_option(*option("batch_size"), least=2),
            weight_decay=number_option(*option("weight_decay")),
            networks=whole_option(*option("networks")),
            max_epochs=whole_option("max_epochs", self.max_epochs),
            patience=whole_option(*option("patience"), least=0),
        )
        self.centre_ = data.matrix.mean(axis=0)
        # An infinite scale silences a constant column, whose weights would stay as they were drawn.
        self.scale_ = np.where(np.ptp(data.matrix, axis=0) > 0, data.matrix.std(axis=0), np.inf)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.layers_, self.held_out_loss_ = train(self._inputs(data.matrix), data, plan, self.device, seed)
        self.offset_ = 0.0
        score = self.risk_score(data.matrix)
        self.offset_ = float(score.mean())
        self._learn_baseline(RiskSets(data.observed), score - self.offset_)

    def risk_score(self, matrix: Array) -> Array:
        score = np.empty(len(matrix))
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            values = self._inputs(matrix[start : start + _ROWS_AT_ONCE])
            for weight, bias in zip(self.layers_[:-2:2], self.layers_[1:-2:2], strict=True):
                values = values @ weight
                values += bias
                np.maximum(values, 0, out=values)
            score[start : start + _ROWS_AT_ONCE] = (values @ self.layers_[-2].astype(float)).mean(axis=0)[
                :, 0
            ]
        return score - self.offset_

    def _inputs(self, matrix: Array) -> Array:
        return np.ascontiguousarray((matrix - self.centre_) / self.scale_, dtype=np.float32)

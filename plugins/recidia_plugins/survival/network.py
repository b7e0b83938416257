"""Trains DeepSurv's networks, side by side in one set of tensors. Importing this module imports torch."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from attrs import frozen
from torch.optim.adamw import adamw

from recidia.api import Array, Observed, RecidiaError, Training, stratified_folds
from recidia_plugins.regression.risk_sets import RiskSets

_MOST_ROWS_AN_EPOCH = 50_000
_MOST_ROWS_HELD = 10_000
_LEAST_FOLDS = 5
_AVERAGING = 0.9


@frozen
class Plan:
    """The checked options of `DeepSurv`."""

    hidden_layers: int
    hidden_units: int
    dropout: float
    learning_rate: float
    batch_size: int
    weight_decay: float
    networks: int
    max_epochs: int
    patience: int


def cox_loss(observed: Observed, network: Array, score: Array) -> tuple[float, Array]:
    """Efron's negative log partial likelihood for each event, and its gradient. Both are 0 with no event.

    Each `network`'s rows are a stratum, so one pass serves them all.
    """
    if not observed.event.any():
        return 0.0, np.zeros(len(score))
    sets = RiskSets(observed, network)
    sweep, events = sets.sweep(score.astype(float)), float(sets.event_weight.sum())
    return -sweep.log_likelihood / events, -sweep.residuals / events


def train(
    inputs: Array, data: Training, plan: Plan, device_name: str, seed: int
) -> tuple[list[Array], list[float]]:
    """The best weights and biases, in turn, with one slice for each network; and each epoch's held-out loss."""
    rng, device = np.random.default_rng(seed), _device(device_name)
    fitted, held = _inner_splits(data, plan, rng)
    widths = [inputs.shape[1], *[plan.hidden_units] * plan.hidden_layers, 1]
    shapes = [(plan.networks, rows, wide) for narrow, wide in pairwise(widths) for rows in (narrow, 1)]

    def tensor(values: Array) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    def layers(flat: torch.Tensor) -> list[torch.Tensor]:
        parts = flat.split([math.prod(shape) for shape in shapes])  # type: ignore[no-untyped-call]
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

    def loss(rows: Array | list[Array], scores: Sequence[Array] | Array) -> tuple[float, Array]:
        network = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
        return cox_loss(data.observed.take(np.concatenate(rows)), network, np.concatenate(scores))

    def held_loss(flat: torch.Tensor) -> float:
        padded = np.stack([np.resize(rows, max(map(len, held))) for rows in held])
        scores = _forward(layers(flat), tensor(inputs[padded])).cpu().numpy()
        return loss(held, [score[: len(rows)] for rows, score in zip(held, scores, strict=True)])[0]

    fan_in = np.repeat(widths[:-1], 2)
    first = [
        rng.uniform(-1, 1, math.prod(shape)) / math.sqrt(max(fan, 1))
        for shape, fan in zip(shapes, fan_in, strict=True)
    ]
    weights = tensor(np.concatenate(first)).requires_grad_()
    adam = _Averaged(weights.detach(), plan)
    usable = min(*map(len, fitted), _MOST_ROWS_AN_EPOCH)
    batches = math.ceil(usable / plan.batch_size)
    size = usable // batches
    drop = _dropout(plan, plan.networks * size * plan.hidden_units, rng, tensor)
    best, losses = adam.average, []
    for epoch in range(plan.max_epochs):
        shuffled = np.stack([rng.choice(rows, batches * size, replace=False) for rows in fitted])
        for batch in np.split(shuffled, batches, axis=1):
            scores = _forward(layers(weights), tensor(inputs[batch]), drop)
            slopes = tensor(loss(batch, scores.detach().cpu().numpy())[1] * plan.networks).view_as(scores)
            adam.step(torch.autograd.grad(scores, weights, slopes)[0])
        if not adam.average.sum().isfinite():
            raise RecidiaError("DeepSurv's training diverged. Lower `learning_rate`.")
        if plan.patience:
            losses.append(held_loss(adam.average))
            since_best = epoch - int(np.argmin(losses))
            if since_best == 0:
                best = adam.average.clone()
            elif since_best >= plan.patience:
                break
    return [layer.cpu().numpy().copy() for layer in layers(best)], losses


class _Averaged:
    """torch's AdamW on one flat tensor, with a running average of the weights.

    It calls the function, since the class `torch.optim.AdamW` imports torch's compiler, which takes over a second.
    """

    def __init__(self, weights: torch.Tensor, plan: Plan) -> None:
        self.weights, self.plan, self.steps = weights, plan, 0
        self.average, self.count = torch.zeros_like(weights), weights.new_zeros(())
        self.moments = [torch.zeros_like(weights)], [torch.zeros_like(weights)]

    def step(self, gradient: torch.Tensor) -> None:
        adamw(
            [self.weights], [gradient], *self.moments, [], [self.count],
            lr=self.plan.learning_rate, weight_decay=self.plan.weight_decay, beta1=0.9, beta2=0.999, eps=1e-8,
            fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.steps += 1
        self.average.lerp_(self.weights, (1 - _AVERAGING) / (1 - _AVERAGING**self.steps))


def _forward(
    layers: Sequence[torch.Tensor],
    values: torch.Tensor,
    drop: Callable[[torch.Tensor], torch.Tensor] | None = None,
) -> torch.Tensor:
    for weight, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        values = torch.baddbmm(bias, values, weight).relu_()
        values = drop(values) if drop else values
    return torch.baddbmm(layers[-1], values, layers[-2]).squeeze(2)


def _dropout(
    plan: Plan, units: int, rng: np.random.Generator, tensor: Callable[[Array], torch.Tensor]
) -> Callable[[torch.Tensor], torch.Tensor] | None:
    """Each mask is a random window on one long mask, since drawing afresh costs as much as a layer."""
    if not plan.dropout:
        return None
    masks = tensor(rng.random(2 * units, dtype=np.float32) >= plan.dropout) / (1 - plan.dropout)
    return lambda values: values * masks.narrow(0, int(rng.integers(units)), units).view_as(values)


def _inner_splits(data: Training, plan: Plan, rng: np.random.Generator) -> tuple[list[Array], list[Array]]:
    """Each network's rows to fit on and to stop by. Each holds out other people, so together they use all."""
    if not plan.patience:
        return [np.arange(len(data.event))] * plan.networks, []
    folds = stratified_folds(data.event, data.groups, max(plan.networks, _LEAST_FOLDS), rng)[: plan.networks]
    if not all(data.event[fitted].any() for fitted, _ in folds):
        raise RecidiaError(
            "DeepSurv needs events in two or more people, to hold some out for early stopping."
        )
    return [fitted for fitted, _ in folds], [rng.permutation(held)[:_MOST_ROWS_HELD] for _, held in folds]


def _device(name: str) -> torch.device:
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise RecidiaError(
            f"torch cannot use the device {name!r} ({reason}). Choose 'cpu' or 'auto'."
        ) from error
    return device

"""Exact interventional Shapley values of trees.

shap reads the ensemble. Its own routine rounds thresholds to float32, which sends some rows the wrong way, and
numbers nodes in 16 bits. This one does neither, and takes many background rows down a tree at once.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import beta

from recidia.api import Array, RecidiaError, Trees
from recidia_plugins.compiled import compiled

if TYPE_CHECKING:
    from shap.explainers._tree import TreeEnsemble

_MASK_BITS = 62


def read_trees(form: Trees) -> "TreeEnsemble":
    """The ensemble as arrays of (trees, nodes). A row goes left when its value is at most the threshold."""
    import shap

    ensemble = shap.TreeExplainer(form.ensemble).model
    if ensemble.threshold_types.any():
        raise RecidiaError("Trees with categorical splits have no exact form. Let `exact_form` return None.")
    if hasattr(form.ensemble, "get_scale_and_bias"):  # shap leaves both out of a CatBoost model
        scale, ensemble.base_offset = form.ensemble.get_scale_and_bias()
        ensemble.values = ensemble.values * scale
    return ensemble


def tree_values(form: Trees, ensemble: "TreeEnsemble", X: Array, background: Array) -> tuple[Array, float]:
    """Values for each column of the matrix, and the base value."""
    ours, theirs = (
        np.ascontiguousarray(form.inputs(matrix).astype(ensemble.input_dtype), dtype=float)
        for matrix in (X, background)
    )
    sizes = np.arange(1, ensemble.max_depth + 3)
    links = (ensemble.children_left, ensemble.children_right, ensemble.features)
    numbers = (ensemble.thresholds, ensemble.values[:, :, -1], beta(sizes[:, None], sizes))
    arrays = [np.ascontiguousarray(part, dtype=np.int32) for part in links]
    arrays += [np.ascontiguousarray(part, dtype=float) for part in numbers]
    totals = np.zeros((len(X), X.shape[1] + 1))
    for start in range(0, len(theirs), _MASK_BITS):
        _add_trees(totals, ours, theirs[start : start + _MASK_BITS], *arrays)
    totals *= form.factor / len(background)
    return totals[:, :-1], float(
        totals[0, -1] + form.offset + form.factor * np.ravel(ensemble.base_offset)[-1]
    )


@compiled
def _add_trees(
    totals: Array,
    ours: Array,
    theirs: Array,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    value: Array,
    weight: Array,
) -> None:
    """Walk every path that a mix of the explained row and a background row can take.

    A walk carries a bit mask of background rows, and the columns on which they and the explained row parted:
    `column + 1` where it followed the explained row, and the negative where it followed them. A leaf's value is
    shared among those columns alone. The last column of `totals` gathers the base value.
    """
    parted = np.zeros(len(weight) + 1, np.int64)
    stack = np.empty((2 * len(weight) + 1, 5), np.int64)
    goes_left = np.empty(left.shape[1], np.int64)
    for tree in range(len(left)):
        goes_left[:] = -1
        for row in range(len(ours)):
            top = _push(stack, 0, 0, (1 << len(theirs)) - 1, 0, 0, 0)
            while top:
                top -= 1
                node, mask, own, other = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
                if stack[top, 4]:
                    parted[own + other - 1] = stack[top, 4]
                while mask and left[tree, node] >= 0:
                    column, cut = feature[tree, node], threshold[tree, node]
                    if goes_left[node] < 0:
                        bits = 0
                        for bit in range(len(theirs)):
                            bits |= int(theirs[bit, column] <= cut) << bit
                        goes_left[node] = bits
                    if ours[row, column] <= cut:
                        near, far, apart = left[tree, node], right[tree, node], mask & ~goes_left[node]
                    else:
                        near, far, apart = right[tree, node], left[tree, node], mask & goes_left[node]
                    if apart:
                        earlier = 0
                        for step in range(own + other):
                            if abs(parted[step]) == column + 1:
                                earlier = parted[step]
                        if earlier == 0:
                            top = _push(stack, top, near, apart, own + 1, other, column + 1)
                            top = _push(stack, top, far, apart, own, other + 1, -column - 1)
                        elif earlier < 0:
                            top = _push(stack, top, far, apart, own, other, 0)
                        if earlier <= 0:
                            mask &= ~apart
                    node = near
                share = 0.0
                while mask:
                    share += value[tree, node]
                    mask &= mask - 1
                if own == 0:
                    totals[row, -1] += share
                for step in range(own + other):
                    if parted[step] > 0:
                        totals[row, parted[step] - 1] += share * weight[own - 1, other]
                    else:
                        totals[row, -parted[step] - 1] -= share * weight[own, other - 1]


@compiled
def _push(stack: Array, top: int, node: int, mask: int, own: int, other: int, parting: int) -> int:
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = (
        node,
        mask,
        own,
        other,
        parting,
    )
    return top + 1

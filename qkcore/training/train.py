"""Adam on mini-batches."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qkcore.errors import InputError, check_choice, check_count, check_positive
from qkcore.execution.plan import total
from qkcore.execution.progress import progress_bar
from qkcore.kernels import QuantumKernel
from qkcore.kernels.data import as_rows
from qkcore.kernels.targets import encode_targets
from qkcore.training.gradients import METHODS, choose_method
from qkcore.training.losses import LOSSES
from qkcore.training.model import Model

MAX_STEPS = 1_000_000


@dataclass(frozen=True)
class Training:
    kernel: QuantumKernel
    """A clone with the trained parameters and bandwidth."""
    losses: list[float]
    """Each step's loss on its batch."""
    method: str


def train_kernel(
    kernel: QuantumKernel,
    X: Any,
    y: Any,
    *,
    loss: str = "alignment",
    train: str | Sequence[str] = ("parameters", "bandwidth"),
    method: str = "auto",
    steps: int = 100,
    batch_size: int = 64,
    learning_rate: float = 0.1,
    regularization: float = 0.1,
    regression: bool | None = None,
    seed: int = 0,
) -> Training:
    """Fit the map's parameters, its bandwidth or both, by "alignment", SVM "margin" or GP "likelihood".

    `method` is "adjoint", "shift" or "spsa". `regularization` is the SVM's 1/C or the GP's noise variance.
    `regression` says whether y holds numbers and not classes; by default, only if some are fractional.
    The kernel's budget is checked against all the steps before the first.
    """
    if not isinstance(kernel, QuantumKernel):
        raise InputError(
            f"train_kernel takes a fidelity or projected kernel, not {kernel!r}. Train each part."
        )
    check_choice("loss", loss, LOSSES)
    check_choice("method", method, ("auto", *METHODS))
    check_count("steps", steps, 1, MAX_STEPS)
    check_positive("learning_rate", learning_rate)
    X, rng = as_rows(X), np.random.default_rng(check_count("seed", seed, 0))
    targets, classes = encode_targets(y, len(X), None if regression is None else not regression)
    if loss == "margin" and not classes:
        raise InputError("The SVM margin needs classes, but y holds numbers. Use alignment or likelihood.")
    score = partial(LOSSES[loss], regularization=check_positive("regularization", regularization))
    groups = np.unique(targets, axis=0, return_inverse=True)[1].ravel() if classes else np.zeros(len(X))
    draw = partial(_batch, groups, check_count("batch_size", batch_size, 2), rng)
    started = kernel.fitted(X, y)
    started.set_params(mitigation=kernel.mitigation, progress=False)
    model, size = (
        Model.of(started, X.shape[1], (train,) if isinstance(train, str) else tuple(train)),
        len(draw()),
    )
    name, gradient = choose_method(method, model, size, rng)
    # Rows that differ a little from any real ones bound a step's cost, whatever repeats or is in the ledger.
    probe = model.rows(X[:size], model.start) + 1e-7 * np.random.default_rng(0).random((size, 1))
    step_plan = total(gradient.plans(probe))
    kernel.check_budget(replace(total([step_plan] * steps), upper_bound=True))

    theta, losses = model.start, []
    mean = square = np.zeros_like(theta)
    with progress_bar("Training", steps, kernel.progress) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The (angles of|kernel is concentrated)")  # It may be, on the way.
        for step in range(1, steps + 1):
            batch = draw()
            value, slope = gradient(X[batch], theta, partial(score, targets=targets[batch]))
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            rate = learning_rate * np.cos(np.pi / 2 * (step - 1) / steps) ** 2
            theta = theta - rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-12)
            losses.append(float(value))
            advance(1)
    return Training(model.trained(theta).set_params(seed=kernel.seed, progress=kernel.progress), losses, name)


def _batch(groups: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` rows, with each group in proportion and none left out."""
    members = (np.flatnonzero(groups == group) for group in np.unique(groups))
    return np.concatenate(
        [rng.permutation(rows)[: max(1, round(len(rows) * size / len(groups)))] for rows in members]
    )

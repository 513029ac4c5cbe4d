"""The data of Havlíček et al. (2019), which the ZZ map separates by construction."""

from numbers import Real

import numpy as np

from qkcore.circuit.evaluation import evaluate
from qkcore.errors import InputError, check_count
from qkcore.execution.experiment import state_program
from qkcore.execution.registry import make_backend
from qkcore.maps import ZZ

MAX_FEATURES = 10
MAX_SAMPLES = 1_000_000
_BATCH = 4096
_LEAST_YIELD = 1e-3


def ad_hoc_data(
    n_samples: int = 80, n_features: int = 2, gap: float = 0.3, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Rows X in (0, 2π]ⁿ and labels y: the sign of ⟨V†Z⊗ⁿV⟩ after `ZZ()`, where its size exceeds `gap`.

    V is SciPy's `unitary_group.rvs(2**n, random_state=seed)`, so training and test rows must come from one
    call. The labels alternate between 1 and −1.
    """
    from scipy.stats import unitary_group

    check_count("n_samples", n_samples, 2, MAX_SAMPLES)
    size = 2 ** check_count("n_features", n_features, 1, MAX_FEATURES)
    if not isinstance(gap, Real) or not 0 <= float(gap) < 1:
        raise InputError(f"gap must be at least 0 and below 1, not {gap!r}.")
    unitary = unitary_group.rvs(size, random_state=check_count("seed", seed, 0, 2**32 - 1))
    parity = (-1.0) ** np.bitwise_count(np.arange(size))
    program, backend = state_program(ZZ().circuit(n_features), None), make_backend("native", None)
    X, y = np.empty((n_samples, n_features)), np.resize([1, -1], n_samples)
    empty = {1: X[0::2], -1: X[1::2]}
    rng, drawn = np.random.default_rng(seed), 0
    while any(map(len, empty.values())):
        rows, drawn = 2 * np.pi * (1 - rng.random((_BATCH, n_features))), drawn + _BATCH
        states = backend.statevectors(program.template, evaluate(program.first, rows))
        means = abs(states @ unitary.T) ** 2 @ parity
        for label, places in empty.items():
            found = rows[label * means > gap][: len(places)]
            places[: len(found)], empty[label] = found, places[len(found) :]
            filled = np.count_nonzero(y == label) - len(empty[label])
            if len(empty[label]) and filled + 4 < _LEAST_YIELD * drawn:
                raise InputError(
                    f"Under {_LEAST_YIELD:.1%} of rows get the label {label} beyond a gap of {gap}: on "
                    f"{n_features} feature(s) the expectation is {means.mean():.2f} ± {means.std():.2f}. "
                    "Lower the gap or change the seed."
                )
    return X, y

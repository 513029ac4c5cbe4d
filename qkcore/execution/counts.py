"""Arithmetic on distributions and counts of bit strings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from qkcore.backend import Counts, Observable
from qkcore.errors import BackendError

_WHOLE = 0.9


def observable_values(
    bits: np.ndarray, measured: Sequence[int], observables: Sequence[Observable]
) -> np.ndarray:
    """The value of each observable of I and Z on each row of bits, `(len(bits), len(observables))`."""
    signs = dict(zip(measured, 1.0 - 2.0 * bits.T, strict=True))
    values = np.ones((len(observables), len(bits)))
    for row, observable in zip(values, observables, strict=True):
        for qubit, (identity, _, _, z) in observable:
            row *= identity + z * signs[qubit]
    return values.T


def distribution_means(
    probabilities: np.ndarray, measured: Sequence[int], observables: Sequence[Observable]
) -> np.ndarray:
    """The mean of each observable of I and Z under each row of probabilities."""
    means = np.empty((len(probabilities), len(observables)))
    for column, observable in enumerate(observables):
        factors, rest = dict(observable), probabilities
        for qubit in measured:
            identity, _, _, z = factors.get(qubit, (1, 0, 0, 0))
            halves = rest.reshape(len(rest), 2, -1)
            rest = (identity + z) * halves[:, 0] + (identity - z) * halves[:, 1]
        means[:, column] = rest[:, 0]
    return means


def moments(
    tallies: Sequence[Counts], measured: Sequence[int], observables: Sequence[Observable]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the mean square of each observable in each set of counts."""
    values = observable_values(_bits([s for counts in tallies for s in counts]), measured, observables)
    weights = np.array([n for counts in tallies for n in counts.values()], dtype=float)[:, None]
    starts = np.cumsum([0, *map(len, tallies[:-1])])
    totals = np.add.reduceat(weights, starts)
    return np.add.reduceat(weights * values, starts) / totals, np.add.reduceat(
        weights * values**2, starts
    ) / totals


def draw_counts(probabilities: np.ndarray, shots: int, rng: np.random.Generator) -> Counts:
    width = len(probabilities).bit_length() - 1
    settled = np.maximum(probabilities, 0).round(12)  # The last bits must not steer the draws.
    drawn = rng.multinomial(shots, settled / settled.sum())
    return {f"{index:0{width}b}": int(drawn[index]) for index in np.flatnonzero(drawn)}


def shots_held(counts: Counts, asked: int) -> int:
    """The shots that a row counts as. Vendors that report rounded shares lose a few, which is no fault."""
    total = sum(counts.values())
    return asked if total >= _WHOLE * asked else total


def subsample(counts: Counts, shots: int, rng: np.random.Generator) -> Counts:
    strings, held = zip(*sorted(counts.items()), strict=True)
    kept = rng.multivariate_hypergeometric(held, min(shots, sum(held)))
    return {string: int(n) for string, n in zip(strings, kept, strict=True) if n}


def confused(probabilities: np.ndarray, readout: Sequence[tuple[float, float]]) -> np.ndarray:
    """The distributions of the bits that are read, from those of the true bits."""
    for position, (up, down) in enumerate(readout):
        halves = probabilities.reshape(len(probabilities), 2**position, 2, -1)
        probabilities = (np.array([[1 - up, down], [up, 1 - down]]) @ halves).reshape(len(halves), -1)
    return probabilities


def misread(counts: Counts, readout: Sequence[tuple[float, float]], rng: np.random.Generator) -> Counts:
    """Flip each bit of each shot with its readout error."""
    for position, errors in enumerate(readout):
        flipped: Counter[str] = Counter()
        for string, n in sorted(counts.items()):
            bit = int(string[position])
            flips = int(rng.binomial(n, errors[bit]))
            flipped[string] += n - flips
            flipped[f"{string[:position]}{1 - bit}{string[position + 1 :]}"] += flips
        counts = dict(+flipped)
    return counts


def check_counts(counts: Counts, width: int) -> Counts:
    """Counts from a backend as plain data, refused if they are not over `width` bits."""
    plain = {str(string): int(n) for string, n in counts.items() if n}
    if not plain or any(len(s) != width or s.strip("01") or n < 0 for s, n in plain.items()):
        raise BackendError(
            f"The backend returned counts that are not over {width} bits: {str(counts)[:80]}. "
            "Check it with qkcore check-backend."
        )
    return plain


def _bits(strings: Sequence[str]) -> np.ndarray:
    return np.frombuffer("".join(strings).encode(), np.uint8).reshape(len(strings), -1) - ord("0")

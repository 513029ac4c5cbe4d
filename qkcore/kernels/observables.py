"""The sets of Pauli strings that a projected kernel measures. The leftmost letter is qubit 0."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, islice, product
from math import comb

import numpy as np

from qkcore.errors import InputError, TooLargeError, check_choice, check_count

SETS = ("bloch", "pairs", "neighbours", "basis", "random")
MAX_OBSERVABLES = 200_000


def pauli_strings(
    observables: str | Sequence[str], n_qubits: int, count: int | None, max_weight: int | None, seed: int
) -> tuple[str, ...]:
    sized = isinstance(observables, str) and observables in ("basis", "random")
    if not sized and (count is not None or max_weight is not None):
        raise InputError("n_observables and max_weight go with the sets 'basis' and 'random'. Remove them.")
    if not isinstance(observables, str):
        return _listed(observables, n_qubits)
    check_choice("observable set", observables, SETS)
    weight = n_qubits if max_weight is None else min(check_count("max_weight", max_weight), n_qubits)
    if count is not None:
        check_count("n_observables", count, 1, MAX_OBSERVABLES)
    return _named(observables, n_qubits, count, weight, check_count("observable_seed", seed, 0))


@lru_cache(maxsize=32)
def _named(name: str, n: int, count: int | None, max_weight: int, seed: int) -> tuple[str, ...]:
    if name in ("basis", "random"):
        letters = 3 if name == "random" else 1
        sizes = [comb(n, weight) * letters**weight for weight in range(1, max_weight + 1)]
        count = count or letters * n
        if count > sum(sizes):
            raise InputError(
                f"The set {name!r} has only {sum(sizes)} observables of weight up to {max_weight} on {n} "
                f"qubits, not {count}. Lower n_observables."
            )
        if name == "random":
            return _random(n, count, [size / sum(sizes) for size in sizes], seed)
        supports = chain.from_iterable(combinations(range(n), w) for w in range(1, max_weight + 1))
        return tuple(islice(_on(n, supports, "Z"), count))
    if name == "pairs" and 9 * comb(n, 2) > MAX_OBSERVABLES:
        raise TooLargeError(
            f"'pairs' on {n} qubits is over {MAX_OBSERVABLES:,} observables. Use 'neighbours'."
        )
    pairs = {
        "bloch": (),
        "pairs": combinations(range(n), 2),
        "neighbours": ((q, q + 1) for q in range(n - 1)),
    }
    return tuple(_on(n, chain(combinations(range(n), 1), pairs[name]), "XYZ"))


def _on(n: int, supports: Iterable[Sequence[int]], letters: str) -> Iterator[str]:
    for support in supports:
        for chosen in product(letters, repeat=len(support)):
            yield _string(n, support, chosen)


def _string(n: int, support: Iterable[int], letters: Iterable[str]) -> str:
    string = ["I"] * n
    for qubit, letter in zip(support, letters, strict=True):
        string[qubit] = letter
    return "".join(string)


def _random(n: int, count: int, weight_shares: list[float], seed: int) -> tuple[str, ...]:
    """Distinct strings, uniform over those allowed. A smaller count gives a prefix of a larger one."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, so a saved model keeps its observables.
    found: dict[str, None] = {}
    while len(found) < count:
        weight = 1 + rng.choice(len(weight_shares), p=weight_shares)
        found[_string(n, rng.permutation(n)[:weight], rng.choice(list("XYZ"), weight))] = None
    return tuple(found)


def _listed(observables: Sequence[str], n: int) -> tuple[str, ...]:
    strings = tuple(str(string).upper() for string in observables) if np.iterable(observables) else ()
    if not strings:
        raise InputError(f"observables must be one of {', '.join(SETS)}, or a list of Pauli strings.")
    for string in strings:
        if not re.fullmatch(f"[IXYZ]{{{n}}}", string) or not string.strip("I"):
            raise InputError(
                f"The observable {string!r} must have one of I, X, Y or Z for each of the {n} qubits, "
                "and not be all I."
            )
    return strings

"""The experiments behind kernel entries, with the core's noise written in."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from qkcore.backend import Observable, pauli_observable
from qkcore.circuit import Circuit, Gate
from qkcore.execution.experiment import Experiment, Fence, Step
from qkcore.noise import NoiseModel

_READS_ZERO = (0.5, 0.0, 0.0, 0.5)
_PARITY = (0.0, 0.0, 0.0, 1.0)
_TO_Z_BASIS = {"X": ("h",), "Y": ("sdg", "h"), "Z": ()}


@lru_cache(maxsize=64)
def inversion_test(circuit: Circuit, noise: NoiseModel | None, fold: int) -> Experiment:
    """P(0…0) after U(second)† U(first)."""
    qubits = tuple(range(circuit.n_qubits))
    prepare = circuit.lower() if noise else circuit
    undo = prepare.inverse()
    if noise:
        noise.check_matches([*prepare, *undo])
    observable = tuple((q, _READS_ZERO) for q in qubits)
    first, second = _steps(prepare, noise, fold), (Fence(qubits), *_steps(undo, noise, fold))
    state = None if noise else circuit
    return Experiment(len(qubits), first, second, qubits, (observable,), 0.0, _readout(noise, qubits), state)


@lru_cache(maxsize=64)
def swap_test(circuit: Circuit, noise: NoiseModel | None, fold: int) -> Experiment:
    """⟨Z⟩ of an ancilla, qubit 2n, that controls a swap of qubits 0…n−1 (first row) with n…2n−1."""
    n = circuit.n_qubits
    ancilla = 2 * n
    compare = [
        Gate("h", ancilla),
        *(Gate("cswap", [ancilla, q, n + q]) for q in range(n)),
        Gate("h", ancilla),
    ]
    halves = circuit, Circuit(2 * n + 1).compose(circuit, range(n, 2 * n)) + Circuit(2 * n + 1, compare)
    if noise:
        halves = halves[0].lower(), halves[1].lower()
        noise.check_matches([*halves[0], *halves[1]])
    first, second = (_steps(half, noise, fold) for half in halves)
    observable, state = ((ancilla, _PARITY),), None if noise else circuit
    return Experiment(
        2 * n + 1, first, second, (ancilla,), (observable,), -1.0, _readout(noise, [ancilla]), state
    )


@lru_cache(maxsize=64)
def pauli_measurements(
    circuit: Circuit, noise: NoiseModel | None, fold: int, paulis: tuple[str, ...]
) -> tuple[tuple[Experiment, ...], list[int]]:
    """An experiment for each measurement setting, and where each string stands among their observables."""
    prepare = circuit.lower() if noise else circuit
    shared = _steps(prepare, noise, fold)
    observables = [pauli_observable(string) for string in paulis]
    experiments, order, rotations = [], [], []
    for setting, members in _settings(paulis, observables):
        measured = tuple(sorted(setting))
        turn = [Gate(name, q) for q in measured for name in _TO_Z_BASIS[setting[q]]]
        parities = tuple(tuple((q, _PARITY) for q, _ in observables[member]) for member in members)
        steps, readout = (*shared, *_steps(turn, noise, fold)), _readout(noise, measured)
        state, read = (None, ()) if noise else (circuit, tuple(observables[member] for member in members))
        experiments.append(
            Experiment(circuit.n_qubits, steps, (), measured, parities, -1.0, readout, state, read)
        )
        order += members
        rotations += turn
    if noise:
        noise.check_matches([*prepare, *rotations])
    return tuple(experiments), sorted(range(len(order)), key=order.__getitem__)


def _settings(
    paulis: Sequence[str], observables: Sequence[Observable]
) -> list[tuple[dict[int, str], list[int]]]:
    """Group strings that commute qubit by qubit, heaviest first: each group's letters and members."""
    groups: list[tuple[dict[int, str], list[int]]] = []
    for index in sorted(range(len(paulis)), key=lambda i: -len(observables[i])):
        letters = {q: paulis[index][q] for q, _ in observables[index]}
        fitting = (g for g in groups if all(g[0].get(q, letter) == letter for q, letter in letters.items()))
        if (group := next(fitting, None)) is None:
            groups.append(group := ({}, []))
        group[0].update(letters)
        group[1].append(index)
    return groups


@lru_cache(maxsize=64)
def calibration(experiment: Experiment, noise: NoiseModel | None, bit: int) -> Experiment:
    """⟨Z⟩ of each qubit that an experiment measures, after preparing `bit` on them all."""
    measured = experiment.measured
    steps = _steps([Gate("x", q) for q in measured if bit], noise, 1)
    parities = tuple(((q, _PARITY),) for q in measured)
    return Experiment(
        experiment.n_qubits, steps, (), measured, parities, -1.0, experiment.readout, placed_as=experiment
    )


def _steps(gates: Iterable[Gate], noise: NoiseModel | None, fold: int) -> tuple[Step, ...]:
    """Each gate G as G (G† G)…, `fold` gates in all, and each of those with its noise."""
    steps: list[Step] = []
    for gate in gates:
        fence = Fence(gate.qubits)
        echo: list[Step] = [fence, *gate.inverse(), fence, gate] if fold > 1 else []
        folded: list[Step] = [gate, *echo * (fold // 2)]
        for step in folded:
            steps += noise.apply(step) if noise and isinstance(step, Gate) else [step]
    return tuple(steps)


def _readout(noise: NoiseModel | None, measured: Sequence[int]) -> tuple[tuple[float, float], ...]:
    errors = tuple(map(noise.readout_error, measured)) if noise else ()
    return errors if any(map(any, errors)) else ()

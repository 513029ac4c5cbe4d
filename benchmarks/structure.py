"""Chains, rings and light cones, written as plain gate lists, and the cost model's choice among routes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, Timing, benchmark, compare, difference, once, table, timed
from benchmarks.script import PUBLIC, run_script
from qkcore.circuit.evaluation import evaluate
from qkcore.execution.experiment import Experiment
from qkcore.kernels.circuits import inversion_test

PEER = "Aer MPS"
LEAST_ENTRY = 1e-3
"""Entries are compared only where they are large enough for a match to mean something."""


class AerRow(Row):
    @property
    def agrees(self) -> bool:
        """Aer's MPS is itself about 1e-10 from a dense state at 18 qubits, whatever its threshold."""
        return self.error <= 1e-8


def gates(
    n: int, name: str, angle: str | None = None, width: int = 1, count: int | None = None
) -> list[qk.Gate]:
    """One gate on each qubit i, or on i and its neighbour j."""
    places = ([(i + k) % n for k in range(width)] for i in range(count or n + 1 - width))
    return [qk.Gate(name, on, angle and angle.format(i=on[0], j=on[-1])) for on in places]


def zz(n: int, reps: int, ring: bool = False) -> qk.Circuit:
    """The ZZ map as Qiskit writes it, with a phase between two cx."""
    layer = gates(n, "h") + gates(n, "p", "2 * x[{i}]")
    for cx in gates(n, "cx", width=2, count=n - 1 + ring):
        i, j = cx.qubits
        layer += [cx, qk.Gate("p", [j], f"2 * (pi - x[{i}]) * (pi - x[{j}])"), cx]
    return qk.Circuit(n, layer * reps)


def cx_ladder(n: int) -> qk.Circuit:
    """The circuit of Chen et al., arXiv:2405.02630."""
    rz = gates(n, "rz", "x[{i}]")
    return qk.Circuit(n, gates(n, "h") + rz + gates(n, "ry", "x[{i}]") + gates(n, "cx", width=2) + rz)


def rxx_chain(n: int, reps: int = 2) -> qk.Circuit:
    """The circuit of Metcalf et al., arXiv:2411.09336."""
    layer = gates(n, "rz", "0.2 * x[{i}]") + gates(n, "rxx", "0.01 * pi * (1 - x[{i}]) * (1 - x[{j}])", 2)
    return qk.Circuit(n, gates(n, "h") + layer * reps)


def _aer(
    experiment: Experiment, first: np.ndarray, second: np.ndarray, save: Callable, read: Callable
) -> Timing:
    """One parametrised circuit, bound to a batch of rows. The quicker of serial and parallel runs counts."""
    from qiskit_aer import AerSimulator
    from qkcore_qiskit.circuits import template_circuit

    program = experiment.program(None)
    angles = np.hstack([evaluate(program.first, first), evaluate(program.second, second)])
    save(circuit := template_circuit(program.template))
    binds = {parameter: angles[:, parameter.index].tolist() for parameter in circuit.parameters}

    def run(parallel: int) -> np.ndarray:
        simulator = AerSimulator(
            method="matrix_product_state",
            max_parallel_experiments=parallel,
        )
        result = simulator.run(circuit, [binds], shots=1).result()
        return np.array([read(result.data(i)) for i in range(len(angles))])

    return min((once(partial(run, parallel)) for parallel in (1, 0)), key=lambda timing: timing.seconds)


def _against_aer(work: str, circuit: qk.Circuit, X: np.ndarray, pairs: int, target: float) -> Row:
    kernel = qk.FidelityKernel(circuit, progress=False)
    kernel(X[:64])  # Warms it up, in a small part of the time of a whole call.
    ours = once(lambda: kernel(X))
    i, j = np.random.default_rng(1).permutation(len(X))[: 2 * pairs].reshape(2, -1)
    aer = _aer(
        inversion_test(circuit, None, 1),
        X[i],
        X[j],
        lambda native: native.save_amplitudes_squared([0], label="zeros"),
        lambda data: data["zeros"][0],
    )
    assert aer.result.min() > LEAST_ENTRY
    seconds = aer.seconds * len(X) * (len(X) - 1) / 2 / pairs
    return AerRow(
        work, PEER, ours.seconds, seconds, target, None, difference(ours.result[i, j], aer.result), True
    )


@benchmark
def ring_14() -> Iterator[Row]:
    X, circuit = table(2000, 14), zz(14, 1, ring=True)
    kernel = qk.FidelityKernel(circuit, progress=False)
    fused = qk.maps.ZZ(reps=1, entanglement="circular").circuit(14)  # The script is quicker with rzz.
    ours, (peer, theirs) = timed(lambda: kernel(X)), run_script(fused, X, PUBLIC)
    yield compare("ZZ circular, 14 qubits, 2,000 rows, 1 rep", peer, ours, theirs, 50)


@benchmark
def chain_784() -> Iterator[Row]:
    yield _against_aer("cx ladder, 784 qubits, 1,000 rows", cx_ladder(784), table(1000, 784, 0.05), 20, 2000)


@benchmark
def chain_165(rows: int = 5120) -> Iterator[Row]:
    yield _against_aer(
        f"rxx chain, 165 qubits, {rows:,} rows", rxx_chain(165), table(rows, 165, 0.5), 100, 2000
    )


@benchmark
def cones_156(n: int = 156, rows: int = 1000, sample: int = 20) -> Iterator[Row]:
    """Aer saves each qubit's reduced state, which is quicker than three means. It runs without noise."""
    X, circuit = table(rows, n), zz(n, 2)

    def save(native) -> None:
        for qubit in range(n):
            native.save_density_matrix([qubit], label=str(qubit))

    def bloch(data: dict) -> list[float]:
        states = (np.asarray(data[str(qubit)]) for qubit in range(n))
        return [v for s in states for v in (2 * s[1, 0].real, 2 * s[1, 0].imag, (s[0, 0] - s[1, 1]).real)]

    aer = _aer(Experiment(n, circuit.gates, (), (), (), None), X[:sample], X[:sample], save, bloch)
    for noise in None, qk.NoiseModel(depolarizing_1q=1e-3, depolarizing_2q=1e-2):
        kernel = qk.ProjectedKernel(circuit, noise=noise, psd="none", progress=False)
        ours, features = timed(partial(kernel, X)), kernel.features(X[:sample])
        error = _noisy_error(X[:2], features[:2], noise) if noise else difference(features, aer.result)
        work = f"Projected, ZZ linear, {n} qubits, {rows:,} rows{', depolarizing' * bool(noise)}"
        yield AerRow(
            work, PEER, ours.seconds, aer.seconds * rows / sample, 100, ours.first, error, scaled=True
        )


def _noisy_error(X: np.ndarray, features: np.ndarray, noise: qk.NoiseModel, start: int = 70) -> float:
    """Against Aer's density matrix of seven qubits, which hold the cone of the one in their middle."""
    window = qk.ProjectedKernel(zz(7, 2), noise=noise, backend="qiskit.aer", progress=False)
    return difference(
        window.features(X[:, start : start + 7])[:, 9:12], features[:, 3 * start + 9 : 3 * start + 12]
    )


FAMILIES = {
    "ZZ linear": zz,
    "ZZ circular": partial(zz, ring=True),
    "rxx chain": rxx_chain,
    "cx ladders": lambda n, reps: qk.Circuit(
        n, (gates(n, "ry", "x[{i}]") + gates(n, "cx", width=2)) * (reps + 1)
    ),
}


def route_times(
    kind: type, circuit: qk.Circuit, X: np.ndarray, Y: np.ndarray | None
) -> tuple[str, dict[str, float]]:
    """The chosen route, and each route's best time, unless a part of the rows shows it to be far behind."""
    named = kind(circuit).plan(X, Y).route.partition(":")[2]
    chosen = {"ring": "chain", "factored": "dense"}.get(named, named)

    def seconds(method: str, rows: int = len(X)) -> float:
        kernel = kind(circuit, backend_options={"method": method}, progress=False)
        call = partial(kernel, Y=Y) if kind is qk.FidelityKernel else kernel.features
        return once(partial(call, X[:rows])).seconds

    def in_reach(method: str, rows: int) -> bool:
        return any(seconds(method, rows) < 3 * best[chosen] for _ in range(2))

    best = {chosen: min(seconds(chosen), seconds(chosen))}
    for method in {"dense", "chain", *["cones"] * (kind is qk.ProjectedKernel)} - {chosen}:
        if all(in_reach(method, rows) for rows in (2, 16, 128) if rows < len(X)):
            best[method] = seconds(method)
    # The routes take turns, so that a slow moment of the machine falls on all of them.
    for _ in range(int(np.clip(0.04 / best[chosen], 2, 8))):
        close = [method for method in best if best[method] < 0.01 + 3 * best[chosen]]
        best |= {method: min(best[method], seconds(method)) for method in close}
    return chosen, best


def _choices(kind: type, widths: tuple[int, ...], depths: tuple[int, ...], shapes: list) -> Iterator[Row]:
    """The worst case of each family."""
    for family, build in FAMILIES.items():
        found = []
        for n, reps, (rows, others) in product(widths, depths, shapes):
            X, Y = table(rows, n), others and table(others, n)
            chosen, seconds = route_times(kind, build(n, reps), X, Y)
            work = f"{family}, {n} qubits, {reps} deep, {rows} × {others or rows}: {chosen}"
            fastest = min(seconds, key=seconds.__getitem__)
            found.append(Row(work, f"fastest, {fastest}", seconds[chosen], seconds[fastest], 1 / 1.5))
        yield min(found, key=lambda row: row.ratio)


@benchmark
def choice_overlaps() -> Iterator[Row]:
    return _choices(qk.FidelityKernel, (5, 9, 13), (1, 2, 3), [(12, None), (90, None), (500, None), (1, 400)])


@benchmark
def choice_means() -> Iterator[Row]:
    return _choices(qk.ProjectedKernel, (5, 9, 13), (1, 2, 3), [(3, None), (40, None), (700, None)])

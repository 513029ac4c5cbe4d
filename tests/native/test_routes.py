"""Every route against plain dense simulation, and the choice among them."""

import numpy as np
import pytest
from reference import ALL_GATES, random_template, template_state

import qkcore as qk
from qkcore.backend import Channel, Op, Template, Workspace, pauli_observable
from qkcore.circuit import gate_spec
from qkcore.errors import InputError, TooLargeError, UnsupportedError
from qkcore.execution.experiment import Experiment
from qkcore.native import NativeBackend
from qkcore.native.choice import means as means_choice
from qkcore.native.cones import cones
from qkcore.noise import channels
from qkcore.testing import reference
from qkcore.testing.checks import checks

AMPLE = Workspace(2**31)
SHAPES = ("chain", "ring", "reach")
LONE = ("h", "rx", "ry", "rz", "rz", "p", "s", "sx", "x")
both_engines = pytest.mark.parametrize("engine", ["arrays", "compiled"], indirect=True)


def shallow(rng, n, shape, layers=2, noise=()):
    """Random layers along a line whose qubits are numbered at random. "reach" has longer and wider gates."""
    number, ops = rng.permutation(n).tolist(), []
    wide = [name for name in ALL_GATES if gate_spec(name).n_qubits in ((2, 3) if shape == "reach" else (2,))]

    def add(name, places):
        qubits = tuple(number[place % n] for place in places)
        angle = {"fixed": rng.normal()} if rng.random() < 0.2 else {"column": int(rng.integers(6))}
        ops.append(Op(name, qubits, **(angle if gate_spec(name).has_angle else {})))
        if "depolarizing" in noise and len(qubits) < 3:
            ops.append(Channel.of("kraus", qubits, channels.depolarizing(0.05, len(qubits))))
        if "damping" in noise:
            ops.append(Channel.of("kraus", qubits[-1:], channels.amplitude_damping(0.1)))

    for _ in range(layers):
        for place in rng.integers(n, size=n + n // 2).tolist():
            add(str(rng.choice(LONE)), [place])
        usual = str(rng.choice([*wide, "rzz", "ladder", "ladder", "ladder"]))
        for place in range(n - (shape != "ring")):
            name = usual if rng.random() < 0.8 else str(rng.choice(wide))
            width = 2 if name == "ladder" else gate_spec(name).n_qubits
            steps = rng.permutation(3 if shape == "reach" else 2)[:width]
            places = (place + steps).tolist()
            if name == "ladder":
                add("cx", places), add("rz", places[1:]), add("cx", places)
            else:
                add(name, places)
    return Template(n, tuple(ops), 6, tuple(range(n)))


def observables(rng, n):
    bloch = [pauli_observable("I" * q + letter) for q in range(n) for letter in "XYZ" if rng.random() < 0.5]
    heavy = [pauli_observable("".join(rng.choice(list("IXYZ"), n))) for _ in range(2)]
    general = tuple((q, tuple(rng.normal(size=4) / 2)) for q in sorted(rng.permutation(n)[:2].tolist()))
    return [*bloch, *heavy, general, pauli_observable("Z" + "I" * (n - 2) + "X"), ()]


def fidelities(template, angles):
    states = np.array([template_state(template, row) for row in angles])
    return abs(states.conj() @ states.T) ** 2


@both_engines
@pytest.mark.parametrize("shape", [*SHAPES, "anywhere"])
def test_overlaps(rng, engine, shape):
    for _ in range(5):
        n, layers = int(rng.integers(3, 9)), 1 if shape == "reach" else 2
        template = shallow(rng, n, shape, layers) if shape in SHAPES else random_template(rng, n, 12, 6)
        angles = rng.normal(size=(int(rng.choice([3, 19])), 6)) / 2
        expected = fidelities(template, angles)
        for method in "auto", "dense", "factored", "ring" if shape == "ring" else "chain":
            backend, shares = NativeBackend(method=method), []
            needs = backend.footprint("overlaps", template, expected.shape)
            workspace = Workspace(int(rng.choice([needs.min_bytes + 20_000, 2**31])), shares.append)
            matrix = backend.overlaps(template, angles, None, workspace)
            np.testing.assert_allclose(matrix, expected, atol=1e-11)
            assert backend.describe()["methods"] == [needs.method]
            assert method in ("auto", needs.method)
            assert sum(shares) == pytest.approx(1)
            for rows, columns in (slice(1), slice(None)), (slice(None), slice(2)):
                block = backend.overlaps(template, angles[rows], angles[columns], AMPLE)
                np.testing.assert_allclose(block, expected[rows, columns], atol=1e-11)


@both_engines
@pytest.mark.parametrize("noise", [(), ("depolarizing",), ("depolarizing", "damping")])
def test_means(rng, engine, noise):
    for shape in SHAPES * (1 if noise else 2):
        n = int(rng.integers(4, 6) if noise else rng.integers(3, 9))
        template = shallow(rng, n, shape, 2 if shape == "chain" else 1, noise)
        angles, read = rng.normal(size=(2, 6)), observables(rng, n)
        expected = reference.means(template, angles, read)
        for method in "auto", "dense", "chain", "cones":
            backend, shares = NativeBackend(method=method), []
            ours = backend.expectations(template, angles, read, Workspace(2**31, shares.append))
            np.testing.assert_allclose(ours, expected, atol=1e-11)
            assert backend.describe()["methods"] == [
                backend.footprint("expectations", template, (2,), read).method
            ]
            assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("noise", [(), ("depolarizing",)])
def test_simulated_cones_that_are_narrower_than_the_circuit(rng, monkeypatch, noise):
    monkeypatch.setattr(means_choice, "paths", lambda *_: None)
    narrower = 0
    for _ in range(6):
        template, angles = shallow(rng, 7, "chain", 1, noise), rng.normal(size=(2, 6))
        read = [pauli_observable("I" * q + str(rng.choice(list("XYZ")))) for q in range(7)]
        narrower += sum(len(cone.group.qubits) < 7 for cone in cones(template, tuple(read)))
        expected = NativeBackend(method="dense").expectations(template, angles, read, AMPLE)
        ours = NativeBackend(method="cones").expectations(template, angles, read, AMPLE)
        np.testing.assert_allclose(ours, expected, atol=1e-11)
    assert narrower > 20


def zz(n, entanglement="linear", reps=2, number=None):
    circuit = qk.maps.ZZ(reps=reps, entanglement=entanglement).circuit(n)
    return circuit if number is None else qk.Circuit(n).compose(circuit, number)


def near(rng, rows, n, spread=0.02):
    return rng.uniform(0, np.pi, n) + spread * rng.normal(size=(rows, n))


@pytest.mark.parametrize(
    ("circuit", "rows", "route"),
    [
        (zz(4), 50, "dense"),
        (zz(12, "full"), 2000, "dense"),
        (zz(14, "circular", 1), 2000, "ring"),
        (zz(60, number=np.random.default_rng(0).permutation(60).tolist()), 5, "chain"),
        (zz(60, "circular", number=np.random.default_rng(0).permutation(60).tolist()), 5, "ring"),
        (qk.maps.Z().circuit(30), 100, "factored"),
    ],
)
def test_the_plan_names_the_route(rng, circuit, rows, route):
    assert qk.FidelityKernel(circuit).plan(near(rng, rows, circuit.n_qubits)).route == f"overlaps:{route}"


@pytest.mark.parametrize("entanglement", ["linear", "circular"])
def test_numbering_changes_no_value_of_a_wide_circuit(rng, entanglement):
    X, number = near(rng, 4, 70), rng.permutation(70).tolist()
    plain, shuffled = (qk.FidelityKernel(zz(70, entanglement, number=n))(X) for n in (None, number))
    assert 1e-3 < plain[0, 1] < 0.9
    np.testing.assert_allclose(shuffled, plain, atol=1e-11)


@pytest.mark.parametrize(
    ("noise", "route"),
    [
        (None, "cones"),
        (qk.NoiseModel(depolarizing_1q=0.01, depolarizing_2q=0.05, readout=(0.01, 0.03)), "cones"),
        (qk.NoiseModel(depolarizing_2q=0.01, amplitude_damping=0.02), "chain"),
    ],
)
def test_wide_projected_kernels(rng, noise, route):
    X = near(rng, 3, 40)
    result = qk.ProjectedKernel(zz(40), noise=noise).evaluate(X)
    assert result.provenance["route"] == f"expectations:{route}"
    assert result.provenance["backend_details"]["methods"] == [route]
    # Gates come in rising order, so nothing beyond qubit 4 reaches the first two, even with damping.
    start = qk.ProjectedKernel(zz(6), noise=noise, backend_options={"method": "dense"}).features(X[:, :6])
    np.testing.assert_allclose(
        qk.ProjectedKernel(zz(40), noise=noise).features(X)[:, :6], start[:, :6], atol=1e-11
    )


def test_a_heavy_string_on_a_wide_circuit():
    n = 120
    ghz = [qk.Gate("ry", [0], "x[0]"), *(qk.Gate("cx", [q, q + 1]) for q in range(n - 1))]
    kernel, X = (
        qk.ProjectedKernel(qk.Circuit(n, ghz), observables=["X" * n, "Z" * (n - 1) + "I"]),
        [[0.3], [1.1]],
    )
    np.testing.assert_allclose(kernel.features(X), np.hstack([np.sin(X), np.cos(X)]), atol=1e-11)


@both_engines
@pytest.mark.parametrize("precision", ["double", "single"])
def test_tiny_overlaps_become_zero(engine, precision):
    n = 600
    ops = (*(Op("ry", (q,), 0) for q in range(n)), *(Op("rzz", (q, q + 1), 1) for q in range(n - 1)))
    turns, backend = np.append(np.linspace(0, 3.1, 40), 0.01), NativeBackend(precision=precision)
    matrix = backend.overlaps(Template(n, ops, 2, ()), np.column_stack([turns, 0 * turns + 1]), None, AMPLE)
    expected = np.cos((turns[:, None] - turns) / 2) ** (2 * n)
    np.testing.assert_allclose(matrix, expected, atol=backend.capabilities.tolerance)
    assert matrix[0, 39] == 0
    assert matrix[matrix > 0].min() >= np.finfo(np.float32 if precision == "single" else float).tiny
    if precision == "double":
        np.testing.assert_allclose(matrix[expected > 1e-200], expected[expected > 1e-200], rtol=1e-9)


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
@pytest.mark.parametrize("circuit", [zz(45, "full"), zz(50, reps=20)])
def test_what_no_route_can_hold_is_refused_with_its_size(rng, kind, circuit):
    with pytest.raises(TooLargeError, match=r"needs at least [\d.e+]+ [TP]B.*fewer repetitions"):
        kind(circuit)(near(rng, 3, circuit.n_qubits))


def test_every_route_draws_the_same_shots(rng):
    X = near(rng, 6, 6, 0.2)
    auto, *forced = (
        qk.FidelityKernel(zz(6), shots=100, seed=1, backend_options={"method": method}).evaluate(X).raw
        for method in ("auto", "dense", "chain", "ring")
    )
    assert all(np.array_equal(auto, matrix) for matrix in forced)
    assert NativeBackend(precision="single", method="chain", max_bond=4).identity() == {
        "precision": "single",
        "max_bond": 4,
    }


def test_options_that_cannot_be_honoured_are_refused(rng):
    X = near(rng, 3, 4)
    for options in {"method": "mps"}, {"max_bond": 0}, {"max_bond": 2, "method": "dense"}:
        with pytest.raises(InputError):
            NativeBackend(**options)
    with pytest.raises(UnsupportedError, match="Remove that option"):
        qk.FidelityKernel(zz(4), shots=9, sampling="backend", backend_options={"method": "chain"})(X)
    with pytest.raises(UnsupportedError, match="noise"):
        qk.FidelityKernel(zz(4), noise=qk.NoiseModel(depolarizing_2q=0.1), backend_options={"max_bond": 2})(X)


@pytest.mark.parametrize(
    "options", [{"precision": "single"}, {"method": "chain"}, {"method": "cones"}, {"max_bond": 1}]
)
def test_options_keep_the_contract(options):
    for _, check in checks(NativeBackend(**options)):
        check()


@pytest.mark.parametrize("shape", SHAPES)
def test_truncation_stays_within_its_bound(rng, shape):
    errors = []
    for max_bond in 1, 2, 3, 6, 15:
        template, angles = shallow(rng, 8, shape, 3), rng.normal(size=6) / 4 + rng.normal(size=(4, 6)) / 8
        read, backend = observables(rng, 8), NativeBackend(max_bond=max_bond)
        errors.append(
            abs(backend.overlaps(template, angles, None, AMPLE) - fidelities(template, angles)).max()
        )
        assert errors[-1] <= backend.capabilities.tolerance
        backend, exact = (
            NativeBackend(max_bond=max_bond),
            NativeBackend().expectations(template, angles, read, AMPLE),
        )
        assert (
            abs(backend.expectations(template, angles, read, AMPLE) - exact).max()
            <= backend.capabilities.tolerance
        )
    assert errors[0] > 1e-6


def test_a_truncated_result_reports_a_useful_bound(rng):
    circuit, X = qk.maps.ZZ(reps=4, entanglement="linear", alpha=0.02).circuit(12), near(rng, 5, 12, 0.3)
    exact, bounds = qk.FidelityKernel(circuit)(X), []
    for max_bond in 2, 4, 16:
        result = qk.FidelityKernel(circuit, backend_options={"max_bond": max_bond}).evaluate(X)
        bounds.append(result.provenance["backend_details"]["truncation_error_bound"])
        assert abs(result.matrix - exact).max() <= result.provenance["tolerance"] == bounds[-1] + 1e-10
        assert (result.provenance["route"] == "overlaps:truncated") == (max_bond < 16)
    assert 0.5 > bounds[0] > 10 * bounds[1] > bounds[2] == 0


def test_a_cone_does_not_follow_a_ladder_of_commuting_gates():
    n, noise = 30, qk.NoiseModel(depolarizing_1q=0.01, depolarizing_2q=0.02)
    for steps, widest in (
        (zz(n).lower().gates, 5),
        ([s for gate in zz(n).lower() for s in noise.apply(gate)], 7),
    ):
        template = Experiment(n, tuple(steps), (), (), (), None).program(None).template
        (cone,) = cones(template, tuple(pauli_observable("I" * 15 + letter) for letter in "XYZ"))
        assert 5 <= len(cone.group.qubits) <= widest

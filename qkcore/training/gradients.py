"""Three ways to the gradient of a loss on one batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from qkcore.circuit import GATES, Circuit, Gate, x
from qkcore.circuit.evaluation import evaluate
from qkcore.circuit.gates import PAULIS
from qkcore.errors import UnsupportedError
from qkcore.execution.experiment import state_program
from qkcore.execution.memory import parse_bytes
from qkcore.execution.registry import make_backend
from qkcore.kernels import Plan, ProjectedKernel
from qkcore.kernels.outer import BUILT_IN
from qkcore.native.adjoint import angle_gradients, apply_matrix
from qkcore.training.model import Model

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]

_SPSA_STEP = 0.1
_ADJOINT_COPIES = 10


class Method(ABC):
    def __init__(self, model: Model, batch_size: int, rng: np.random.Generator) -> None:
        self.model, self.batch_size, self.rng = model, batch_size, rng
        self.kernel = model.on(model.circuit)
        self.projected = isinstance(self.kernel, ProjectedKernel)

    def obstacle(self) -> str | None:
        """Why it cannot be used, if it cannot."""
        return None

    @abstractmethod
    def plans(self, rows: np.ndarray) -> list[Plan]:
        """Those of one step."""

    @abstractmethod
    def __call__(self, X: np.ndarray, theta: np.ndarray, loss: Loss) -> tuple[float, np.ndarray]: ...

    def _through_outer(self, features: np.ndarray, loss: Loss) -> tuple[float, np.ndarray]:
        """A projected kernel's loss, and its derivative by the features."""
        outer = self.kernel.outer_kernel()
        value, slope = loss(outer(features, features))
        return value, outer.pullback(features, slope)

    def _outer_obstacle(self) -> str | None:
        known = not self.projected or self.kernel.outer in BUILT_IN
        return None if known else "a linear, RBF or Matérn outer kernel"


class Adjoint(Method):
    def obstacle(self) -> str | None:
        kernel = self.kernel
        if kernel.backend != "native" or kernel.shots or kernel.noise:
            return "the native backend without shots or noise"
        if (kernel.backend_options or {}).get("max_bond"):
            return "whole states, without max_bond"
        if 16 * _ADJOINT_COPIES * self.batch_size * 2**self.model.circuit.n_qubits > parse_bytes(
            kernel.memory
        ):
            return "more memory or a smaller batch"
        return self._outer_obstacle()

    def plans(self, rows: np.ndarray) -> list[Plan]:
        return [self.kernel.plan(rows)]

    def __call__(self, X: np.ndarray, theta: np.ndarray, loss: Loss) -> tuple[float, np.ndarray]:
        program, rows = state_program(self.model.circuit, frozenset(GATES)), self.model.rows(X, theta)
        angles = evaluate(program.first, rows)
        states = make_backend("native", self.kernel.backend_options).statevectors(program.template, angles)
        if self.projected:
            value, slopes = self._through_outer(self.kernel.features(rows), loss)
            strings = self.kernel.pauli_strings(program.template.n_qubits)
            pulls = np.zeros_like(states)
            for string, slope in zip(strings, slopes.T, strict=True):
                pulls += slope[:, None] * _times_pauli(string, states)
        else:
            overlaps = states @ states.conj().T
            value, slope = loss(abs(overlaps) ** 2)
            pulls = 2 * (slope * overlaps) @ states
        return value, self.model.chain(
            program.first, rows, angle_gradients(program.template, angles, states, pulls)
        )


def _times_pauli(string: str, states: np.ndarray) -> np.ndarray:
    tensor = states.reshape(1, len(states), *[2] * len(string))
    for qubit, letter in enumerate(string):
        tensor = tensor if letter == "I" else apply_matrix(PAULIS[letter], tensor, (qubit,))
    return tensor.reshape(states.shape)


class Shift(Method):
    """The parameter-shift rule on each lowered gate that θ turns, for one row of a pair at a time.

    The shifts are further features too. One before them says which of two otherwise equal rows goes first.
    """

    def obstacle(self) -> str | None:
        return "a kernel without mitigation" if self.kernel.mitigation else self._outer_obstacle()

    @cached_property
    def _shifted(self) -> tuple[Circuit, tuple]:
        gates, angles = [], []
        for gate in self.model.circuit.lower():
            if gate.angle is not None and gate.angle.n_features > self.model.n_features:
                angles.append(gate.angle)
                gate = Gate(
                    gate.name, gate.qubits, gate.angle + x[self.model.circuit.n_features + len(angles)]
                )
            gates.append(gate)
        return Circuit(self.model.circuit.n_qubits, gates), tuple(angles)

    def _moved(self, rows: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row with each gate shifted up and then down, and the rows unshifted."""
        count = len(self._shifted[1])
        shifts = np.kron(np.eye(count), [[np.pi / 2], [-np.pi / 2]])
        shifts = np.column_stack([np.full(2 * count, side), shifts])
        moved = np.hstack([np.repeat(rows, 2 * count, axis=0), np.tile(shifts, (len(rows), 1))])
        return moved, np.pad(rows, [(0, 0), (0, count + 1)])

    def plans(self, rows: np.ndarray) -> list[Plan]:
        kernel, (moved, plain) = self.model.on(self._shifted[0]), self._moved(rows, -1)
        if self.projected:
            return [kernel.plan(moved, plain)]
        return [kernel.plan(plain), kernel.plan(moved, plain), kernel.plan(moved, plain[:1])]

    def __call__(self, X: np.ndarray, theta: np.ndarray, loss: Loss) -> tuple[float, np.ndarray]:
        rows, (circuit, angles) = self.model.rows(X, theta), self._shifted
        kernel, (moved, plain) = self.model.on(circuit), self._moved(rows, -1)

        def rule(values: np.ndarray) -> np.ndarray:
            return (values[::2] - values[1::2]).reshape(len(rows), len(angles), -1) / 2

        if self.projected:
            value, slope = self._through_outer(kernel.features(plain), loss)
            changes = rule(kernel.features(moved))
        else:
            value, slope = loss(kernel(plain))
            changes = 2 * rule(kernel(moved, plain))
            # A row meets itself on both sides of the test, and under noise they differ.
            second = np.split(self._moved(rows, 1)[0], len(rows))
            own = rule(
                np.vstack([kernel(shifted, row[None]) for shifted, row in zip(second, plain, strict=True)])
            )
            each = np.arange(len(rows))
            changes[each, :, each] = changes[each, :, each] / 2 + own[..., 0]
        return value, self.model.chain(angles, rows, np.einsum("rgk,rk->rg", changes, slope))


class Spsa(Method):
    """Two matrices a step, however many values are trained: the slope along one random direction."""

    def plans(self, rows: np.ndarray) -> list[Plan]:
        return [self.kernel.plan(rows)] * 2

    def __call__(self, X: np.ndarray, theta: np.ndarray, loss: Loss) -> tuple[float, np.ndarray]:
        step = _SPSA_STEP * self.rng.choice([-1, 1], len(theta))
        up, down = (loss(self.kernel(self.model.rows(X, theta + sign * step)))[0] for sign in (1, -1))
        return (up + down) / 2, (up - down) / (2 * step)


METHODS: dict[str, type[Method]] = {"adjoint": Adjoint, "shift": Shift, "spsa": Spsa}


def choose_method(name: str, model: Model, batch_size: int, rng: np.random.Generator) -> tuple[str, Method]:
    """ "auto" is the adjoint method where it applies, and otherwise SPSA, which takes the fewest circuits."""
    if name == "auto":
        name = "spsa" if Adjoint(model, batch_size, rng).obstacle() else "adjoint"
    method = METHODS[name](model, batch_size, rng)
    if obstacle := method.obstacle():
        raise UnsupportedError(f"The method {name!r} needs {obstacle}. Use method='spsa' here.")
    return name, method

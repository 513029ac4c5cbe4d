"""One step of kernel-target alignment: the loss and its gradient by every parameter."""

from functools import partial

import numpy as np
import pennylane as qml
from pennylane import numpy as anp

import qkcore as qk
from benchmarks.harness import Row, benchmark, difference, once, timed
from qkcore.training.gradients import Adjoint
from qkcore.training.losses import alignment
from qkcore.training.model import Model

QUBITS, ROWS, REPS = 6, 40, 2


def pennylane_step(X, y, start):
    """As PennyLane's tutorial on training kernels has it, with the matrix centred."""

    def layers(x, t):
        for rep in range(REPS):
            for q in range(QUBITS):
                qml.RY(t[rep, q, 0], q)
                qml.RZ(t[rep, q, 1], q)
                qml.RX(x[q], q)
            for q in range(QUBITS - 1):
                qml.CZ([q, q + 1])

    @qml.qnode(qml.device("lightning.qubit", wires=QUBITS), diff_method="adjoint")
    def overlap(a, b, t):
        layers(a, t)
        qml.adjoint(layers)(b, t)
        return qml.expval(qml.Projector([0] * QUBITS, range(QUBITS)))

    def loss(t):
        centre = np.eye(len(X)) - 1 / len(X)
        K = (
            centre
            @ qml.kernels.square_kernel_matrix(X, partial(overlap, t=t), assume_normalized_kernel=True)
            @ centre
        )
        T = centre @ np.outer(y, y) @ centre
        return 1 - anp.sum(K * T) / anp.sqrt(anp.sum(K * K) * np.sum(T * T))

    return qml.grad(loss)(anp.array(start.reshape(REPS, QUBITS, 2), requires_grad=True)).ravel()


@benchmark
def training():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(-1, 1, (ROWS, QUBITS)), rng.choice([-1.0, 1.0], ROWS)
    kernel = qk.FidelityKernel(qk.maps.HardwareEfficient(reps=REPS))
    ours = timed(lambda: qk.train_kernel(kernel, X, y, train="parameters", steps=1))
    model = Model.of(kernel, QUBITS, ("parameters",))
    theirs = once(lambda: pennylane_step(X, y, model.start))
    gradient = Adjoint(model, ROWS, rng)(
        X, model.start, partial(alignment, targets=y[:, None], regularization=0)
    )[1]
    work = f"Alignment step, {QUBITS} qubits, {ROWS} rows"
    yield Row(
        work, "qml.kernels", ours.seconds, theirs.seconds, 10, ours.first, difference(gradient, theirs.result)
    )

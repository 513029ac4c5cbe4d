"""A user's `cirq.NoiseModel`, written into a circuit."""

from typing import Any

import cirq

from qkcore.errors import InputError, UnsupportedError

_PROBES = (cirq.CNOT, cirq.CZ, cirq.ISWAP, cirq.SQRT_ISWAP, cirq.SQRT_ISWAP_INV)


def as_noise_model(noise_model: Any) -> cirq.NoiseModel:
    try:
        return cirq.NoiseModel.from_noise_model_like(noise_model)
    except (TypeError, ValueError):
        raise InputError(
            f"noise_model must be a cirq.NoiseModel or a one-qubit Cirq channel, not a "
            f"{type(noise_model).__name__}. A qk.NoiseModel goes in the kernel's noise."
        ) from None


def with_noise(circuit: cirq.Circuit, measurement: cirq.Moment, model: cirq.NoiseModel) -> cirq.Circuit:
    """The circuit with all the noise that comes before the measurement, readout error included."""
    measured: set[cirq.Qid] = set()
    kept = []
    for op in (circuit + measurement).with_noise(model).all_operations():
        if isinstance(op.gate, cirq.MeasurementGate):
            if op.gate.confusion_map or any(op.gate.invert_mask):
                raise UnsupportedError(
                    "The Cirq noise model changes the measurement itself. Write its readout error as a "
                    "channel before the measurement, or use qk.NoiseModel(readout=...)."
                )
            measured.update(op.qubits)
        elif measured.isdisjoint(op.qubits):
            kept.append(op)
    return cirq.Circuit(kept)


def check_matches(circuit: cirq.Circuit, measurement: cirq.Moment, model: cirq.NoiseModel) -> None:
    """Refuse a model that adds nothing, or whose two-qubit noise is for other gates than the circuit's."""

    def added(op: cirq.Operation) -> int:
        return len(list(cirq.Circuit(op).with_noise(model).all_operations()))

    pairs = {op for op in circuit.all_operations() if len(op.qubits) == 2}
    probes = {probe.on(*op.qubits) for op in pairs for probe in _PROBES}
    if with_noise(circuit, measurement, model) == cirq.Circuit(circuit.all_operations()):
        missed = "gate"
    elif pairs and max(map(added, pairs)) < max(map(added, probes)):
        missed = "two-qubit gate"
    else:
        return
    raise UnsupportedError(
        f"The Cirq noise model matches no {missed} of this circuit, which has one-qubit gates, CNOT and CZ "
        "on LineQubits, without tags. Put the noise on the gates that the feature map uses, and set "
        "require_physical_tag=False if the model has that option."
    )

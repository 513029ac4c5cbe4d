"""A user's Braket `NoiseModel`, written into a circuit."""

from collections.abc import Mapping, Sequence
from typing import Any

from braket.circuits import Circuit, Gate, Noise
from braket.circuits.noise_model import GateCriteria, NoiseModel, ObservableCriteria
from braket.circuits.noise_model.criteria import CriteriaKey, CriteriaKeyResult

from qkcore.circuit import gate_spec
from qkcore.errors import InputError, UnsupportedError
from qkcore_braket.circuits import OPERATORS


def as_noise_model(noise_model: Any) -> NoiseModel:
    """A Braket noise model, or the table that its `to_dict` gives."""
    try:
        model = NoiseModel.from_dict(dict(noise_model)) if isinstance(noise_model, Mapping) else noise_model
    except (AttributeError, KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read noise_model ({error!r}). Write it with NoiseModel.to_dict.") from None
    if not isinstance(model, NoiseModel):
        raise InputError(
            f"noise_model must be a Braket NoiseModel, not {type(model)}. "
            "A qk.NoiseModel goes in the kernel's noise."
        )
    if any(isinstance(rule.criteria, ObservableCriteria) for rule in model.instructions):
        raise UnsupportedError(
            "An ObservableCriteria would match nothing, because kernels measure bits and not observables. "
            "Give readout noise a MeasureCriteria."
        )
    return model


def gates_for(model: NoiseModel) -> frozenset[str]:
    """One-qubit gates and cx, and the wider gates only where the model names them."""
    named = {kind for rule in model.instructions for kind in _named_gates(rule)}
    return frozenset(
        name
        for name, kind in OPERATORS.items()
        if name == "cx" or gate_spec(name).n_qubits == 1 or kind in named
    )


def with_noise(circuit: Circuit, measured: Sequence[int], model: NoiseModel) -> Circuit:
    """The measured, noisy circuit."""
    return model.apply(circuit.copy().measure(measured))


def check_matches(circuit: Circuit, measured: Sequence[int], model: NoiseModel) -> None:
    """Refuse a model that adds nothing, or whose two-qubit noise is for other gates than the circuit's."""
    noisy = with_noise(circuit, measured, model)
    wide_gates = [step for step in circuit.instructions if len(step.target) > 1]
    wide_rules = [r for r in model.instructions if any(k.fixed_qubit_count() != 1 for k in _named_gates(r))]
    matches = (rule.criteria.instruction_matches(step) for rule in wide_rules for step in wide_gates)
    if not any(isinstance(step.operator, Noise) for step in noisy.instructions):
        missed = "gate"
    elif wide_gates and wide_rules and not any(matches):
        missed = "two-qubit gate"
    else:
        return
    raise UnsupportedError(
        f"The Braket noise model matches no {missed} of this circuit, which has "
        f"{', '.join(sorted({step.operator.name for step in circuit.instructions}))} on qubits 0 to "
        f"{circuit.qubit_count - 1}. Put the noise on those."
    )


def _named_gates(rule: Any) -> set[type[Gate]]:
    named = rule.criteria.get_keys(CriteriaKey.GATE) if isinstance(rule.criteria, GateCriteria) else set()
    return set() if isinstance(named, CriteriaKeyResult) else named

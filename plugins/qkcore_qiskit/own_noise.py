"""Aer's own noise models, which act only on gates of the names and qubits that they list."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import TranspilerError
from qiskit_aer.noise import NoiseModel

from qkcore.errors import InputError, UnsupportedError
from qkcore_qiskit.circuits import BINDS_WRONGLY

_WIDTHS = {name: gate.num_qubits for name, gate in get_standard_gate_name_mapping().items()}


class OwnNoise:
    def __init__(self, model: NoiseModel) -> None:
        if not isinstance(model, NoiseModel):
            raise InputError(
                f"noise_model must be a qiskit_aer.noise.NoiseModel, not a {type(model).__name__}. "
                "A qk.NoiseModel goes in the kernel's noise."
            )
        self.model = model
        self.name = f"Aer noise model on {', '.join(sorted(model.noise_instructions))}"
        self.on_readout = "measure" in model.noise_instructions

    @cached_property
    def errors(self) -> list[dict[str, Any]]:
        """The model's content, without the random ids that Aer gives its errors."""
        return [{k: v for k, v in error.items() if k != "id"} for error in self.model.to_dict()["errors"]]

    def compile(self, circuit: QuantumCircuit, measured: tuple[int, ...]) -> QuantumCircuit:
        """The circuit in the model's gates, with nothing merged. Refuses a model that would be dropped."""
        noisy = set(self.model.noise_instructions)
        basis = {name for name in self.model.basis_gates if name in _WIDTHS} - BINDS_WRONGLY
        if any(_WIDTHS.get(name) == 2 for name in noisy):
            basis = {name for name in basis if name in noisy or _WIDTHS[name] < 2}
        try:
            circuit = transpile(circuit, basis_gates=sorted(basis), optimization_level=0)
        except TranspilerError:
            raise UnsupportedError(
                f"The circuit cannot be compiled to the gates of noise_model ({', '.join(sorted(basis))}). "
                "Give the model a universal set of basis_gates, with its two-qubit noise on cx, cz or ecr."
            ) from None
        circuit.global_phase = 0  # Aer binds a symbolic one wrongly.
        placed = {(i.name, tuple(circuit.find_bit(q).index for q in i.qubits)) for i in circuit.data}
        self._check_matches(placed | {("measure", (q,)) for q in measured})
        return circuit

    def _check_matches(self, placed: set[tuple[str, tuple[int, ...]]]) -> None:
        places: dict[str, set[tuple[int, ...] | None]] = defaultdict(set)
        for error in self.errors:
            for name in error["operations"]:
                places[name].update(map(tuple, error["gate_qubits"]) if "gate_qubits" in error else [None])
        matched = {(name, on) for name, on in placed if not places.get(name, set()).isdisjoint({None, on})}
        for name, qubits in sorted(placed - matched):
            if name in places and len(qubits) == 2:
                raise UnsupportedError(
                    f"noise_model has no error for {name} on qubits {list(qubits)}, though it has for other "
                    "pairs, so that gate would be noiseless. Add that pair, or use a qk.NoiseModel."
                )
        if not matched:
            raise UnsupportedError(
                f"noise_model matches no gate: it acts on {', '.join(sorted(places)) or 'nothing'}, and the "
                f"compiled circuit has {', '.join(sorted({name for name, _ in placed}))} on qubits up to "
                f"{max(max(on) for _, on in placed)}. Correct its gates and qubits, or remove it."
            )

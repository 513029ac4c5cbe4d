"""The memory that the methods without a choice of route need, from the groups that they simulate."""

from qkcore.backend import Footprint, Template
from qkcore.native.dense import least_scratch
from qkcore.native.device import Device
from qkcore.native.noisy.means import marginal_bytes
from qkcore.native.outcomes import JOINT_QUBITS, SCRATCH, measured_groups, measured_places


def outcome_footprint(method: str, template: Template, rows: int, device: Device) -> Footprint:
    """Counts every state as complex, so that a circuit too wide to run is refused without being fused."""
    if method == "statevectors":
        groups = [(template.n_qubits, _state_bytes(template.n_qubits, device))]
    else:
        groups = [
            (
                len(group.qubits),
                marginal_bytes(group.template, measured_places(template, group), device)
                if group.template.noisy
                else _state_bytes(len(group.qubits), device),
            )
            for group in measured_groups(template)
        ]
    widest = max((width for width, _ in groups), default=0)
    least = max((size for _, size in groups), default=0)
    if method == "probabilities" or (method == "sample" and len(template.measured) <= JOINT_QUBITS):
        least += 16 << len(template.measured)
    name = "pauli" if template.noisy else "dense" if widest == template.n_qubits else "factored"
    return Footprint(least, ample_bytes(least, rows), name)


def ample_bytes(least: int, rows: int) -> int:
    """What a method that works on a batch of rows at a time would use without a budget."""
    return min(least * rows, max(SCRATCH, 16 * least))


def _state_bytes(n_qubits: int, device: Device) -> int:
    return least_scratch(n_qubits, device) + (3 * device.complex.itemsize << n_qubits)

"""The memory that each method needs, from the groups that it would simulate."""

from collections.abc import Sequence

from qkcore.backend import Footprint, Observable, Template
from qkcore.native.dense import least_scratch
from qkcore.native.device import Device
from qkcore.native.factored import group_needs, readings, varying_groups
from qkcore.native.noisy.means import marginal_bytes
from qkcore.native.noisy.pairs import pair_footprint
from qkcore.native.outcomes import JOINT_QUBITS, SCRATCH, measured_groups, measured_places


def footprint(
    method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable], device: Device
) -> Footprint:
    """Counts every state as complex, so that a circuit too wide to run is refused without being fused."""
    if method == "overlaps":
        return _overlaps(template, shape, device)
    if method == "pair_expectations":
        return pair_footprint(template, shape, observables[0] if observables else (), device)
    if method == "expectations":
        read = readings(template, tuple(observables))
        groups = [(own.n_qubits, group_needs(own, parts, device)[0]) for own, parts in read]
    elif method == "statevectors":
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
    ample = min(least * shape[0], max(SCRATCH, 16 * least))
    return Footprint(least, max(least, ample), _method(template, widest))


def _state_bytes(n_qubits: int, device: Device) -> int:
    return least_scratch(n_qubits, device) + (3 * device.complex.itemsize << n_qubits)


def _overlaps(template: Template, shape: tuple[int, ...], device: Device) -> Footprint:
    widths = [len(group.qubits) for group in varying_groups(template)]
    widest = max(widths, default=0)
    state, scratch = device.complex.itemsize << widest, least_scratch(widest, device)
    least = scratch + 2 * state
    row = max(state, 24 * widths.count(1)) + 16 * template.n_columns
    ample = scratch + row * sum(shape) + min(2**29, 64 * max(shape) ** 2 + 2 * state * sum(shape))
    return Footprint(least, max(least, ample), _method(template, widest))


def _method(template: Template, widest: int) -> str:
    return "pauli" if template.noisy else "dense" if widest == template.n_qubits else "factored"

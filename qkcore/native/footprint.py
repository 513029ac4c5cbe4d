"""The memory that each method needs, from the widths of the groups that it would simulate."""

from collections.abc import Sequence

from qkcore.backend import Footprint, Observable, Template
from qkcore.native import observables as means
from qkcore.native.dense import least_scratch
from qkcore.native.device import Device
from qkcore.native.factored import readings, varying_groups
from qkcore.native.outcomes import JOINT_QUBITS, SCRATCH, measured_groups


def footprint(
    method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable], device: Device
) -> Footprint:
    """Counts every state as complex, so that a circuit too wide to run is refused without being fused."""
    if method == "overlaps":
        widths = [len(group.qubits) for group in varying_groups(template)]
    elif method == "expectations":
        widths = [own.n_qubits for own, _ in readings(template, tuple(observables))]
    elif method == "statevectors":
        widths = [template.n_qubits]
    else:
        widths = [len(group.qubits) for group in measured_groups(template)]
    widest = max(widths, default=0)
    state, scratch = device.complex.itemsize << widest, least_scratch(widest, device)
    if method == "overlaps":
        least = scratch + 2 * state
        row = max(state, 24 * widths.count(1)) + 16 * template.n_columns
        ample = scratch + row * sum(shape) + min(2**29, 64 * max(shape) ** 2 + 2 * state * sum(shape))
    else:
        least = scratch + (means.COPIES + 1 if method == "expectations" else 3) * state
        if method == "probabilities" or (method == "sample" and len(template.measured) <= JOINT_QUBITS):
            least += 16 << len(template.measured)
        ample = min(least * shape[0], max(SCRATCH, 16 * least))
    return Footprint(least, max(least, ample), "dense" if widest == template.n_qubits else "factored")

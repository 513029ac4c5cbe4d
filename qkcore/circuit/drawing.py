"""A circuit as text: one line a qubit, with time running left to right."""

from collections.abc import Iterable

from qkcore.circuit.document import Record


def draw(n_qubits: int, records: Iterable[Record]) -> str:
    columns: list[dict[int, str]] = []
    first_free = [0] * n_qubits
    for name, qubits, angle in records:
        span = range(min(qubits), max(qubits) + 1)
        at = max(first_free[q] for q in span)
        if at == len(columns):
            columns.append({})
        columns[at] |= dict.fromkeys(span, "│") | dict(
            zip(qubits, _labels(name, angle, len(qubits)), strict=True)
        )
        first_free[span.start : span.stop] = [at + 1] * len(span)
    widths = [max(map(len, column.values())) for column in columns]
    return "\n".join(
        f"q{q}:".ljust(len(str(n_qubits - 1)) + 3)
        + "".join(
            f"─{column.get(q, '').center(width, '─')}─" for column, width in zip(columns, widths, strict=True)
        )
        for q in range(n_qubits)
    )


def _labels(name: str, angle: str | None, width: int) -> list[str]:
    """What stands on each qubit: a dot for a control, and the angle on the last one."""
    target = name.lstrip("c")
    controls = len(name) - len(target)
    labels = ["●"] * controls + [target] * (width - controls)
    if width - controls > 1 and len(set(name[1:])) > 1 and "swap" not in name:
        labels = [f"{name}:{position}" for position in range(width)]
    if angle is not None:
        labels[-1] += f"({angle})"
    return labels

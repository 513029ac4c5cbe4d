"""The noise that follows some gates on some qubits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp, isfinite
from numbers import Real
from typing import Any

import numpy as np

from qkcore.circuit import Channel, gate_spec
from qkcore.circuit.gates import ONE_QUBIT_AND_CX
from qkcore.errors import InputError, check_count, check_positive
from qkcore.noise import channels


def check_probability(name: str, value: object, scale: float = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a probability from 0 to 1, not {value!r}.")
    if float(value) * scale > 1:
        raise InputError(f"{name} = {value} is above 1 when scaled by {scale}. Use a smaller scale.")


@dataclass(frozen=True)
class NoiseRule:
    """Noise after the lowered gates named in `gates` ("1q" is every one-qubit gate) that touch `qubits`.

    Either left out means all. One-qubit channels act on those of a gate's qubits that are listed.
    `depolarizing`, `over_rotation` and a 4×4 `kraus` need all of its qubits to be listed.
    """

    gates: Sequence[str] | None = None
    qubits: Sequence[int] | None = None
    depolarizing: float = 0.0
    amplitude_damping: float = 0.0
    phase_damping: float = 0.0
    bit_flip: float = 0.0
    phase_flip: float = 0.0
    t1: float | None = None
    t2: float | None = None
    time: float | None = None
    """The gate's duration, in the unit of `t1` and `t2`."""
    over_rotation: float = 0.0
    """ε: the gate U becomes U^(1+ε), so an angle θ becomes θ(1+ε)."""
    kraus: Any = None
    """A list of matrices. Entries can be text such as "0.5j"."""
    optional: bool = False
    """Whether it may match no gate, as a device's unused couplers do."""

    def __post_init__(self) -> None:
        if self.gates is not None:
            object.__setattr__(self, "gates", tuple(map(_gate_name, np.atleast_1d(self.gates).tolist())))
        if self.qubits is not None:
            qubits = np.atleast_1d(self.qubits).tolist()
            object.__setattr__(self, "qubits", tuple(check_count("A noisy qubit", q, 0) for q in qubits))
        if self.kraus is not None:
            object.__setattr__(self, "kraus", _as_text(self.kraus))
        if not isinstance(self.over_rotation, Real) or not isfinite(self.over_rotation):
            raise InputError(f"over_rotation must be a finite number, not {self.over_rotation!r}.")
        self._check_relaxation()
        self.check(scale=1)

    def check(self, scale: float) -> None:
        """Refuse a rule that is unphysical at this scale."""
        for name in ("depolarizing", *channels.ONE_QUBIT):
            check_probability(name, getattr(self, name), scale)
        if self.kraus is not None:
            channels.custom(self.kraus, scale)

    def _check_relaxation(self) -> None:
        for name in ("t1", "t2"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if (self.t1 is None and self.t2 is None) != (self.time is None):
            raise InputError(
                "Thermal relaxation needs both t1 or t2 and the gate times. Add what is missing."
            )
        if self.time:
            check_positive("A gate time", self.time)
        if self.t1 and self.t2 and self.t2 > 2 * self.t1:
            raise InputError(f"t2 = {self.t2} is unphysical: it cannot exceed 2·t1 = {2 * self.t1}.")

    def touched(self, name: str, qubits: tuple[int, ...]) -> tuple[int, ...]:
        """Those of a gate's qubits to which the rule applies."""
        if (
            self.gates is not None
            and name not in self.gates
            and not (len(qubits) == 1 and "1q" in self.gates)
        ):
            return ()
        return tuple(q for q in qubits if self.qubits is None or q in self.qubits)

    def stretch(self, name: str, qubits: tuple[int, ...], scale: float) -> float:
        """The share by which the gate turns too far."""
        return scale * self.over_rotation if self.touched(name, qubits) == qubits else 0.0

    def after(self, name: str, qubits: tuple[int, ...], scale: float) -> Iterator[Channel]:
        """The channels that follow a gate."""
        touched, spec = self.touched(name, qubits), gate_spec(name)
        if not touched:
            return
        if (stretch := self.stretch(name, qubits, scale)) and not spec.has_angle:
            yield Channel.of("over_rotation", qubits, channels.unitary_power(spec.matrix(), stretch))
        if (strength := scale * self.depolarizing) and touched == qubits:
            yield Channel.of("depolarizing", qubits, channels.depolarizing(strength, len(qubits)), strength)
        for kind, strength in self._strengths(scale):
            if strength > 0:
                yield from (
                    Channel.of(kind, (q,), channels.ONE_QUBIT[kind](strength), strength) for q in touched
                )
        if self.kraus is not None:
            kraus = channels.custom(self.kraus, scale)
            places = [(q,) for q in touched] if kraus.shape[1] == 2 else [touched] * (len(touched) == 2)
            yield from (Channel.of("kraus", place, kraus) for place in places)

    def _strengths(self, scale: float) -> Iterator[tuple[str, float]]:
        yield from ((kind, scale * getattr(self, kind)) for kind in channels.ONE_QUBIT)
        if self.time:
            decay = scale * self.time / self.t1 if self.t1 else 0.0
            yield "amplitude_damping", 1 - exp(-decay)
            if self.t2:
                yield "phase_damping", 1 - exp(decay - 2 * scale * self.time / self.t2)


def _gate_name(name: object) -> str:
    lowered = {"2q": "cx"}.get(str(name).lower(), str(name).lower())
    if lowered != "1q" and lowered not in ONE_QUBIT_AND_CX:
        raise InputError(
            f"A noise rule on {name!r} matches no gate, because noisy circuits are lowered to one-qubit "
            "gates and cx. Name one of those, or '1q' or '2q'."
        )
    return lowered


def _as_text(kraus: Any) -> tuple[tuple[tuple[str, ...], ...], ...]:
    """Matrices as nested tuples of exact text, which hash, and which JSON and TOML can hold."""
    try:
        return tuple(
            tuple(tuple(str(complex(v)) for v in row) for row in m) for m in np.array(kraus, complex)
        )
    except (TypeError, ValueError):
        raise InputError('kraus must list matrices of one size, of numbers or text such as "0.5j".') from None

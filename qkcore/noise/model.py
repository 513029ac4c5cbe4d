"""A portable noise model, which the core writes into circuits as explicit channels."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar

import numpy as np

from qkcore.circuit import Channel, Gate
from qkcore.errors import InputError, QkcoreWarning, check_choice, check_positive
from qkcore.noise.channels import ONE_QUBIT, depolarizing
from qkcore.noise.couplers import Coupler, Routes, check_couplers
from qkcore.noise.device import device_settings
from qkcore.noise.rule import NoiseRule, check_probability

T = TypeVar("T", "NoiseModel", NoiseRule)


@dataclass(frozen=True, repr=False)
class NoiseModel:
    """Noise after every gate of the lowered circuit, then that of `rules` and `couplers`, and readout error.

    `readout` is (P(read 1 | 0), P(read 0 | 1)), one probability for both, or a pair for each qubit.
    `scale` multiplies every probability, gate time and over-rotation.
    """

    depolarizing_1q: float = 0.0
    depolarizing_2q: float = 0.0
    amplitude_damping: float = 0.0
    phase_damping: float = 0.0
    readout: Any = (0.0, 0.0)
    bit_flip: float = 0.0
    phase_flip: float = 0.0
    t1: float | None = None
    t2: float | None = None
    time_1q: float | None = None
    time_2q: float | None = None
    over_rotation: float = 0.0
    rules: Sequence[NoiseRule] = ()
    scale: float = 1.0
    couplers: Sequence[Coupler] | None = None

    def __post_init__(self) -> None:
        if self.scale != 0:
            check_positive("scale", self.scale)
        for name in ("depolarizing_1q", "depolarizing_2q"):
            check_probability(name, getattr(self, name), self.scale)
        object.__setattr__(self, "readout", _readout(self.readout, self.scale))
        rules = _listed(self.rules)
        object.__setattr__(self, "rules", tuple(_from_dict(NoiseRule, rule) for rule in rules))
        if self.couplers is not None:
            object.__setattr__(self, "couplers", check_couplers(self.couplers))
        for rule in self._all_rules:
            rule.check(self.scale)

    @cached_property
    def _all_rules(self) -> tuple[NoiseRule, ...]:
        shared = {name: getattr(self, name) for name in (*ONE_QUBIT, "t1", "t2", "over_rotation")}
        return (
            NoiseRule(["1q"], depolarizing=self.depolarizing_1q, time=self.time_1q, optional=True, **shared),
            NoiseRule(["cx"], depolarizing=self.depolarizing_2q, time=self.time_2q, optional=True, **shared),
            *self.rules,
        )

    @cached_property
    def _rules_on(self) -> dict[int | None, list[int]]:
        """The positions of the rules that list each qubit, and under None of those for all qubits."""
        index: dict[int | None, list[int]] = {}
        for position, rule in enumerate(self._all_rules):
            for qubit in (None,) if rule.qubits is None else rule.qubits:
                index.setdefault(qubit, []).append(position)
        return index

    @cached_property
    def _routes(self) -> Routes:
        return Routes(tuple(self.couplers or ()))

    @classmethod
    def from_device(
        cls, device: object, n_qubits: int | None = None, qubits: Sequence[int | str] | None = None
    ) -> Self:
        """A model of a device's best `n_qubits` connected qubits, or of `qubits`, numbered from 0.

        `device` is a name such as "fake_torino", an SDK's device object, or a `Calibration`.
        """
        return cls(**device_settings(device, n_qubits, qubits))

    def scaled(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)

    @property
    def is_ideal(self) -> bool:
        return self.scale == 0 or _changed(self).keys() <= {"scale"}

    def apply(self, gate: Gate) -> list[Gate | Channel]:
        """A one-qubit gate or cx as it really acts, and the channels that follow it."""
        near = sorted({i for qubit in (None, *gate.qubits) for i in self._rules_on.get(qubit, ())})
        rules = tuple(self._all_rules[i] for i in near)
        stretch, following = _effect(rules, self.scale, gate.name, gate.qubits)
        if self.couplers is not None and len(gate.qubits) == 2:
            following += _routed(self._routes, self.scale, gate.qubits)
        if stretch and gate.angle is not None:
            gate = Gate(gate.name, gate.qubits, (1 + stretch) * gate.angle)
        return [gate, *following]

    def readout_error(self, qubit: int) -> tuple[float, float]:
        per_qubit = isinstance(self.readout[0], tuple)
        if per_qubit and qubit >= len(self.readout):
            raise InputError(
                f"The noise model has readout errors for {len(self.readout)} qubits, but qubit {qubit} is "
                "measured. Give one pair for each qubit."
            )
        up, down = self.readout[qubit] if per_qubit else self.readout
        return self.scale * up, self.scale * down

    def check_matches(self, gates: Iterable[Gate]) -> None:
        """Refuse a rule that does nothing to these lowered gates."""
        places = {(gate.name, gate.qubits) for gate in gates}

        def acts(rule: NoiseRule) -> bool:
            return any(rule.stretch(*place, 1) or any(rule.after(*place, 1)) for place in places)

        for rule in self.rules:
            if not rule.optional and not acts(rule):
                raise InputError(
                    f"The noise rule {_changed(rule)} matches no gate. The lowered circuit has "
                    f"{', '.join(sorted({name for name, _ in places}))} on qubits up to "
                    f"{max((max(qubits) for _, qubits in places), default=0)}. Correct or remove the rule."
                )
        routed = self.couplers and any(name == "cx" for name, _ in places)
        if not (np.any(self.readout) or routed or any(map(acts, self._all_rules))):
            warnings.warn(f"{self} touches no gate of this circuit, so it is noiseless.", QkcoreWarning, 2)

    def to_dict(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON or TOML can hold them."""
        settings = _changed(self)
        if self.rules:
            settings["rules"] = [_changed(rule) for rule in self.rules]
        return settings

    @classmethod
    def from_dict(cls, settings: "Mapping[str, Any] | NoiseModel") -> "NoiseModel":
        """The inverse of `to_dict`. With `device`, the other settings go on top of `from_device`."""
        if isinstance(settings, Mapping) and "device" in settings:
            rest = dict(settings)
            found = device_settings(rest.pop("device"), rest.pop("n_qubits", None), rest.pop("qubits", None))
            settings = found | rest | {"rules": [*found["rules"], *_listed(rest.get("rules"))]}
        return _from_dict(NoiseModel, settings)

    def __repr__(self) -> str:
        return f"NoiseModel({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"


@lru_cache(maxsize=4096)
def _effect(
    rules: tuple[NoiseRule, ...], scale: float, name: str, qubits: tuple[int, ...]
) -> tuple[float, tuple[Channel, ...]]:
    stretch = sum(rule.stretch(name, qubits, scale) for rule in rules)
    return stretch, tuple(channel for rule in rules for channel in rule.after(name, qubits, scale))


@lru_cache(maxsize=4096)
def _routed(routes: Routes, scale: float, qubits: tuple[int, ...]) -> tuple[Channel, ...]:
    strength = min(scale * routes.strength(*qubits), 1)
    return (Channel.of("depolarizing", qubits, depolarizing(strength, 2), strength),) if strength else ()


def _listed(rules: Any) -> Iterable[Any]:
    return () if rules is None else [rules] if isinstance(rules, Mapping) or not np.iterable(rules) else rules


def _readout(readout: Any, scale: float) -> tuple[Any, ...]:
    errors = np.array(readout if np.iterable(readout) else [readout, readout], dtype=object)
    if errors.ndim not in (1, 2) or errors.shape[-1] != 2:
        raise InputError(
            f"readout must be (P(read 1 | 0), P(read 0 | 1)), or one such pair a qubit, not {readout!r}."
        )
    for error in errors.flat:
        check_probability("readout", error, scale)
    values = errors.astype(float).tolist()
    return tuple(values if errors.ndim == 1 else map(tuple, values))


def _changed(settings: NoiseModel | NoiseRule) -> dict[str, Any]:
    return {f.name: value for f in fields(settings) if (value := getattr(settings, f.name)) != f.default}


def _from_dict(kind: type[T], settings: Mapping[str, Any] | T) -> T:
    if isinstance(settings, kind):
        return settings
    if not isinstance(settings, Mapping):
        raise InputError(
            f"Expected a qk.{kind.__name__} or a table of its settings, not {type(settings).__name__}. "
            "A vendor's own noise model goes in backend_options."
        )
    for key in settings:
        check_choice("noise setting", key, (f.name for f in fields(kind)))
    return kind(**settings)

"""Which mitigations a kernel applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from qkcore.errors import InputError, check_choice

DEPOLARIZING = ("single", "average", "split")
MAX_FOLD = 25

MitigationLike = str | Sequence[str] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Mitigation:
    """Readout correction, then zero-noise extrapolation, then a depolarizing method."""

    readout: bool = False
    zne: Sequence[int] = ()
    """The odd factors by which gates are folded."""
    depolarizing: str | None = None
    reference: Sequence[Sequence[float]] | None = None
    """The rows whose diagonal "single" and "average" measure. Fitting sets them to the training rows."""

    def __post_init__(self) -> None:
        if self.depolarizing is not None:
            check_choice("depolarizing method", self.depolarizing, DEPOLARIZING)
        valid = np.ndim(self.zne) == 1 and all(fold in range(1, MAX_FOLD + 1, 2) for fold in self.zne)
        if not valid or len(self.zne) == 1 or len(set(self.zne)) < len(self.zne):
            raise InputError(
                f"zne must list two or more distinct odd folds up to {MAX_FOLD}, not {self.zne!r}."
            )
        object.__setattr__(self, "zne", tuple(map(int, self.zne)))
        if not isinstance(self.readout, bool | np.bool_):
            raise InputError(f"The mitigation setting readout must be true or false, not {self.readout!r}.")

    @classmethod
    def of(cls, given: MitigationLike) -> Self:
        """Read a name, names in a list or joined by "+", or a table of this class's fields."""
        if isinstance(given, Mapping):
            for key in given:
                check_choice("mitigation setting", key, (field.name for field in fields(cls)))
            return cls(**given)
        names = (
            list(given) if isinstance(given, list | tuple) else str(given).lower().replace(" ", "").split("+")
        )
        for name in names:
            check_choice("mitigation", name, ("none", "readout", "zne", *DEPOLARIZING))
        chosen = [name for name in DEPOLARIZING if name in names]
        if len(chosen) > 1:
            raise InputError(f"{' and '.join(chosen)} correct the same error. Choose one.")
        return cls("readout" in names, (1, 3, 5) if "zne" in names else (), next(iter(chosen), None))

    @property
    def folds(self) -> tuple[int, ...]:
        return tuple(self.zne) or (1,)

    @property
    def active(self) -> bool:
        return bool(self.readout or self.zne or self.depolarizing)

    @property
    def needs_reference(self) -> bool:
        return self.depolarizing in ("single", "average") and self.reference is None

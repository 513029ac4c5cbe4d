"""From a kernel's ledger and budget options to the account that it runs on."""

import os
from datetime import timedelta
from typing import Any

from qkcore.errors import InputError, check_positive
from qkcore.execution.accounts import Account
from qkcore.execution.budget import Budget
from qkcore.execution.ledger import Ledger, Payer, default_path

OPTIONS = ("cache", "max_age", "max_shots", "max_circuits", "max_cost", "price")
"""The kernel's options that decide what is kept and spent, and change no entry's meaning."""


def open_account(payer: Payer, device: bool, cache: Any, budget: Budget, max_age: Any) -> Account:
    """Caps count all that a named ledger holds, but only the payer's part of the default one."""
    named = isinstance(cache, str | os.PathLike)
    if not named and not isinstance(cache, bool | None):
        raise InputError(f"cache must be a path, or True for the default ledger, not {cache!r}.")
    if device and cache is False:
        raise InputError(
            f"{payer.backend} always keeps a ledger, so no job is lost. Change replicate for new counts."
        )
    keeps = named or bool(cache) or device
    if max_age is not None and not keeps:
        raise InputError("max_age applies to a ledger's counts. Set cache too, or remove it.")
    ledger = Ledger(cache if named else default_path()) if keeps or budget.capped else None
    return Account(payer, budget, ledger, keeps, named, None if max_age is None else _seconds(max_age))


def _seconds(age: float | str | timedelta) -> float:
    if isinstance(age, str | timedelta):
        from pandas import Timedelta

        try:
            age = float(age) if str(age).replace(".", "").isdigit() else Timedelta(age).total_seconds()  # type: ignore[arg-type]
        except ValueError:
            raise InputError(f"max_age must be seconds or text such as '12h', not {age!r}.") from None
    return check_positive("max_age", age)

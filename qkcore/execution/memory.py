"""Sizes of memory, as people write them."""

import re
from decimal import Decimal

from qkcore.errors import InputError, TooLargeError

_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")
_ALWAYS_FITS = 2**28


def parse_bytes(size: int | float | str) -> int:
    """Read a number of bytes, or text such as "500MB" or "4 GiB"."""
    match = re.fullmatch(r"(\d+\.?\d*(?:E\+?\d\d?)?) ?(?:([KMGTP])(I?))?B?", str(size).strip().upper())
    if not match or not float(match[1]):
        raise InputError(f"memory must be a positive number of bytes or text such as '4GB', not {size!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS.index(f"{match[2] or ''}B"))


def format_bytes(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, len(_UNITS) - 1) if size < 10**18 else len(_UNITS) - 1
    return f"{Decimal(size) / 1000**power:.3g} {_UNITS[power]}"


def check_fits(needed: int, what: str, remedy: str) -> None:
    """Refuse work that needs more memory than the machine has."""
    if needed > _ALWAYS_FITS:
        import psutil

        if needed > (total := psutil.virtual_memory().total):
            raise TooLargeError(
                f"{what} needs {format_bytes(needed)} of memory, but this machine has "
                f"{format_bytes(total)}. {remedy}"
            )

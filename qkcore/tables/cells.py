"""What the text of one cell means: a number, a category, or nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import numpy as np

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "<na>", "null"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
MISSING_NUMBER = frozenset({"-", "--", "–", "—", ".", "none", "missing"})
"""These can be real categories, so they mean "no value" only among numbers."""

_TELLING_CELLS = 200
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\ufeff]"
)
_DECORATION = re.compile(r"^[$€£¥] ?| ?[$€£¥%]$")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
        r"|[+-]?inf(?:inity)?"
    )
    for mark, group in (".,", ",.")
}


def clean(text: str) -> str:
    """The text without control characters or stray spaces, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", clean(text)).casefold()


def name_key(name: str) -> str:
    """What is left of a column's name when letter case and word separators are set aside."""
    return re.sub(r"[ _.-]", "", fold(name))


def category_key(text: str) -> str:
    """One spelling for all of "Yes", " yes" and "YES.", and for both of "1" and "1.0"."""
    values = readings(text)
    if len(set(values.values())) == 1:
        return repr(next(iter(values.values()))).removesuffix(".0")
    folded = fold(text)
    return folded.removesuffix(".") or folded


def readings(text: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number. "1,234" has two values."""
    folded = fold(text).replace("−", "-")
    bare = _DECORATION.sub("", folded)
    divisor = 100 if folded.endswith("%") else 1
    return {
        mark: float(re.sub(rf"[{group} ']", "", bare).replace(",", ".")) / divisor
        for mark, group in (".,", ",.")
        if _NUMBER[mark].fullmatch(bare)
    }


def plain_number(text: str, mark: str | None) -> float | None:
    """The value of a cell that is a bare number with that decimal mark. Far quicker than `readings`."""
    if "_" in text or (mark == "," and "." in text):
        return None
    try:
        return float(text.replace(",", ".") if mark == "," else text)
    except ValueError:
        return None


def plain_numbers(texts: np.ndarray, mark: str | None) -> np.ndarray:
    """`plain_number` of each, with NaN for None. A clean column takes one call."""
    if mark != "," and "_" not in "".join(texts):
        with suppress(ValueError):
            return texts.astype(float)
    return np.array([plain_number(text, mark) for text in texts], dtype=float)


def decimal_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """The decimal mark that most of the telling cells near the top of these columns have, if any tell."""
    votes: Counter[str] = Counter()
    for column in columns:
        for text in islice((text for text in column if "," in text or "." in text), _TELLING_CELLS):
            if len(values := readings(text)) == 1:
                votes.update(values.keys())
    return votes.most_common(1)[0][0] if votes else None

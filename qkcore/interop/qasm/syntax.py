"""OpenQASM text to its syntax tree, within limits."""

import contextlib
import io
import re
from itertools import accumulate

import openqasm3
from openqasm3 import ast

from qkcore.errors import InputError, TooLargeError

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 50
MAX_OPERATORS = 500
_OPERATOR = re.compile(r"\*\*|[-+*/%~!&|^<>@[]")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


def parse(text: str) -> ast.Program:
    if len(text) > MAX_CHARACTERS:
        raise TooLargeError(
            f"The OpenQASM text is longer than {MAX_CHARACTERS:,} characters. Shorten it with loops."
        )
    code = _COMMENT.sub("", text)
    if ";" not in code:
        raise InputError(f"{text[:60]!r} holds no OpenQASM statement. To read a file, pass a pathlib.Path.")
    brackets = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", code))
    if max(accumulate(brackets), default=0) > MAX_NESTING:
        raise nested_too_deeply()
    if any(len(_OPERATOR.findall(part)) > MAX_OPERATORS for part in re.split("[;,]", code)):
        raise TooLargeError(f"An expression has more than {MAX_OPERATORS} operators. Split it up.")
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # The parser prints what it also raises.
            return openqasm3.parse(text.removeprefix("\ufeff"))
    except RecursionError:
        raise nested_too_deeply() from None
    except Exception as error:  # It meets some bad text with errors that are not its own.
        raise InputError(f"Cannot read the text as OpenQASM 3: {_cause(error)}. Correct it.") from None


def nested_too_deeply() -> TooLargeError:
    return TooLargeError(
        f"The OpenQASM text is nested more than {MAX_NESTING} levels deep. Flatten its brackets, sums, "
        "loops or gate definitions."
    )


def refusal(node: ast.QASMNode, remedy: str) -> InputError:
    kind = re.sub(r"(?<!^)(?=[A-Z])", " ", type(node).__name__).lower()
    shown = " ".join(openqasm3.dumps(node).split())
    return InputError(f"Cannot convert the {kind} {shown[:60]!r}. {remedy}")


def _cause(error: Exception) -> str:
    reasons = getattr(error.__cause__, "args", ())
    token = getattr(reasons[0], "offendingToken", None) if reasons else None
    return f"unexpected {token.text[:30]!r} on line {token.line}" if token else str(error)[:200]

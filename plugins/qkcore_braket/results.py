"""Reads a task's counts from S3.

The SDK's reader returns None for a failed task, and fetches a program set with another session's client.
"""

import json
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from braket.aws import AwsSession

from qkcore.backend import Counts
from qkcore_braket.service import RefusedError, translated


def read(
    session: AwsSession, task: Mapping[str, Any], rows: int, measured: Sequence[int]
) -> list[Counts | None]:
    """Each row's counts, or None where it has none. Only a task that stopped may lack files."""

    def load(entry: Any, folder: str) -> tuple[Any, str]:
        """A part of the result, which is either inline or the name of a file, and its folder."""
        if not isinstance(entry, str):
            return entry, folder
        key = posixpath.join(folder, entry)
        try:
            with translated():
                body = session.s3_client.get_object(Bucket=task["outputS3Bucket"], Key=key)["Body"].read()
        except RefusedError as error:
            if error.code != "NoSuchKey" or task["status"] == "COMPLETED":
                raise
            body = "{}"
        return json.loads(body), posixpath.dirname(key)

    shots = task["shots"] // rows
    top, folder = load("results.json", task["outputS3Directory"])
    if "programResults" not in top:
        return [_counts(top, shots, measured), *[None] * (rows - 1)]
    found: list[Counts | None] = [None] * rows
    for position, entry in enumerate(top["programResults"]):  # One program with inputs, or one for each row.
        program, inner = load(entry, folder)
        for executable, _ in (load(part, inner) for part in program.get("executableResults", ())):
            if counts := _counts(executable, shots, measured):
                found[position + executable["inputsIndex"]] = counts
    return found


def _counts(result: Mapping[str, Any], shots: int, measured: Sequence[int]) -> Counts | None:
    """Devices give each shot or each outcome's share, for the qubits in an order of their own."""
    tallies = Counter(map(tuple, result.get("measurements") or ())) or {
        bits: round(share * shots) for bits, share in (result.get("measurementProbabilities") or {}).items()
    }
    if not tallies:
        return None
    columns = [result["measuredQubits"].index(qubit) for qubit in measured]
    counts: Counter[str] = Counter()
    for bits, tally in tallies.items():
        counts["".join(str(bits[column]) for column in columns)] += tally
    return dict(counts)

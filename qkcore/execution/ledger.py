"""The SQLite file that keeps every batch of circuits, from the intent to submit it to its outcomes."""

import json
import os
import secrets
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from qkcore.backend import Counts
from qkcore.errors import InputError
from qkcore.execution.budget import Spending
from qkcore.execution.counts import shots_held
from qkcore.storage import PathLike

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"qkld")
_SCHEMA = (
    "CREATE TABLE seed (value INTEGER NOT NULL)",
    "CREATE TABLE choices (key TEXT NOT NULL, settings TEXT NOT NULL, UNIQUE (key, settings))",
    """CREATE TABLE batches (
        token TEXT PRIMARY KEY, experiment TEXT NOT NULL, state TEXT NOT NULL, job TEXT, note TEXT,
        account TEXT NOT NULL, backend TEXT NOT NULL, options TEXT NOT NULL, billed INTEGER NOT NULL,
        created REAL NOT NULL, finished REAL, shots INTEGER NOT NULL,
        spent_shots INTEGER NOT NULL, spent_circuits INTEGER NOT NULL, spent_cost REAL NOT NULL,
        row_ids BLOB NOT NULL, angles BLOB, counts TEXT, means BLOB)""",
    "CREATE INDEX by_experiment ON batches (experiment)",
    "CREATE INDEX by_account ON batches (billed, account, spent_shots, spent_circuits, spent_cost)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_LISTED = (
    "token, state, job, note, backend, options, created, finished, shots, spent_circuits, spent_cost, row_ids"
)


class State(StrEnum):
    INTENDED = "intended"
    """About to be submitted, or submitted without an answer."""
    OPEN = "open"
    DONE = "done"
    FAILED = "failed"
    """Failed, cancelled or given up. Its entries can be bought again."""


@dataclass(frozen=True)
class Payer:
    """Who spends, and on what."""

    account: str
    backend: str
    options: dict[str, Any]
    billed: bool


@dataclass(frozen=True)
class Batch:
    token: str
    state: State
    job: str | None
    note: str | None
    backend: str
    options: dict[str, Any]
    created: float
    finished: float | None
    shots: int
    """For each entry. An exact value counts as one."""
    circuits: int
    cost: float
    row_ids: np.ndarray
    """The ids of each entry's two rows."""

    @property
    def keys(self) -> np.ndarray:
        return self.row_ids.sum(axis=1)

    @property
    def origin(self) -> str:
        """The token that it was submitted under."""
        return self.token.partition(".")[0]


def default_path() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("QKCORE_LEDGER") or user_data_path("qkcore") / "ledger.sqlite")


class Ledger:
    """Each method is one transaction, so a killed process leaves the file whole."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()
        with self._transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO seed VALUES (?)", [secrets.randbits(32)])
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{self.path} is a database, but not a qkcore ledger. Choose another path.")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise InputError(
                    f"{self.path} has ledger format {version}, but this qkcore reads up to {VERSION}. "
                    "Upgrade qkcore to open it."
                )
            self.seed: int = db.execute("SELECT value FROM seed").fetchone()[0]
            """Drawn once, for kernels without a seed, so that their clones share entries."""

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=600)) as db, db:
                yield db
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Cannot use {self.path} as a ledger: {error}. Check that it is a whole ledger file on a "
                "writable disk with free space."
            ) from error

    def lock(self) -> AbstractContextManager[Any]:
        """Held while deciding what to buy and submitting it. The system frees it if its holder dies."""
        from filelock import FileLock

        return FileLock(f"{self.path}.lock")

    def add(
        self,
        payer: Payer,
        spending: Spending,
        experiment: str = "",
        row_ids: np.ndarray | None = None,
        shots: int = 0,
        angles: np.ndarray | None = None,
        means_or_counts: np.ndarray | list[Counts] | None = None,
    ) -> str:
        """Record a batch and return its token. One with `angles` is an intent, and any other is done."""
        token, now = uuid.uuid4().hex, time.time()
        state, finished = (State.DONE, now) if angles is None else (State.INTENDED, None)
        values = (
            *(token, experiment, state, None, None),
            *(payer.account, payer.backend, json.dumps(payer.options), payer.billed, now, finished, shots),
            *(spending.shots, spending.circuits, spending.cost),
            *(_blob(row_ids, "<u8") or b"", _blob(angles, "<f8"), *_stored(means_or_counts)),
        )
        with self._transaction() as db:
            db.execute(f"INSERT INTO batches VALUES ({', '.join('?' * len(values))})", values)
        return token

    def opened(self, token: str, job: str) -> None:
        self._update(token, state=State.OPEN, job=job, angles=None)

    def finish(self, batch: Batch, rows: Sequence[int], counts: list[Counts]) -> None:
        """Keep the counts of the rows that a job delivered.

        A batch has one number of shots, so rows that came back short move to batches of their own.
        """
        groups: dict[int, dict[int, Counts]] = {batch.shots: {}}
        for row, tally in zip(rows, counts, strict=True):
            groups.setdefault(shots_held(tally, batch.shots), {})[row] = tally
        size, whole = len(batch.row_ids), groups.pop(batch.shots)
        note = f"{size - len(whole)} of {size} circuits failed or lost shots." if len(whole) < size else None

        def stored(group: dict[int, Counts]) -> tuple[bytes | None, str | None]:
            return _blob(batch.row_ids[list(group)], "<u8"), _stored(list(group.values()))[0]

        with self._transaction() as db:
            changed = db.execute(
                "UPDATE batches SET state = ?, finished = ?, note = ?, angles = NULL, row_ids = ?, "
                "counts = ? WHERE token = ? AND state != ?",
                [State.DONE, time.time(), note, *stored(whole), batch.token, State.DONE],
            ).rowcount
            for shots, group in groups.items() if changed else ():
                db.execute(
                    "INSERT INTO batches SELECT ?, experiment, state, job, NULL, account, backend, options, "
                    "billed, created, finished, ?, 0, 0, 0, ?, NULL, ?, NULL FROM batches WHERE token = ?",
                    [f"{batch.token}.{shots}", shots, *stored(group), batch.token],
                )

    def fail(self, token: str, note: str, refund: bool) -> None:
        """Free a batch's entries. It still counts as spent, unless nothing can have been billed."""
        nothing = {"spent_shots": 0, "spent_circuits": 0, "spent_cost": 0} if refund else {}
        self._update(token, state=State.FAILED, finished=time.time(), note=note, angles=None, **nothing)

    def _update(self, token: str, **columns: Any) -> None:
        """Change a batch that is not done. Another process may have finished it first."""
        changes = ", ".join(f"{column} = ?" for column in columns)
        with self._transaction() as db:
            db.execute(
                f"UPDATE batches SET {changes} WHERE token = ? AND state != ?",
                [*columns.values(), token, State.DONE],
            )

    def batches(self, experiment: str | None = None) -> list[Batch]:
        """The batches of one experiment or of all, oldest first."""
        where, values = ("experiment != ?", [""]) if experiment is None else ("experiment = ?", [experiment])
        return self._select(where, values)

    def batch(self, token: str) -> Batch:
        return self._select("token = ?", [token])[0]

    def _select(self, where: str, values: Sequence[Any]) -> list[Batch]:
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT {_LISTED} FROM batches WHERE {where} ORDER BY rowid", values
            ).fetchall()
        return [_batch(*row) for row in rows]

    def angles(self, batch: Batch) -> np.ndarray:
        return np.frombuffer(self._column("angles", batch), "<f8").reshape(len(batch.row_ids), -1)

    def outcomes(self, batch: Batch) -> np.ndarray | list[Counts]:
        if (counts := self._column("counts", batch)) is not None:
            return json.loads(counts)
        return np.frombuffer(self._column("means", batch), "<f8").reshape(len(batch.row_ids), -1)

    def _column(self, name: str, batch: Batch) -> Any:
        with self._transaction() as db:
            return db.execute(f"SELECT {name} FROM batches WHERE token = ?", [batch.token]).fetchone()[0]

    def note_choice(self, key: str, settings: dict[str, Any]) -> list[dict[str, Any]]:
        """Record the settings that a search chose, and return all that it has ever chosen."""
        with self._transaction() as db:
            db.execute("INSERT OR IGNORE INTO choices VALUES (?, ?)", [key, json.dumps(settings)])
            rows = db.execute("SELECT settings FROM choices WHERE key = ? ORDER BY rowid", [key]).fetchall()
        return [json.loads(text) for (text,) in rows]

    def spent(self, billed: bool, account: str | None) -> Spending:
        """The total on billed backends or on free ones, of one account or of all."""
        with self._transaction() as db:
            shots, circuits, cost = db.execute(
                "SELECT total(spent_shots), total(spent_circuits), total(spent_cost) FROM batches "
                "WHERE billed = ? AND account = coalesce(?, account)",
                [billed, account],
            ).fetchone()
        return Spending(int(shots), int(circuits), cost)


def _batch(token: str, state: str, job: str, note: str, backend: str, options: str, *rest: Any) -> Batch:
    created, finished, shots, circuits, cost, blob = rest
    figures = created, finished, shots, circuits, cost, np.frombuffer(blob, "<u8").reshape(-1, 2)
    return Batch(token, State(state), job, note, backend, json.loads(options), *figures)


def _blob(array: np.ndarray | None, dtype: str) -> bytes | None:
    return None if array is None else array.astype(dtype).tobytes()


def _stored(outcomes: np.ndarray | list[Counts] | None) -> tuple[str | None, bytes | None]:
    if isinstance(outcomes, list):
        return json.dumps(outcomes, separators=(",", ":")), None
    return None, _blob(outcomes, "<f8")

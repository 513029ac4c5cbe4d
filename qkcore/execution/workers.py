"""Local processes or a Dask cluster, as one `concurrent.futures.Executor`."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from qkcore.discovery import missing_modules
from qkcore.errors import BackendError, InputError, check_count

MAX_JOBS = 4096
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Workers:
    """Starts nothing until `executor` is called, so that planning does not."""

    n_jobs: int | None
    cluster: Any
    """A Dask client, or a scheduler's address."""

    @classmethod
    def of(cls, n_jobs: int | None, cluster: Any) -> "Workers | None":
        """None where the work is to stay in this process."""
        if n_jobs not in (None, -1):
            check_count("n_jobs (or -1 for all cores)", n_jobs, 1, MAX_JOBS)
        if cluster is None:
            return None if n_jobs in (None, 1) else cls(n_jobs, None)
        if n_jobs not in (None, 1):
            raise InputError("n_jobs and cluster both say where the work runs. Keep one.")
        if not isinstance(cluster, str) and not hasattr(cluster, "get_executor"):
            raise InputError(f"cluster must be a Dask client or a scheduler's address, not {cluster!r}.")
        if missing_modules(["distributed"]):
            raise BackendError('A cluster needs Dask. Run pip install ".[dask]" in a clone of qkcore.')
        return cls(None, cluster)

    def executor(self) -> tuple[Executor, int]:
        """The executor, and how many calls it runs at once."""
        if self.cluster is not None:
            return _on_cluster(self.cluster)
        import loky

        count = self.n_jobs if self.n_jobs and self.n_jobs > 0 else loky.cpu_count()
        threads = dict.fromkeys(_THREAD_LIMITS, str(max(loky.cpu_count() // count, 1)))
        return loky.get_reusable_executor(count, timeout=60, env=threads), count


def open_executor(n_jobs: int | None, cluster: Any) -> Executor | None:
    workers = Workers.of(n_jobs, cluster)
    return workers.executor()[0] if workers else None


def _on_cluster(cluster: Any) -> tuple[Executor, int]:
    client = _connect(cluster) if isinstance(cluster, str) else cluster
    if client.status == "running":
        with suppress(OSError):
            return client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)
    _connect.cache_clear()
    raise BackendError(
        "The Dask client is closed, or its scheduler has stopped. Start it again, or remove cluster."
    )


@cache
def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise BackendError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one, or remove cluster."
        ) from None

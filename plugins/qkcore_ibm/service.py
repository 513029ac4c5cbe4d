"""The connection to IBM's service, and its faults as qkcore's errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from qiskit.exceptions import QiskitError
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService
from requests import RequestException
from requests.adapters import HTTPAdapter

from qkcore.errors import BackendError, ThrottledError, TransientError

_ACCOUNT_VARIABLES = ("QISKIT_IBM_TOKEN", "QISKIT_IBM_URL", "QISKIT_IBM_INSTANCE", "QISKIT_IBM_CHANNEL")
_TIMEOUT = (5.0, 300.0)
_CHECK_ACCOUNT = (
    "Check the account saved with QiskitRuntimeService.save_account, or QISKIT_IBM_TOKEN and "
    "QISKIT_IBM_INSTANCE."
)


class Login:
    def __init__(self, account: str | None, instance: str | None) -> None:
        self._key = os.environ.get("QISKIT_IBM_TOKEN")
        with self.faults("log in"):
            self.service = QiskitRuntimeService(name=account, instance=instance)
        self._key = self.service.active_account()["token"]
        self.forbid_retries()

    def forbid_retries(self) -> None:
        """The SDK repeats a submission after a 5xx reply, which can pay twice, and has no setting for it."""
        for client in self.service._get_api_clients().values():
            client._session.mount(f"{client._session.base_url}/jobs", HTTPAdapter(max_retries=0))
            client._session._timeout = _TIMEOUT

    def backend(self, name: str) -> IBMBackend:
        with self.faults(f"open {name}"):
            try:
                backend = self.service.backend(name)
            except QiskitBackendNotFoundError:
                names = ", ".join(sorted(found.name for found in self.service.backends())) or "none"
                raise BackendError(
                    f"IBM offers this account no device {name!r}. It lists: {names}."
                ) from None
            _ = backend.target  # Fetches the calibration.
        return backend

    def tagged(self, tag: str) -> str | None:
        """The id of a job with this tag, in any of the account's instances."""
        with self.faults("look up a job"):
            for instance in list(self.service._get_api_clients()):
                if jobs := self.service.jobs(limit=1, job_tags=[tag], instance=instance, include_mocks=True):
                    return jobs[0].job_id()
        return None

    @contextmanager
    def faults(self, action: str, refusal: type[BackendError] = BackendError) -> Iterator[None]:
        """Raise qkcore's errors, with `refusal` where the service answered no. They carry no credential."""
        try:
            yield
        except (QiskitError, RequestException) as error:
            text = f"Could not {action} on IBM Quantum: {self.redact(str(error))}"
            fault = next((e for e in islice(_causes(error), 20) if isinstance(e, RequestException)), None)
            if fault is None:
                raise BackendError(f"{text} {_CHECK_ACCOUNT}") from None
            status = None if fault.response is None else fault.response.status_code
            if status == 429:
                raise ThrottledError(text) from None
            if status is None or status == 408 or status >= 500:
                raise TransientError(text) from None
            raise refusal(f"{text} {_CHECK_ACCOUNT}" if status in (401, 403) else text) from None

    def redact(self, text: str) -> str:
        text = text.replace(self._key, "***") if self._key else text
        return re.sub(r"(?<=Bearer )[\w.-]+|(?<=//)[^/@\s]+(?=@)", "***", text)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The SDK hides a request's fault behind errors of its own, which drop the status."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def login(account: str | None, instance: str | None) -> Login:
    """One for each account and process, since a forked process must not share connections."""
    return _login(account, instance, os.getpid(), hash(tuple(map(os.environ.get, _ACCOUNT_VARIABLES))))


@lru_cache(maxsize=8)
def _login(account: str | None, instance: str | None, process: int, environment: int) -> Login:
    return Login(account, instance)

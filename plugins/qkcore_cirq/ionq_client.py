"""cirq-ionq's client, without its retries and with qkcore's errors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cirq_ionq
import requests
from cirq_ionq.ionq_client import _IonQClient

from qkcore.errors import BackendError, ThrottledError, TransientError

_TIMEOUT = 60


class RefusedError(BackendError):
    """IonQ understood a request and did not act on it."""


class Client(_IonQClient):
    """The stock client repeats a POST for an hour, and each repeat after a lost reply is a new, paid job."""

    def __init__(self) -> None:
        try:
            service = cirq_ionq.Service()
        except OSError:
            raise RefusedError("IonQ needs an API key. Set IONQ_API_KEY in the environment.") from None
        self._key = str(service.api_key).strip()
        super().__init__(service.remote_host, self._key)

    def get(self, path: str, **params: Any) -> Any:
        url = f"{self.url}/{path}"
        request = partial(requests.get, url, params, headers=self.headers, timeout=_TIMEOUT)
        return self._make_request(request, {}).json()

    def jobs(self) -> Iterator[dict[str, Any]]:
        """Every job. The stock listing stops at a limit."""
        page = self.get("jobs", limit=100)
        yield from page["jobs"]
        while page.get("next"):
            page = self.get("jobs", limit=100, next=page["next"])
            yield from page["jobs"]

    def _make_request(self, request: Callable[[], requests.Response], json: dict) -> requests.Response:
        try:
            response = request()
        except requests.RequestException as error:  # Its text can hold the headers.
            raise TransientError(f"The connection to IonQ failed ({type(error).__name__}).") from None
        if response.ok:
            return response
        status = response.status_code
        message = f"IonQ answered {status}: {response.text.replace(self._key, '…')[:300]}"
        if status == 429:
            raise ThrottledError(message)
        if status >= 500 or status in (408, 409):
            raise TransientError(message)
        raise RefusedError(f"{message} Check IONQ_API_KEY." if status in (401, 403) else message)

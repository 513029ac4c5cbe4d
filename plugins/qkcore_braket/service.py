"""Sessions and device descriptions from AWS, and its errors as qkcore's."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config
from braket.aws import AwsDevice, AwsSession
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from qkcore.errors import BackendError, InputError, ThrottledError, TransientError, unknown
from qkcore_braket.names import ARNS, arn_of

TOKEN_TAG = "qkcore-token"
_DESCRIPTION_SECONDS = 900
_THROTTLED = ("ThrottlingException", "SlowDown", "ServiceQuotaExceededException")
_DROPPED = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.FlexibleChecksumError,
)


class RefusedError(BackendError):
    """A request was not sent, or AWS understood it and did not act on it."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def translated() -> Iterator[None]:
    """Raise qkcore's errors. An error about a signature can quote credentials, so its text is dropped."""
    try:
        yield
    except exceptions.ClientError as error:
        code, status = (
            error.response["Error"].get("Code", ""),
            error.response["ResponseMetadata"]["HTTPStatusCode"],
        )
        secret = status in (401, 403) or "Signature" in code or "Authorization" in code
        detail = (
            "Check your AWS credentials and permissions."
            if secret
            else error.response["Error"].get("Message")
        )
        message = f"AWS answered {error.operation_name} with {code}: {detail}"
        if status == 429 or code in _THROTTLED:
            raise ThrottledError(message) from None
        raise (
            TransientError(message) if status >= 500 or status == 408 else RefusedError(message, code)
        ) from None
    except _DROPPED as error:
        raise TransientError(f"The connection to AWS failed ({type(error).__name__}).") from None
    except exceptions.BotoCoreError as error:
        raise RefusedError(
            f"The AWS client failed ({type(error).__name__}). Check your credentials and region, as with "
            "aws configure."
        ) from None


def session(arn: str) -> AwsSession:
    """A session in the region of a device or task."""
    return _session(arn.split(":")[3], _context())


@dataclass(frozen=True, eq=False)
class Description:
    """A device as it was at one time. Unlike an `AwsDevice`, it can key a cache."""

    device: AwsDevice


def device(name: str) -> AwsDevice:
    return description(name).device


def description(name: str) -> Description:
    """Of an ARN or short name. It is reused for a few minutes."""
    if not isinstance(name, str) or not (arn := arn_of(name)):
        raise InputError(f"{unknown('Braket device', name, ARNS)} Or give the device's ARN.")
    return _description(arn, _context(), time.time() // _DESCRIPTION_SECONDS)


def _context() -> int:
    """Changes with whatever a session must not outlive: the process, and the SDK's settings."""
    settings = (item for item in os.environ.items() if item[0].startswith(("AWS_", "AMZN_", "BRAKET_")))
    return hash((os.getpid(), *sorted(settings)))


@lru_cache(maxsize=8)
def _session(region: str, context: int) -> AwsSession:
    boto = boto3.Session(region_name=region or os.environ.get("AWS_REGION"))
    if not region and boto.region_name not in AwsDevice.REGIONS:
        boto = boto3.Session(region_name=AwsDevice.REGIONS[0])
    made = AwsSession(boto, config=Config(retries={"total_max_attempts": 1}))
    made.braket_client.meta.events.register(
        "provide-client-params.braket.CreateQuantumTask", _set_client_token
    )
    return made


def _set_client_token(params: dict[str, Any], **event: Any) -> None:
    """`AwsDevice.run` takes no client token, and would send a random one."""
    params["clientToken"] = params["tags"][TOKEN_TAG]


@lru_cache(maxsize=8)
@retry(
    retry=retry_if_exception_type(TransientError),
    wait=wait_exponential(0.2),
    stop=stop_after_attempt(5),
    reraise=True,
)
def _description(arn: str, context: int, period: float) -> Description:
    with translated():
        try:
            return Description(AwsDevice(arn, session(arn)))
        except ValueError as error:
            raise InputError(f"Braket cannot describe that device: {error}. Check the ARN.") from None

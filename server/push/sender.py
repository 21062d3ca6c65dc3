"""The interface that each service's sender has, and what they share."""

import ssl
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple, Protocol

import certifi

from .messages import Message

TIMEOUT = 15
"""Seconds for a whole request. Google asks for at least ten."""


class Outcome(NamedTuple):
    """What to do after an attempt.

    - `sent`: the service accepted the message.
    - `retry`: try later, backing off from `wait` seconds, and not before `retry_after` seconds.
    - `retire`: the address is gone for good, as of `invalid_since` if the service says when.
    - `disable`: keep the address but stop using it, because a wrong setting would look the same.
    - `fail`: give up this message, keep the device, and tell the operator.
    """

    action: Literal["sent", "retry", "retire", "disable", "fail"]
    problem: str | None = None
    """For logs and people, so in our own words: a service's could quote the address."""
    wait: float = 30
    retry_after: float = 0
    invalid_since: int | None = None


SENT = Outcome("sent")


class Refusal(Exception):
    """Ends an attempt before the message is posted."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Sender(Protocol):
    async def send(self, address: Any, message: Message) -> Outcome: ...

    async def close(self) -> None: ...


def tls_context() -> ssl.SSLContext:
    """TLS 1.2 or later, trusting the system's authorities (or SSL_CERT_FILE) and Mozilla's."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def retry_after(headers: Mapping[str, str], now: float, default: float = 0) -> float:
    """The seconds that a reply's Retry-After asks for, as a number or a date."""
    value = headers.get("Retry-After", "").strip()
    try:
        seconds = int(value) if value.isdigit() else parsedate_to_datetime(value).timestamp() - now
    except (ValueError, OverflowError):
        return default
    # No message lives for two days.
    return min(max(seconds, 0), 2 * 86_400)


def unreachable(service: str, error: BaseException) -> Outcome:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return Outcome("retry", f"{service} showed a certificate that this machine does not trust.")
    if isinstance(error, TimeoutError):
        return Outcome("retry", f"{service} did not answer within {TIMEOUT} seconds.")
    return Outcome("retry", f"{service} could not be reached ({type(error).__name__}).")

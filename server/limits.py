"""Stated limits on requests. Each is far above a first sync of ten years."""

import math
import zlib

from flask import Request
from werkzeug.exceptions import RequestEntityTooLarge

from .problems import Problem

MAX_BODY = 32 * 2**20
MAX_SMALL_BODY = 16 * 2**10
"""For every route that takes neither records nor a file."""
MAX_VALUES = 2_000_000
MAX_RECORDS = 200_000
MAX_VALUE_BYTES = 2**20
MAX_NESTING = 32
PAIRING_FAILURES = 10
"""A minute, from one address."""


def read_body(request: Request, limit: int) -> bytes:
    """The body, unpacked if it is gzip. Neither form is read past `limit`."""
    # The rest of the body stays unread, so the connection cannot be used again.
    too_large = Problem(
        "too_large", f"A body may hold {limit:,} bytes, also after gzip.", {"Connection": "close"}
    )
    # One byte over, since a body without a length is cut at the maximum rather than refused.
    request.max_content_length = limit + 1
    try:
        body = request.get_data(cache=False)
    except RequestEntityTooLarge:
        raise too_large from None
    encoding = request.environ.get("HTTP_CONTENT_ENCODING", "identity").lower()
    if encoding == "gzip" and len(body) <= limit:
        inflater = zlib.decompressobj(wbits=31)
        try:
            body = inflater.decompress(body, limit + 1)
        except zlib.error:
            raise Problem("malformed", "The body is not valid gzip.") from None
        if len(body) <= limit and (not inflater.eof or inflater.unused_data):
            raise Problem("malformed", "The body is not one whole gzip stream.")
    elif encoding not in ("identity", "gzip"):
        raise Problem("unsupported_encoding")
    if len(body) > limit:
        raise too_large
    return body


class RateLimit:
    """Counts events for each key in the current minute. Each worker process counts its own."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._started = -math.inf
        self._counts: dict[object, int] = {}

    def check(self, key: object, now: float) -> None:
        if not 0 <= now - self._started < 60:
            self._started, self._counts = now, {}
        count = self._counts.get(key, 0)
        if count >= self._per_minute:
            wait = math.ceil(self._started + 60 - now)
            raise Problem(
                "rate_limited", f"The limit is {self._per_minute} a minute.", {"Retry-After": str(wait)}
            )
        self._counts[key] = count + 1

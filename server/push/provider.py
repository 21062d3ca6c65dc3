"""What the senders for Apple and Google share: a stored key, its short-lived token and an HTTP/2 client."""

import asyncio
import logging
from abc import ABC, abstractmethod
from typing import Any

import httpx

from ..service import Service
from ..store import push_keys
from ..store.push_keys import Bearer
from .sender import TIMEOUT, Outcome, Refusal, tls_context, unreachable

# httpx logs whole URLs, which hold device tokens, and its HTTP/2 library logs headers.
for _library in ("httpx", "httpcore", "hpack"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class Provider(ABC):
    def __init__(self, service: Service, name: str, title: str, http1: bool) -> None:
        stored = service.db.read(push_keys.get, name)
        if stored is None:
            raise Refusal(Outcome("fail", f"This server has no key for {name}."))
        self.service, self.stored_key = service, stored
        self._name, self._title, self._http1 = name, title, http1
        self._bearer = service.db.read(push_keys.bearer, name)
        self._renewing = asyncio.Lock()
        self._setback: tuple[int, Outcome] | None = None
        self._tls = tls_context()
        self._clients: list[httpx.AsyncClient] = []
        self.reconnect()

    @abstractmethod
    async def new_bearer(self) -> Bearer: ...

    async def bearer(self, refused: Bearer | None = None) -> Bearer:
        """The stored token, renewed if it is old or was `refused`. Many requests share one renewal."""
        async with self._renewing:
            now, token = self.service.now(), self._bearer
            if token and token != refused and token.issued_at <= now < token.renew_at:
                return token
            if self._setback and now < self._setback[0]:
                raise Refusal(self._setback[1])
            try:
                return self.keep(await self.new_bearer())
            except Refusal as refusal:
                self._setback = self.service.now() + int(refusal.outcome.wait * 1000), refusal.outcome
                raise

    def keep(self, token: Bearer) -> Bearer:
        if token != self._bearer:
            self.service.db.write(push_keys.keep_bearer, self._name, self.stored_key, token)
        self._bearer = token
        return token

    @property
    def connection(self) -> int:
        return len(self._clients)

    def reconnect(self, failed: int = 0) -> None:
        """Replace connection `failed`, if it is still in use. Requests in flight finish on it."""
        if failed == self.connection:
            self._clients.append(
                httpx.AsyncClient(
                    http1=self._http1, http2=True, verify=self._tls, timeout=None, trust_env=False
                )
            )

    async def post(self, url: str, **request: Any) -> httpx.Response:
        connection = self.connection
        try:
            async with asyncio.timeout(TIMEOUT):
                return await self._clients[-1].post(url, **request)
        except (httpx.HTTPError, OSError) as error:
            self.reconnect(connection)
            raise Refusal(unreachable(self._title, error)) from None

    async def close(self) -> None:
        for client in self._clients:
            await client.aclose()

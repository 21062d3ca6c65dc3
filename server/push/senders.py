"""Choosing a device's sender. Each is made, and its libraries loaded, when it is first needed."""

from ..logs import log
from ..service import Service
from ..store.push_devices import Registration
from .addresses import decode_address
from .messages import Message
from .sender import Outcome, Refusal, Sender


class Senders:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._made: dict[str, Sender] = {}

    async def send(self, to: Registration, message: Message) -> Outcome:
        """Never raises: whatever goes wrong with one message must leave the others alone."""
        if to.address is None:
            return Outcome("retire", to.problem)
        try:
            name = "webpush" if to.service == "webpush" else to.lane
            if name not in self._made:
                self._made[name] = self._make(name)
            return await self._made[name].send(decode_address(to.address), message)
        except Refusal as refusal:
            return refusal.outcome
        except Exception as error:
            log.exception("a push failed", extra={"fields": {"device": to.device}})
            return Outcome("retry", f"Sending failed inside Interictal ({type(error).__name__}).")

    def _make(self, name: str) -> Sender:
        if name == "webpush":
            from .webpush import WebPushSender

            return WebPushSender(self._service)
        if name == "fcm":
            from .fcm import FcmSender

            return FcmSender(self._service)
        from .apns import ApnsSender

        return ApnsSender(self._service, name)

    async def aclose(self) -> None:
        for sender in self._made.values():
            await sender.close()

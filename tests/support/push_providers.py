"""Strict stand-ins for APNs and FCM on loopback. Both speak only HTTP/2 over TLS.

`configure` points a data directory at one. Without it nothing is sent, since the server then has no key.
"""

import asyncio
import json
import re
import secrets
from functools import cache
from urllib.parse import parse_qsl

import h2.config
import h2.connection
import h2.events
import h2.settings
import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from push_services import UNTIMED, Delivery, Inbox, StandIn, pem

APNS_REASONS = {
    400: "BadDeviceToken DeviceTokenNotForTopic IdleTimeout BadCollapseId BadExpirationDate BadMessageId "
    "BadPriority BadTopic DuplicateHeaders InvalidPushType MissingDeviceToken MissingTopic "
    "PayloadEmpty TopicDisallowed",
    403: "ExpiredProviderToken UnrelatedKeyIdInToken InvalidProviderToken MissingProviderToken "
    "BadEnvironmentKeyIdInToken BadCertificate BadCertificateEnvironment Forbidden",
    404: "BadPath",
    405: "MethodNotAllowed",
    410: "Unregistered ExpiredToken",
    413: "PayloadTooLarge",
    429: "TooManyRequests TooManyProviderTokenUpdates",
    500: "InternalServerError",
    503: "ServiceUnavailable Shutdown",
}
APNS_STATUS = {reason: status for status, reasons in APNS_REASONS.items() for reason in reasons.split()}
FCM_STATUS = {
    "INVALID_ARGUMENT": 400,
    "THIRD_PARTY_AUTH_ERROR": 401,
    "SENDER_ID_MISMATCH": 403,
    "UNREGISTERED": 404,
    "QUOTA_EXCEEDED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
}


class _Http2(asyncio.Protocol):
    """Like APNs, it allows one stream until a request has got past authentication."""

    def __init__(self, service):
        self.service, self.streams, self.trusted = service, {}, False
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(False, header_encoding="utf-8"))
        self.h2.local_settings = h2.settings.Settings(
            False, {h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: 1}
        )

    def connection_made(self, transport):
        self.transport = transport
        if transport.get_extra_info("ssl_object").selected_alpn_protocol() != "h2":
            self.service.violations.append("HTTP/2 was not negotiated")
        self.h2.initiate_connection()
        transport.write(self.h2.data_to_send())

    def data_received(self, data):
        for event in self.h2.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                self.streams[event.stream_id] = event.headers, bytearray()
            elif isinstance(event, h2.events.DataReceived):
                self.streams[event.stream_id][1].extend(event.data)
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamEnded):
                self.take(event.stream_id, *self.streams.pop(event.stream_id))
        self.transport.write(self.h2.data_to_send())

    def take(self, stream, headers, body):
        try:
            assert len(dict(headers)) == len(headers) and dict(headers)[":method"] == "POST"
            reply = self.service.answer(dict(headers), bytes(body))
        except Exception as error:
            self.service.violations.append(repr(error))
            reply = 400, None, {}
        asyncio.get_running_loop().call_later(self.service.latency, self.reply, stream, *reply)

    def reply(self, stream, status, document, headers):
        if self.transport.is_closing():
            return
        self.h2.send_headers(stream, [(":status", str(status)), *headers.items()])
        self.h2.send_data(stream, b"" if document is None else json.dumps(document).encode(), end_stream=True)
        if not self.trusted and status not in (401, 403):
            self.trusted = True
            self.h2.update_settings({h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: 1000})
        self.transport.write(self.h2.data_to_send())


class _Provider(StandIn):
    protocols = ("h2",)

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.tokens = {}
        """Every bearer token that was accepted, and when it was made."""

    def protocol_factory(self):
        return lambda: _Http2(self)


class ApnsService(_Provider):
    """A reply in an inbox's `replies` is a reason, or a reason and further fields of the body."""

    KEY_ID, TEAM_ID, TOPIC = "ABC123DEFG", "DEF123GHIJ", "org.example.diary"
    key = ec.generate_private_key(ec.SECP256R1())

    def configure(self, cli, data, key=None, topic=TOPIC, environment="production"):
        path = data.parent / "AuthKey.p8"
        path.write_bytes(pem(key or self.key))
        ids = ("--key-id", self.KEY_ID, "--team-id", self.TEAM_ID, "--topic", topic)
        cli("push", "apns", path, "--data", data, *ids, "--environment", environment, "--url", self.url)

    def subscribe(self, environment="production"):
        token = secrets.token_hex(32 if len(self.inboxes) % 2 else 80)
        self.inboxes[token] = Inbox({"service": "apns", "token": token, "environment": environment})
        return self.inboxes[token]

    def answer(self, headers, body):
        inbox = self.inboxes.get(re.fullmatch(r"/3/device/([0-9a-f]+)", headers[":path"])[1])
        if inbox:
            inbox.requests += 1
        refusal = self._refusal(headers, inbox) or (inbox.replies and inbox.replies.popleft())
        if refusal:
            reason, more = refusal if isinstance(refusal, tuple) else (refusal, {})
            gone = {"timestamp": int(self.clock() * 1000)} if APNS_STATUS[reason] == 410 else {}
            return APNS_STATUS[reason], {"reason": reason} | gone | more, {}
        content, expires = json.loads(body), int(headers["apns-expiration"])
        assert len(body) <= 4096 and "content-encoding" not in headers
        assert headers["apns-push-type"] == "alert" and headers["apns-priority"] in ("1", "5", "10")
        assert len(headers["apns-collapse-id"].encode()) <= 64 and expires > self.clock()
        content |= content.pop("aps")["alert"]
        inbox.deliveries.append(
            Delivery(content, headers, headers["apns-collapse-id"], self.clock(), expires, body)
        )
        return 200, None, {}

    def _refusal(self, headers, inbox):
        if self.down:
            return "ServiceUnavailable"
        token = re.fullmatch(r"bearer (\S+)", headers["authorization"])[1]
        if token not in self.tokens:
            try:
                claims = jwt.decode(token, self.key.public_key(), ["ES256"], UNTIMED, issuer=self.TEAM_ID)
            except jwt.InvalidTokenError:
                return "InvalidProviderToken"
            assert jwt.get_unverified_header(token)["kid"] == self.KEY_ID and type(claims["iat"]) is int
            assert claims["iat"] <= self.clock()
            assert claims["iat"] - max(self.tokens.values(), default=0) >= 1200, "renewed within 20 minutes"
            self.tokens[token] = claims["iat"]
        assert self.clock() - self.tokens[token] <= 3600, "a token older than an hour"
        if inbox is None:
            return "BadDeviceToken"
        return None if headers["apns-topic"] == self.TOPIC else "DeviceTokenNotForTopic"


@cache
def rsa_key(_name="own"):
    return rsa.generate_private_key(65537, 2048)


class FcmService(_Provider):
    """A reply in an inbox's `replies` is a code or a bare status, alone or with headers."""

    PROJECT, EMAIL = "diary-app", "sender@diary-app.example"
    token_status = 200
    token_requests = 0

    def configure(self, cli, data, key=None):
        account = {
            "type": "service_account",
            "project_id": self.PROJECT,
            "private_key_id": "first",
            "private_key": pem(key or rsa_key()).decode(),
            "client_email": self.EMAIL,
            "token_uri": f"{self.url}/token",
        }
        path = data.parent / "account.json"
        path.write_text(json.dumps(account))
        cli("push", "fcm", path, "--data", data, "--url", self.url)

    def subscribe(self, target="fid"):
        id_ = secrets.token_urlsafe(16) + (
            ":APA91b" + secrets.token_urlsafe(100) if target == "token" else ""
        )
        self.inboxes[target, id_] = Inbox({"service": "fcm", target: id_})
        return self.inboxes[target, id_]

    def answer(self, headers, body):
        if headers[":path"] == "/token":
            return self._grant(headers, dict(parse_qsl(body.decode())))
        assert headers[":path"] == f"/v1/projects/{self.PROJECT}/messages:send"
        assert headers["content-type"] == "application/json"
        message = json.loads(body)["message"]
        (target,) = message.keys() - {"notification", "data", "android", "apns"}
        inbox = self.inboxes[target, message[target]]
        inbox.requests += 1
        issued = self.tokens.get(re.fullmatch(r"Bearer (\S+)", headers["authorization"])[1])
        if issued is None:
            return self._error(401)
        assert self.clock() - issued < 3599, "an expired token"
        if self.down or inbox.replies:
            reply = "UNAVAILABLE" if self.down else inbox.replies.popleft()
            return self._error(*(reply if isinstance(reply, tuple) else [reply]))
        data, android = message["data"], message["android"]
        assert all(type(value) is str for value in data.values()) and len(body) <= 4096
        assert not any(name in ("from", "gcm") or name.startswith("google") for name in data)
        ttl = int(re.fullmatch(r"(\d+)s", android["ttl"])[1])
        assert ttl <= 28 * 86_400 and android["priority"] in ("normal", "high") and android["collapse_key"]
        now, tag = self.clock(), android["notification"]["tag"]
        inbox.deliveries.append(Delivery(data | message["notification"], headers, tag, now, now + ttl, body))
        return 200, {"name": f"projects/{self.PROJECT}/messages/{len(inbox.deliveries)}"}, {}

    def _grant(self, headers, form):
        self.token_requests += 1
        assert headers["content-type"] == "application/x-www-form-urlencoded"
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        try:
            key, audience = rsa_key().public_key(), f"{self.url}/token"
            claims = jwt.decode(
                form["assertion"], key, ["RS256"], UNTIMED, audience=audience, issuer=self.EMAIL
            )
        except jwt.InvalidSignatureError:
            return 400, {"error": "invalid_grant"}, {}
        assert claims["scope"] == "https://www.googleapis.com/auth/firebase.messaging"
        assert claims["iat"] <= self.clock() < claims["exp"] <= claims["iat"] + 3600
        if self.token_status != 200:
            return self.token_status, None, {}
        token = f"ya29.{secrets.token_urlsafe()}"
        self.tokens[token] = self.clock()
        return 200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}, {}

    def _error(self, code, headers=None):
        status, details = FCM_STATUS.get(code, code), []
        if code == "INVALID_ARGUMENT":
            violations = [{"field": "message.token", "description": "Invalid registration token"}]
            details.append(
                {"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": violations}
            )
        if code in FCM_STATUS:
            details.append(
                {"@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", "errorCode": code}
            )
        return status, {"error": {"code": status, "message": "Refused", "details": details}}, headers or {}

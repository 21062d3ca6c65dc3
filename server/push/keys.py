"""The credentials that each service wants. Only making or checking one loads the cryptography library."""

import re
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from ...schema.errors import InputError
from ..service import Service
from ..store import push_devices, push_keys
from ..store.database import Connection, Database
from .addresses import Environment, to_base64

APNS_URLS = {"production": "https://api.push.apple.com", "sandbox": "https://api.sandbox.push.apple.com"}
FCM_URL = "https://fcm.googleapis.com"


class VapidKey(Struct):
    private_key: str
    public_key: str
    """The uncompressed point in base64url: a browser's `applicationServerKey`."""


class ApnsKey(Struct):
    private_key: str
    key_id: str
    team_id: str
    topic: str
    url: str


class FcmKey(Struct):
    """The fields of a Google service account's file that are needed, and where messages go."""

    private_key: str
    client_email: str
    project_id: str
    token_uri: str
    private_key_id: str = ""
    url: str = FCM_URL


def vapid(db: Database) -> VapidKey:
    """The server's Web Push key, made on first use. Every subscription is bound to it, so it never changes."""
    content = db.read(push_keys.get, "webpush") or db.write(push_keys.add, "webpush", _new_vapid())
    return msgspec.json.decode(content, type=VapidKey)


def _new_vapid() -> str:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    point = key.public_key().public_bytes(forms.Encoding.X962, forms.PublicFormat.UncompressedPoint)
    return msgspec.json.encode(VapidKey(private.decode(), to_base64(point))).decode()


def set_apns(service: Service, environment: Environment, key: ApnsKey) -> None:
    from cryptography.hazmat.primitives.asymmetric import ec

    loaded = _load(key.private_key)
    if not (isinstance(loaded, ec.EllipticCurvePrivateKey) and isinstance(loaded.curve, ec.SECP256R1)):
        raise InputError("That is not an APNs key. Use the AuthKey_….p8 file from Apple's developer site.")
    if not all(re.fullmatch(r"[A-Z0-9]{10}", id_) for id_ in (key.key_id, key.team_id)):
        raise InputError("Apple's key id and team id are each ten capital letters and digits.")
    if not re.fullmatch(r"[A-Za-z0-9.-]+", key.topic):
        raise InputError("The topic is the app's bundle id, such as org.example.diary.")
    _store(service, f"apns-{environment}", key, key.url)


def set_fcm(service: Service, account_file: bytes, url: str = FCM_URL) -> FcmKey:
    from cryptography.hazmat.primitives.asymmetric import rsa

    try:
        key = msgspec.structs.replace(msgspec.json.decode(account_file, type=FcmKey), url=url)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"That is not a service account's key file ({error}). Firebase's console makes one under "
            "Project settings, Service accounts."
        ) from None
    if not isinstance(_load(key.private_key), rsa.RSAPrivateKey):
        raise InputError("The file's `private_key` is not an RSA key.")
    _store(service, "fcm", key, key.url, key.token_uri)
    return key


def _load(pem: str) -> Any:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        return load_pem_private_key(pem.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def _store(service: Service, name: str, key: ApnsKey | FcmKey, *urls: str) -> None:
    for url in urls:
        try:
            parts = urlsplit(url)
            usable = parts.scheme == "https" and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"{url!r} is not an HTTPS URL.")

    def store(connection: Connection) -> None:
        push_keys.replace(connection, name, msgspec.json.encode(key).decode())
        push_devices.revive(connection, name, service.now())

    service.db.write(store)

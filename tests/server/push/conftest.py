from contextlib import closing
from datetime import datetime

import pytest
from phones import Local
from push_providers import ApnsService, FcmService
from push_services import WebPushService, make_certificate

from interictal.server.push.delivery import send_due


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls") / "loopback.pem")


@pytest.fixture(autouse=True)
def environment(monkeypatch, certificate):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("INTERICTAL_PUSH_ALLOW_HOSTS", "127.0.0.1")
    # Mozilla's list takes longer to load than most of these tests take to run.
    monkeypatch.setattr("certifi.where", lambda: str(certificate))


@pytest.fixture
def server(data):
    with closing(Local(data, push_allow_hosts="127.0.0.1")) as local:
        yield local


@pytest.fixture
def run(server):
    """Moves the clock to an ISO instant or on by some seconds, and sends what is due. Returns the counts."""

    def run(when=0):
        server.time = (
            datetime.fromisoformat(when).timestamp() if isinstance(when, str) else server.time + when
        )
        return dict(send_due(server.service).counts)

    return run


@pytest.fixture
def web(server, certificate):
    with WebPushService(certificate, lambda: server.time) as service:
        yield service


@pytest.fixture
def apns(server, certificate, cli):
    with ApnsService(certificate, lambda: server.time) as service:
        service.configure(cli, server.directory)
        yield service


@pytest.fixture
def fcm(server, certificate, cli):
    with FcmService(certificate, lambda: server.time) as service:
        service.configure(cli, server.directory)
        yield service

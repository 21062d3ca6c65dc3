"""`interictal push` and `serve`, as an operator runs them."""

import json

import pytest
from phones import day, entry
from push_services import WebPushService


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("INTERICTAL_PUSH_ALLOW_HOSTS", "127.0.0.1")
    with WebPushService() as service:
        yield service


@pytest.mark.parametrize("clock", ["08:05", "12:00"])
def test_one_score_a_day_at_any_instant(live, web, cli, clock):
    phone = live.phone(timezone="Asia/Tokyo")
    inbox = web.register(phone)
    phone.push(*(entry(f"e{n}", -n, migraine=n % 7 == 0, stress=n % 5) for n in range(30)))

    def sent(offset, clock):
        at = f"{day(offset)}T{clock}+09:00"
        return json.loads(cli("push", "--data", live.directory, "--at", at, "--json").stdout)["sent"]

    assert [sent(1, "07:59"), sent(1, clock), sent(1, clock), sent(1, "23:00")] == [0, 1, 0, 0]
    (message,) = inbox.messages
    stored = phone.rows("forecasts")[f"{day(1)}-evening"]
    for name in ("date", "risk", "low", "high", "usual_rate", "basis"):
        assert message[name] == stored[name]
    assert message["risk"] == pytest.approx(phone.state()["next_day_risk"], abs=1e-6)
    assert message["title"] == f"Migraine risk today: {message['risk']:.0%}"
    assert "not a diagnosis" in message["body"]
    assert sent(2, clock) == 1
    assert [message["date"] for message in inbox.messages] == [day(1), day(2)]

"""From a stranger's phone to erasure, and what a removed phone keeps."""

import time
from contextlib import nullcontext

import pytest
from issuers import issuer
from phones import day
from push_services import WebPushService

from interictal.server.accounts import invitations, lifecycle
from interictal.server.http.limits import MAX_IN_FLIGHT
from interictal.server.push.delivery import send_due
from interictal.server.store import people

SECRET = "walrus"


def notes(app):
    return {each["note"] for each in app.records("entries")}


def revoke(world, app):
    device = app.account()["this_device"]
    return lambda: world.owner.request("DELETE", f"/v1/devices/{device}").raise_for_status()


def sign_in(app, provider):
    asked = "new Promise((ask) => (phone.entering = client.signIn((nonce) => new Promise((give) => {"
    nonce = app.run(asked + "phone.give = give; ask(nonce); }))))")
    return app.run("(phone.give(x), phone.entering)", provider.id_token("ada", nonce))


@pytest.mark.parametrize("way", ["invitation", "oidc"])
def test_the_whole_way(world, way):
    with issuer() if way == "oidc" else nullcontext() as provider, WebPushService() as push:
        world.server.time = time.time()
        settings = (
            {"oidc_issuer": provider.url, "oidc_clients": "diary"} if provider else {"sign_up": "invitation"}
        )
        world.restart(push_allow_hosts="127.0.0.1", **settings)
        service, lost = world.server.service, world.app(paired=False, runtime=True)
        if provider:
            admission = sign_in(lost, provider)
        else:
            invitation = service.db.write(invitations.add, 1, 7, service.now())
            admission = lost.signUp({"invitation": invitation.code})
        assert admission["created"]
        assert admission["recoveryCode"] not in lost.stored()

        lost.answer(lost.today(), "pm", {"migraine": True, "note": SECRET})
        ours, inbox, uid = lost.forecast(), push.subscribe(), lost.account()["uid"]
        assert lost.registerPush(inbox.address)["registered"]
        lost.sync()
        now, world.server.time = world.server.time, (world.server.time // 86_400 + 1) * 86_400 + 8.1 * 3600
        push.clock = lambda: world.server.time
        send_due(service)
        assert inbox.messages[-1]["risk"] == pytest.approx(ours["risk"], abs=1e-5)
        world.server.time = now

        new = world.app(paired=False)
        new.drop = lambda request: request["url"].endswith("/recover") and "after"
        with pytest.raises(new.Refusal, match="needs a connection"):
            new.recover(admission["recoveryCode"])
        new.drop = lambda request: None
        assert new.recover(admission["recoveryCode"])["recoveryCode"] not in (None, admission["recoveryCode"])
        assert notes(new) == {SECRET}
        if provider:
            assert not sign_in(third := world.app(paired=False), provider)["created"]
            assert notes(third) == {SECRET}
        new.revokeDevice(next(each["id"] for each in new.account()["devices"] if each["name"] == lost.name))
        assert lost.sync()["revoked"]
        assert SECRET not in lost.stored()

        new.erase()
        lost.sync()
        assert service.db.read(people.with_uid, uid) is None
        assert all(uid not in app.stored() and SECRET not in app.stored() for app in (lost, new))


def test_open_sign_up_and_signing_out_lose_nothing(world):
    world.restart(sign_up="open")
    app = world.app(paired=False)
    code = app.signUp()["recoveryCode"]
    app.answer(day(0), "am", {"note": SECRET})
    for refused in (app.signUp, lambda: app.pair(world.code())):
        with pytest.raises(app.Refusal) as raised:
            refused()
        assert raised.value.code == "other_diary"
    app.answer(day(0), "pm", {"note": "unsent"})
    app.drop = lambda request: "before"
    with pytest.raises(app.Refusal, match="needs a connection"):
        app.signOut()
    app.drop = lambda request: None
    app.signOut()
    assert SECRET not in app.stored()
    app.recover(code)
    assert notes(app) == {SECRET, "unsent"}


def test_a_revoked_phone_keeps_nothing_readable_and_loses_nothing_even_in_a_restore(world):
    app = world.app()
    saved, remove = world.back_up(), revoke(world, app)
    app.answer(day(-1), "pm", {"note": f"synced {SECRET}"})
    app.sync()
    app.answer(day(0), "am", {"note": f"unsent {SECRET}"})
    remove()
    app.drop = lambda request: "/seal" in request["url"] and "after"
    assert (app.sync()["revoked"], notes(app)) == (True, set())
    app.drop = lambda request: None
    app.sync()
    assert SECRET not in app.stored()
    assert world.owner.name not in app.stored()
    world.restart(saved)
    app.pair(world.code())
    assert {row["note"] for row in world.owner.rows().values()} == {f"synced {SECRET}", f"unsent {SECRET}"}


@pytest.mark.parametrize("removal", ["revoked", "erased"])
def test_a_removed_diary_joins_no_other(world, removal):
    app, other = world.app(), world.server.phone()
    app.answer(day(0), "am", {"note": SECRET})
    revoke(world, app)() if removal == "revoked" else lifecycle.erase(
        world.server.service, world.owner.person
    )
    choice = "replace" if removal == "revoked" else "add"
    app.run(f"client.pair(x, {{ choose: async () => '{choice}' }})", world.code(other))
    assert (app.status()["synced"], other.rows()) == (True, {})
    assert SECRET not in app.stored()


def test_a_sealed_copy_goes_only_at_the_persons_word(world):
    app, other = world.app(), world.server.phone()
    saved, remove = world.back_up(), revoke(world, app)
    app.answer(day(0), "am", {"note": SECRET})
    app.sync()
    remove()
    app.sync()
    # Nothing was unsent, and yet this is now the only copy.
    world.restart(saved)
    for call in ("pair(x)", "pair(x, { choose: async () => 'add' })", "signOut()"):
        with pytest.raises(app.Refusal) as raised:
            app.run(f"client.{call}", world.code(other))
        assert raised.value.code == ("unauthorized" if call == "signOut()" else "other_diary")
    app.pair(world.code())
    assert {row["note"] for row in world.owner.rows().values()} == {SECRET}


def test_a_phone_that_is_revoked_while_the_person_chooses_keeps_what_they_wanted_added(world):
    app, other = world.app(), world.server.phone()
    remove = revoke(world, app)
    choose = "() => new Promise((give) => ask(void (phone.give = give)))"
    app.run(
        f"new Promise((ask) => (phone.entering = client.pair(x, {{ choose: {choose} }})))", world.code(other)
    )
    app.answer(day(0), "am", {"note": SECRET})
    remove()
    status = app.sync()
    assert (status["revoked"], status["unsent"]) == (True, 1)
    with pytest.raises(app.Refusal, match="another diary"):
        app.run("(phone.give('add'), phone.entering)")
    app.pair(world.code())
    assert notes(app) == {SECRET}


def test_only_a_revoked_token_seals_and_only_its_diary_unseals(server):
    owner, revoked, other = server.phone("ada"), server.phone("ada"), server.phone("bo")
    account = revoked.get("/v1/account")
    seal = {"params": {"uid": account["uid"]}, "content": b"[1]"}
    assert revoked.request("POST", "/v1/seal", **seal).status_code == 401
    owner.request("DELETE", f"/v1/devices/{account['this_device']}")
    server.app.context.in_flight.add(0, MAX_IN_FLIGHT)
    assert revoked.request("POST", "/v1/seal", **seal).status_code == 429
    server.app.context.in_flight.add(0, -1)
    revoked.request("POST", "/v1/seal", **seal).raise_for_status()
    sealed = revoked.request("POST", "/v1/seal", **seal).raise_for_status().content
    replies = [phone.request("POST", "/v1/unseal", content=sealed) for phone in (revoked, other, owner)]
    assert ([reply.status_code for reply in replies], replies[-1].content) == ([401, 422, 200], b"[1]")
    assert owner.request("POST", "/v1/unseal", content=b"x").status_code == 422


def test_a_hanging_connection_times_out_and_the_status_says_so(world):
    app = world.app()
    assert app.status()["synced"]
    app.run("phone.open({ timeout: 20, fetch: () => new Promise(() => {}) })")
    assert not app.status()["synced"]
    status = app.sync()
    assert (status["synced"], status["problem"]["code"]) == (False, "offline")


@pytest.mark.parametrize("way", ["pair", "signUp"])
def test_a_lost_reply_spends_no_link_and_no_invitation(world, way):
    world.restart(sign_up="invitation")
    service, app, other = world.server.service, world.app(paired=False), world.app(paired=False)
    invitation = service.db.write(invitations.add, 1, 7, service.now())
    given = world.code() if way == "pair" else {"invitation": invitation.code}
    app.drop = lambda request: "after"
    with pytest.raises(app.Refusal, match="needs a connection"):
        getattr(app, way)(given)
    with pytest.raises(app.Refusal, match="used"):
        getattr(other, way)(given)
    app.drop = lambda request: None
    app.restart()
    getattr(app, way)(given)
    assert app.status()["synced"]


def test_a_connection_that_drops_after_the_link_is_spent_locks_nobody_out(world):
    app = world.app(paired=False)
    app.drop = lambda request: request["method"] == "GET" and "before"
    app.pair(world.code())
    app.drop = lambda request: None
    assert app.sync()["synced"]


STALE_TAB = """(async () => {
  const diary = (uid) => ({ rows: [], meta: { account: { uid }, token: uid, revision: uid } });
  let stored = diary("ada");
  const commit = async ({ revision, put }) => revision === stored.meta.revision && (stored.rows.push(...put), true);
  await phone.open({ storage: { load: async () => stored, commit } });
  stored = diary("bo");
  return [await phone.client.answer(x, "am", { migraine: true }).catch(({ message }) => message), stored.rows];
})()"""


def test_a_tab_that_missed_a_change_of_diary_writes_nothing_into_the_new_one(world):
    refusal, rows = world.app(paired=False).run(STALE_TAB, day(0))
    assert rows == []
    assert "another diary" in refusal

import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from ntf.access.tables import audit
from ntf.deliveries.tables import deliveries
from ntf.net.addresses import AddressGuard
from ntf.webhooks import endpoints
from ntf.webhooks.models import Rotation
from ntf.webhooks.posting import Poster
from ntf.webhooks.tables import webhook_endpoints
from tests.support.deliveries import one_round, stored
from tests.support.org import Org
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe

HERE = "http://127.0.0.1/hook"


async def test_a_secret_is_shown_once_and_stored_encrypted(idle_org, owner, endpoint):
    async with idle_org.tx() as tx:
        rows = [*await tx.all(sa.select(webhook_endpoints)), *await tx.all(sa.select(audit))]
    seen = [(await owner.get(path)).text for path in ("/webhooks", endpoint["path"])]
    assert all(endpoint["id"] in text for text in seen)
    assert endpoint["secret"].startswith("whsec_")
    assert endpoint["secret"][6:] not in str([seen, [tuple(row) for row in rows]])


async def test_a_change_leaves_omitted_fields_alone(owner, endpoint):
    await owner.patch(endpoint["path"], json={"description": "Payroll", "enabled": False})
    changed = (await owner.put(endpoint["path"], json={"event_types": ["*"]})).json()
    assert (changed["url"], changed["description"]) == (endpoint["url"], "Payroll")
    assert (changed["event_types"], changed["disabled_reason"]) == (["*"], "manual")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("url", url) for url in ("", "ftp://127.0.0.1", "http://", "http://127.0.0.1:0/")),
        *(("url", url) for url in ("http://a:b@127.0.0.1/", "http://127.0.0.1:99999", "http://[")),
        *(("url", url) for url in (HERE + "\0", HERE + "\r\nX: y", HERE + "#x", HERE * 200)),
        *(("event_types", types) for types in ([], ["a b"], ["*.x"], ["a\0"], ["a"] * 101, "a")),
    ],
)
async def test_bad_input_names_its_field(owner, field, value):
    response = await owner.post("/webhooks", json={"url": HERE, "event_types": ["*"], field: value})
    assert response.status_code == 422
    assert response.json()["errors"][0]["field"].startswith(field)


@pytest.mark.parametrize("address", ["10.1.2.3", "169.254.10.10", "100.64.0.1", "fd00::1"])
async def test_a_name_that_resolves_to_no_public_address_is_refused(
    idle_org, owner, endpoint, monkeypatch, address
):
    async def resolver(host):
        return [address]

    monkeypatch.setattr(idle_org.runtime.resource(Poster), "guard", AddressGuard((), resolver))
    body = {"url": "https://hooks.test/", "event_types": ["*"]}
    for response in (
        await owner.post("/webhooks", json=body),
        await owner.patch(endpoint["path"], json=body),
    ):
        assert (response.status_code, response.json()["code"]) == (422, "address_not_public")


async def test_only_the_owner_of_that_tenant_manages_an_endpoint(idle_org, endpoint):
    stranger = await (await Org.create(idle_org.runtime, idle_org.app)).person("omar")
    admin = await idle_org.person("ada")
    since = {"since": "2020-01-01T00:00:00Z"}
    for method, tail, body in [
        ("GET", "", None),
        ("PATCH", "", {"enabled": False}),
        ("DELETE", "", None),
        ("POST", "/test", None),
        ("POST", "/rotate-secret", None),
        ("POST", "/replay", since),
        ("GET", "/deliveries", None),
    ]:
        answers = [
            await c.request(method, endpoint["path"] + tail, json=body) for c in (admin, stranger)
        ]
        assert [answer.status_code for answer in answers] == [403, 404], (method, tail)


async def test_a_tenant_has_a_limited_number_of_endpoints(idle_org, owner):
    for _ in range(endpoints.MAX_ENDPOINTS):
        await subscribe(idle_org, HERE)
    response = await owner.post("/webhooks", json={"url": HERE, "event_types": ["*"]})
    assert response.json()["code"] == "too_many_endpoints"


@pytest.mark.parametrize(
    ("ago", "overlap_hours", "old_still_signs"),
    [
        (timedelta(hours=23.9), 24, True),
        (timedelta(hours=24.1), 24, False),
        (timedelta(), 0, False),
    ],
)
async def test_a_rotated_secret_signs_until_its_overlap_ends(
    idle_org, endpoint, receiver, ago, overlap_hours, old_still_signs
):
    async with idle_org.tx() as tx:
        then = tx.now - ago
    async with idle_org.tx(now=then) as tx:
        rotation = Rotation(overlap_hours=overlap_hours)
        caller = idle_org.caller("omar")
        new = await endpoints.rotate_secret(idle_org.runtime, tx, caller, endpoint["id"], rotation)
    await publish(idle_org)
    await idle_org.drain("event")
    await one_round(idle_org)

    [request] = receiver.requests
    assert Webhook(new.secret).verify(request.body, request.headers)
    if old_still_signs:
        assert Webhook(endpoint["secret"]).verify(request.body, request.headers)
    else:
        with pytest.raises(WebhookVerificationError):
            Webhook(endpoint["secret"]).verify(request.body, request.headers)


async def test_deleting_an_endpoint_ends_its_queue_and_no_other(
    idle_org, owner, endpoint, receiver
):
    kept = await subscribe(idle_org, receiver.url + "/kept")
    await publish(idle_org, 3)
    await idle_org.drain("event")
    assert (await owner.delete(endpoint["path"])).status_code == 204
    await one_round(idle_org)

    ended = await stored(idle_org, endpoint_id=endpoint["id"])
    assert [(row.status, row.reason) for row in ended] == [("CANCELLED", "endpoint_deleted")] * 3
    assert [row.status for row in await stored(idle_org, endpoint_id=kept["id"])] == ["SENT"] * 3
    assert {request.path for request in receiver.requests} == {"/hook/kept"}


async def test_a_deletion_waits_for_an_attempt_that_is_being_recorded(idle_org, owner, endpoint):
    await owner.post(f"{endpoint['path']}/test")
    waiters = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    async with idle_org.tx() as recording:
        await recording.execute(sa.select(deliveries).with_for_update())
        deleting = asyncio.create_task(owner.delete(endpoint["path"], headers={"If-Match": "*"}))
        await eventually(lambda: recording.scalar(waiters))
        await recording.execute(sa.select(webhook_endpoints).with_for_update(nowait=True))
    assert (await deleting).status_code == 204

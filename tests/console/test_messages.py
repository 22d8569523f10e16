"""Admins find out why a message did not arrive, follow alerts, choose events and word notices."""

import ast
import html
import re
from typing import get_args

import pytest

from api.console.wording.labels import CODES
from ntf.access.permissions import Permission
from ntf.approvals.tables import instances
from ntf.channels.provider import Channel, Dead
from ntf.channels.recipients import suppressions
from ntf.channels.recipients.reach import Unreachable
from ntf.deliveries.cures import CURES, Place
from ntf.notices.intake.subscriptions import shipped_subscriptions
from ntf.notices.types.catalog import shipped_types
from ntf.outbox.event_types import EVENT_TYPES, unknown_events
from ntf.webhooks.rules import TEST_EVENT
from tests.console.support import text_of
from tests.console.texts import ROOT
from tests.support import desk as approvals
from tests.support.notices import Desk, schema
from tests.support.webhooks import subscribe

ADMIN = "/console/admin"
NOWHERE = "http://127.0.0.1:1/hook"  # It is saved, and nothing is sent.


@pytest.fixture
def org(idle_org):
    return idle_org


@pytest.fixture
async def desk(org):
    made = Desk(org, await org.service("payroll"))
    await made.declare()
    return made


def link(page, text):
    return html.unescape(re.search(rf'href="([^"]+)">{text}</a>', page.text)[1])


async def history(org, path="", **filters):
    answer = await (await org.person("ada")).get(f"/deliveries{path}", params=filters)
    return answer.json()["items"]


async def stored_request(org):
    """A real one, since its page must open. It has all the problems that alerts tell of."""
    desk = await approvals.Desk.open(org)
    id = (await desk.start())["id"]
    troubles = dict.fromkeys(("stuck", "handler_failed", "handler_held"), True)
    async with org.tx() as tx:
        await tx.execute(instances.update().values(status="BLOCKED", **troubles))
    return id


async def test_an_opt_out_is_a_row_that_says_who_can_undo_it(org, desk, surf):
    await desk.prefer("pia", channels={"EMAIL": False})
    await desk.send(["pia"])

    [row] = await history(org, person_id="pia", channel="EMAIL")
    assert (row["status"], row["obstacle"]) == ("SKIPPED", "channel_preference")
    assert "Only they can" in row["advice"]
    page = await (await surf("ada")).get(f"{ADMIN}/history/deliveries/{row['id']}")
    assert row["advice"] in text_of(page)


async def test_a_suppressed_message_says_why_and_leads_to_that_address_alone(org, desk, surf):
    async with org.tx() as tx:
        for person in ("pia", "eve"):
            dead = Dead("no_such_mailbox")
            await suppressions.stop_using(tx, Channel.EMAIL, org.email(person), dead)
    await desk.send(["pia"])
    [row] = await history(org, person_id="pia", channel="EMAIL")
    ada = await surf("ada")

    page = await ada.get(f"{ADMIN}/history/deliveries/{row['id']}")
    assert "There is no such mailbox" in text_of(page)
    listed = await ada.get(link(page, "See the suppressed address"))
    assert re.findall(r"\w+(?=@)", text_of(listed)) == ["pia"]
    await ada.submit(re.search(r'action="([^"]+/clear)"', listed.text)[1])
    assert "no longer suppressed" in text_of(await ada.get(page.url))


async def test_what_left_no_delivery_is_listed_for_its_recipient(org, desk, surf):
    await desk.declare(channels={"supported": ["IN_APP", "EMAIL"], "default": ["IN_APP"]})
    for _ in range(2):
        await desk.send(["hana"], occurrence="May")
    await desk.send(["hana"])
    await desk.send(["hana", "eve"], exclude=["hana"])
    await desk.send(data={}, audience={"roles": ["hr_manager"]})
    await desk.change_person("hana", status="INACTIVE")
    await desk.send(["hana"])
    ada = await surf("ada")
    await ada.submit(f"{ADMIN}/notices/types/{desk.type}/enabled", {"enabled": "false"})
    await desk.send(["hana"])

    found = await history(org, "/omissions", person_id="hana")
    assert {(one["channel"], one["reason"]): one["count"] for one in found} == {
        ("EMAIL", "not_a_default"): 2,
        (None, "duplicate_occurrence"): 1,
        (None, "excluded"): 1,
        (None, "request_invalid"): 1,
        (None, "isolation_refused"): 1,
        (None, "type_disabled"): 1,
    }
    assert await history(org, "/omissions", person_id="max") == []
    page = await ada.get(f"{ADMIN}/history?person_id=hana&channel=EMAIL")
    assert all(one["advice"] in text_of(page) for one in found)
    for text in ("Open their profile", "Open the notices", "Open the notice request"):
        assert (await ada.get(link(page, text))).status_code == 200


def test_every_reason_has_a_label_and_a_cure():
    sent_anyway = {"default", "mandatory", "fallback"}
    assert {*CODES["delivery"], *Unreachable} - sent_anyway <= CURES.keys()
    assert {reason for reason in CURES if not reason.startswith("smtp_")} <= {*CODES["delivery"]}
    assert {cure.place for cure in CURES.values()} == {None, *get_args(Place)}


async def test_every_alert_opens_a_page_that_its_readers_may_use(org, desk, surf):
    endpoint = await subscribe(org, NOWHERE)
    await desk.send()
    [message] = await history(org, channel="EMAIL")
    owner = await org.person("omar")
    request_id = await stored_request(org)
    real = {"endpoint_id": endpoint["id"], "delivery_id": message["id"], "required": True}
    real |= {"instance_id": request_id, "requester": "eve", "recipient": "eve"}
    real |= {"approvers": ["ada", "omar"]}
    alerts = {key for key, type in shipped_types().items() if type.category == "SYSTEM"}
    for event, rules in shipped_subscriptions().items():
        for rule in (rule for rule in rules if rule.notice_type in alerts):
            await desk.emit(event, shipped_types()[rule.notice_type].examples[0] | real)

    for person, unseen in (("omar", set()), ("ada", {"ntf.webhook_failed"})):
        reader = await surf(person)
        items = (await desk.centre(person))["items"]
        assert alerts - {item["type"] for item in items} == unseen
        for address in {item["link"] for item in items}:
            page = await reader.get(address[address.index("/console") :])
            assert page.status_code == 200, address
    items = (await owner.get("/notifications")).json()["items"]
    told = {item["type"]: item for item in items}
    assert told["ntf.webhook_failed"]["title"] == "A webhook to Payroll failed"
    assert told["ntf.webhook_failed"]["link"].endswith(endpoint["id"])
    assert told["ntf.channel_cap_reached"]["link"].endswith("/channels/SMS")


def test_the_known_events_are_those_in_the_code_and_in_the_docs():
    named = {
        node.value
        for folder in ("ntf", "activities")
        for file in (ROOT / folder).rglob("*.py")
        if file.name != "event_types.py"
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and re.fullmatch(r"ntf\.\w+\.\w+", str(node.value))
    }
    others = {*Permission, *CODES["permission"], TEST_EVENT}
    assert named - others == EVENT_TYPES.keys()
    documented = re.findall(
        r"^\| `(ntf\.[\w.]+)`", (ROOT / "docs/reference/events.md").read_text(), re.M
    )
    assert set(documented) == EVENT_TYPES.keys()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ntf.instance.complete", "ntf.instance.completed"),
        ("NTF.task.created", "ntf.task.created"),
        ("ntf.tasks.*", "ntf.task.*"),
    ],
)
def test_a_misspelt_event_warns_and_names_the_nearest(typed, meant):
    [warning] = unknown_events([typed, meant, "*", "ntf.*", "leave.complete", "ntfs.full"])
    assert warning.endswith(f"did you mean {meant!r}?")


async def test_endpoints_and_subscriptions_offer_known_events_and_warn_of_others(org, surf):
    omar, api = await surf("omar"), await org.person("omar")
    offered = [item["key"] for item in (await api.get("/event-types")).json()["items"]]
    for path in ("webhooks", "notices/subscriptions/new"):
        page = await omar.get(f"{ADMIN}/{path}")
        assert re.findall(r'value="(ntf\.\w+\.\w+)"', page.text) == offered == list(EVENT_TYPES)

    fields = {"_events[]": "ntf.instance.moved", "event_types": "ntf.instance.complete"}
    made = await omar.submit(f"{ADMIN}/webhooks", fields | {"url": NOWHERE})
    [endpoint] = (await api.get("/webhooks")).json()["items"]
    assert endpoint["event_types"] == list(fields.values())
    rule = {"notice_type": "ntf.request_update", "recipients": ["requester"]}
    saved = await api.post("/subscriptions", json=rule | {"event_type": "ntf.instance.complete"})
    assert saved.json()["warnings"] == endpoint["warnings"] != []
    for page in (made, await omar.get(f"{ADMIN}/notices/subscriptions")):
        assert "did you mean “ntf.instance.completed”?" in text_of(page)


async def test_a_field_that_one_example_lacks_is_named_with_a_guard_that_works(org, desk, surf):
    await desk.declare(
        data_schema=schema(month={"type": "string"}, bonus={"type": "object"}),
        examples=[{"month": "May", "bonus": {"why": "Diwali"}}, {"month": "June"}],
    )
    ada, api = await surf("ada"), await org.person("ada")
    wording = {"title": "Pay", "body": "For {{ data.bonus.why }}"}
    save = {"_save": ""}
    guarded = "{% if data.bonus.why %}{{ data.bonus.why }}{% endif %}"

    page = text_of(await ada.submit(f"{ADMIN}/notices/types/{desk.type}", wording | save))
    assert "For Diwali" in page and guarded in page
    assert "example 2 has no data.bonus.why" in page
    wording["type"] = desk.type
    refused = await api.put("/templates", json=wording)
    assert refused.status_code == 422 and "in example 2" in refused.text
    assert (await api.put("/templates", json=wording | {"body": guarded})).status_code == 200

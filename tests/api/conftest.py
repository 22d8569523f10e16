"""The route table, and a tenant that has one of everything that a route can name."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from api.app import PREFIX
from ntf.access.permissions import SERVICE_ROLES
from ntf.approvals.commands import Command, Start
from ntf.approvals.proposals.changes import Retire
from ntf.approvals.proposals.gate import propose_if_needed
from ntf.approvals.writing.engine import Engine
from ntf.channels.tables import suppressions
from ntf.deliveries.tables import deliveries
from ntf.directory.scim import groups
from ntf.ids import new_id
from ntf.outbox.tables import outbox
from ntf.tenant_settings import TenantSettings
from tests.support import notices
from tests.support.desk import MANAGER, Desk, ok
from tests.support.files import CLAIM, upload
from tests.support.org import Org
from tests.support.waiting import eventually


@dataclass
class Furnished:
    """All of it is Eve's, Max's or the admins'. Pia has no part in any of it."""

    org: Org
    ids: dict[str, str]
    hook_url: str

    def parameters(self, path):
        """Each is looked up by the segment before it, so a new kind of id fails until added."""
        named = re.findall(r"([^/]+)/(?={(\w+)})", path)
        ids = self.ids | ({"channels": "SLACK"} if path.endswith("/manifest") else {})
        return {name: ids[before] for before, name in named}


async def all_roles(org):
    return await org.service("suite", list(SERVICE_ROLES))


async def furnish(org, hook_url, relay):
    desk, suite = await Desk.open(org), await all_roles(org)
    ids = {"people": "private", "channels": "EMAIL", "versions": "2", "actions": "open"}
    ids |= dict.fromkeys(["workflows", "request-types", "departments", "projects"], "private")
    ids |= {"calendars": "private", "person-fields": "private", "{type}": "en"}
    ids["watchers"] = "fay"

    async def made(path, body, by=None):
        client = await desk.api(by) if by else suite
        ids[path] = ok(await client.post(f"/{path}", json=body))["id"]

    for path, body in {
        "people": {"name": "Private", "status": "INACTIVE"},
        "departments": {},
        "projects": {},
        "person-fields": {"type": "TEXT"},
        "calendars": {"timezone": "UTC"},
    }.items():
        ok(await suite.put(f"/{path}/private", json=body))
    ok(await desk.call("ada", "PUT", "/request-types/private", {"context_schema": CLAIM}))
    await desk.chain(MANAGER, key="private")
    ids["attachments"] = await upload(await desk.api("eve"))
    ok(await suite.post("/workflows/private/versions", json={"steps": [MANAGER]}))
    await made("webhooks", {"url": hook_url, "event_types": ["private.*"]})
    ok(await suite.post("/events", json={"id": "private", "type": "private.made"}))

    payroll = notices.Desk(org, desk.module)
    ids["notice-types"] = ids["templates"] = type = await payroll.declare()
    ids["notification-requests"] = await payroll.submit()
    ok(await suite.put("/templates", json={"type": type, "title": "private", "body": "private"}))
    to_eve = {"event_type": "private.b", "notice_type": type, "recipients": [{"person": "eve"}]}
    await made("subscriptions", to_eve)

    async with org.tx() as tx:
        start = Start.parse(desk.body(request_type="private", context={"bill": ids["attachments"]}))
        instance = (await Engine(tx, "private", start.subject).start(start)).change.instance
        ids |= {"instances": str(instance.id), "tasks": str(instance.tasks[0].id)}
        asking = Command(command="ask", actor="max", task_id=ids["tasks"], comment="private")
        asked = await Engine(tx, "private", start.subject).act(asking)
        ids["questions"] = str(asked.change.instance.questions[0].id)
        ids |= {"outbox": str(parked := new_id()), "suppressions": str(barred := new_id())}
        await tx.execute(
            outbox.insert(), {"id": parked, "kind": "x", "body": {}, "status": "PARKED"}
        )
        address = {"channel": "EMAIL", "address": "private@example.com", "reason": "bounced"}
        await tx.execute(suppressions.insert(), {"id": barred, "created_at": tx.now, **address})
        group = groups.GroupNames(displayName="private")
        ids["groups"] = await groups.create(tx, org.caller("omar"), group)
        day = str(tx.now.date() + timedelta(days=30))
    await made("delegations", {"delegate": "dana", "starts_on": day, "ends_on": day}, by="max")

    async with (
        org.tx() as tx
    ):  # The setting is on for this call alone, so other routes act at once.
        guarded = replace(tx, settings=TenantSettings(publishing_second_admin=True))
        proposal = await propose_if_needed(
            guarded, org.caller("ada"), Retire(request_type="private")
        )
        ids["proposals"] = str(proposal.instance_id)

    async def relayed():
        await relay()
        async with org.tx() as tx:
            sent = await tx.scalar(
                sa.select(deliveries.c.id).where(deliveries.c.channel == "WEBHOOK")
            )
        centre = await payroll.centre()
        return sent and centre["items"] and (str(sent), centre["items"][0]["id"])

    ids["deliveries"], ids["notifications"] = await eventually(relayed)
    await made("tokens", {"person": "eve"})
    await made("devices", {"token": "ExponentPushToken[private]"}, by="cleo")
    return Furnished(org, ids, hook_url)


@pytest.fixture(scope="session")
def routes(idle_app):
    """Method, path and description of each operation that takes a token."""
    return [
        (method.upper(), path.removeprefix(PREFIX), operation)
        for path, operations in idle_app.openapi()["paths"].items()
        for method, operation in operations.items()
        if "security" in operation
    ]


@pytest.fixture
async def furnished(org, receiver):
    async def leave_it_to_the_worker():
        pass

    return await furnish(org, receiver.url, leave_it_to_the_worker)


@pytest.fixture
async def idle_furnished(idle_org, receiver):
    return await furnish(idle_org, receiver.url, lambda: idle_org.drain("event", "notification"))

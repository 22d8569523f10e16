"""Declaring notice types and sending requests, in a tenant whose outbox the test moves."""

import copy
import uuid
from datetime import timedelta
from types import SimpleNamespace

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.db.base import tenants
from ntf.deliveries.tables import deliveries
from ntf.directory.tables import people
from ntf.notices.tables import notice_requests, notices
from ntf.notices.types import catalog
from ntf.notices.types.definitions import NoticeType
from ntf.outbox.entries import EVENT, enqueue
from ntf.outbox.relay import Relay
from tests.support.org import CONSUMERS


def definition(**changes):
    """Types are shared by all tenants, so each has a key of its own."""
    return {
        "key": f"payroll.t{uuid.uuid4().hex[:10]}",
        "application": "payroll",
        "category": "STATUS",
        "channels": {"supported": ["IN_APP", "EMAIL"], "default": ["IN_APP", "EMAIL"]},
        "data_schema": schema(month={"type": "string"}) | {"required": ["month"]},
        "examples": [{"month": "May"}],
        "templates": english("Payslip for {{ data.month }}", "Hello {{ recipient.name }}."),
    } | changes


def schema(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def english(title, body="Body", **more):
    return {"en": {"title": title, "body": body, **more}}


class Desk:
    """A module, and a look at what its requests came to."""

    def __init__(self, org, module):
        self.org = org
        self.module = module
        self.type = None

    async def declare(self, **changes):
        """Later requests use this type."""
        declared = NoticeType.parse(definition(**changes))
        async with self.org.runtime.db.tenant("system") as tx:
            await catalog.register(tx, Caller.operator("system"), declared)
        self.type = declared.key
        return self.type

    def request(self, to=("eve",), **changes):
        return {
            "type": self.type,
            "repeat_key": uuid.uuid4().hex,
            "audience": {"people": list(to)},
            "data": {"month": "May"},
        } | changes

    async def submit(self, to=("eve",), **changes):
        answer = await self.module.post("/notification-requests", json=self.request(to, **changes))
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    async def send(self, to=("eve",), **changes):
        id = await self.submit(to, **changes)
        await self.relay()
        return await self.history(id)

    async def cancel(self, repeat_key):
        body = {"repeat_key": repeat_key}
        answer = await self.module.post("/notification-requests/cancel", json=body)
        await self.relay()
        return await self.history(answer.json()["id"])

    async def emit(self, type, data, service=None):
        async with self.org.tx() as tx:
            await enqueue(tx, EVENT, {"type": type, "data": data}, service=service)
        await self.relay()

    async def relay(self, now=None):
        """Plans all that is due, as if it were `now`. Nothing is sent."""
        runtime = copy.copy(self.org.runtime)
        runtime.db = SimpleNamespace(tenant=lambda _: self.org.tx(now))
        # A resource outlives this call, so it must not be made with the stand-in above.
        runtime.resource = self.org.runtime.resource
        relay = Relay(runtime, CONSUMERS)
        while sum([await relay.relay_batch(self.org.tenant, k) for k in ("notification", EVENT)]):
            pass

    async def give_a_device(self, person):
        setup = {"PUSH": {"providers": [{"provider": "expo"}]}}
        answer = await (await self.org.person("ada")).put("/channels", json=setup)
        assert answer.status_code == 200, answer.text
        device = {"token": f"ExponentPushToken[{uuid.uuid4().hex}]"}
        answer = await (await self.org.person(person)).post("/devices", json=device)
        assert answer.is_success, answer.text

    async def history(self, id):
        return (await self.module.get(f"/notification-requests/{id}")).json()

    async def centre(self, person="eve", **params):
        return (await (await self.org.person(person)).get("/notifications", params=params)).json()

    async def titles(self, person="eve"):
        return [item["title"] for item in (await self.centre(person))["items"]]

    async def deliveries(self, channel="EMAIL"):
        query = sa.select(deliveries).where(deliveries.c.channel == channel)
        async with self.org.tx() as tx:
            return await tx.all(query.order_by(deliveries.c.id))

    async def prefer(self, person="eve", **preferences):
        answer = await (await self.org.person(person)).put("/preferences", json=preferences)
        assert answer.status_code == 200, answer.text

    async def change_person(self, id, **changes):
        async with self.org.tx() as tx:
            await tx.execute(people.update().where(people.c.id == id), changes)

    async def configure(self, settings):
        async with self.org.tx() as tx:
            await tx.execute(tenants.update(), {"settings": settings})

    async def age(self, **by):
        """Moves what is stored into the past."""
        span = timedelta(**by)
        n, r = notices.c, notice_requests.c
        async with self.org.tx() as tx:
            await tx.execute(
                notices.update().values(
                    created_at=n.created_at - span, expires_at=n.expires_at - span
                )
            )
            await tx.execute(
                notice_requests.update().values(
                    created_at=r.created_at - span, settles_at=r.settles_at - span
                )
            )


def codes(request):
    return [problem["code"] for problem in request["problems"]]


def channels(request):
    """Each channel of a request's first notice, as its status and reason."""
    return {c["channel"]: (c["status"], c["reason"]) for c in request["notices"][0]["channels"]}

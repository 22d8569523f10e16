"""Approvals through the HTTP API and the real workflow, in few words."""

import uuid
from contextlib import asynccontextmanager

import sqlalchemy as sa
from temporalio.worker import Worker

from ntf.approvals.writing.engine import Engine
from ntf.outbox.tables import outbox
from ntf_client import handlers
from tests.support import shipped
from tests.support.waiting import eventually

MANAGER = {"resolver": "REPORTING_MANAGER"}
HR = {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "hr_manager"}}


def named(*people, **options):
    return {"resolver": "SPECIFIC_USER", "resolver_args": {"people": people}, **options}


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def holders(instance):
    return sorted(task["assignee"] for task in instance["tasks"] if not task["closed_at"])


class Desk:
    def __init__(self, org, module):
        self.org = org
        self.module = module
        self.temporal = org.runtime.temporal
        self.queue = f"module-{org.tenant}"
        self._clients = {}

    @classmethod
    async def open(cls, org):
        async with org.tx() as tx:
            await shipped.publish(tx)
        return cls(org, await org.service())

    async def api(self, person):
        if person not in self._clients:
            self._clients[person] = await self.org.person(person)
        return self._clients[person]

    async def call(self, person, method, path, body=None, **options):
        return await (await self.api(person)).request(method, path, json=body, **options)

    async def chain(self, *steps, key="leave", **options):
        return ok(await self.call("ada", "PUT", f"/workflows/{key}", {"steps": steps, **options}))

    def body(self, requester="eve", request_type="leave", **fields):
        given = {"request_type": request_type, "requester": requester}
        return {**given, "subject": uuid.uuid4().hex, "context": {"days": 2}, **fields}

    async def start(self, *args, **fields):
        return ok(await self.module.post("/instances", json=self.body(*args, **fields)))

    async def get(self, instance):
        return ok(await self.module.get(f"/instances/{instance['id']}"))

    async def inbox(self, person, **params):
        return ok(await self.call(person, "GET", "/tasks", params=params))["items"]

    async def on_task(self, person, instance, action, body):
        task = next(t for t in await self.inbox(person) if t["instance_id"] == instance["id"])
        return ok(await self.call(person, "POST", f"/tasks/{task['id']}/{action}", body))

    async def decide(self, person, instance, action="approve", comment=None):
        return await self.on_task(person, instance, action, {"comment": comment})

    async def lengthen_history(self, instance, *waiting):
        """Makes the run due to continue as new while signals, `waiting` among them, are queued."""
        workflow = self.workflow(instance)
        async with self.org.tx() as tx:
            # Holds the activity up, so that the queue is long when the history is.
            await Engine(tx, instance["request_type"], instance["subject"]).tick()
            await tx.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            for signal in [*[("refresh", "x" * 450_000)] * 12, *waiting]:
                await workflow.signal(*signal)
            # Temporal says that the history is long only as a workflow task starts.
            async for event in workflow.fetch_history_events(wait_new_event=True):
                if event.workflow_task_started_event_attributes.suggest_continue_as_new:
                    break

    async def until(self, instance, condition):
        async def probe():
            found = await self.get(instance)
            return condition(found) and found

        return await eventually(probe)

    async def events(self, event_type):
        async with self.org.tx() as tx:
            query = sa.select(outbox.c.body).where(outbox.c.kind == "event").order_by(outbox.c.id)
            return [body["data"] for body in await tx.scalars(query) if body["type"] == event_type]

    def workflow(self, instance):
        key = f"{self.org.tenant}/{instance['request_type']}/{instance['subject']}"
        return self.temporal.get_workflow_handle(key)

    async def register(self, key="leave", **fields):
        body = {"handler_task_queue": self.queue, **fields}
        return ok(await self.module.put(f"/request-types/{key}", json=body))

    @asynccontextmanager
    async def module_running(self, handler=None):
        """Yields the list of (handler name, callback) that the module has been given."""
        calls = []

        def recording(name):
            async def record(callback):
                if handler:
                    await handler(callback)
                calls.append((name, callback))

            return record

        names = ("on_approved", "on_rejected", "on_sent_back", "on_cancelled")
        activities = handlers(**{name: recording(name) for name in names})
        async with Worker(self.temporal, task_queue=self.queue, activities=activities):
            yield calls

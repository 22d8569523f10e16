"""Each documented limit, far exceeded, against a real API process with little memory to spare."""

import asyncio
import re
from functools import reduce

import httpx
import pytest

from cli.dev.servers.service import Service
from ntf.access import tokens
from ntf.access.permissions import SERVICE_ROLES
from ntf.ids import new_id
from tests.support import notices
from tests.support.desk import MANAGER, named, ok
from tests.support.memory import cap_memory, needs_memory_cap

SPARE_BYTES = 128 * 2**20
LONG = "x" * 900_000
DEEP = reduce(lambda inner, _: {"a": inner}, range(150), 1)
WIDE = {"a": [[]] * 250_000}
START = {"request_type": "leave", "subject": "s", "requester": "eve"}
NOTICE = {"type": "a", "repeat_key": "k", "audience": {"people": ["eve"]}}
LOOP = "{% for a in (1..99999999) %}{% for b in (1..99999999) %}x{% endfor %}{% endfor %}"
DOUBLING = "{% assign a = 'x' %}" + "{% assign a = a | append: a %}" * 40 + "{{ a }}"


def past_each_limit(type):
    """A route, a body, and words of the refusal."""
    wording = {"type": type, "title": "t", "body": "b"}
    for data, limit in ((DEEP, "16 levels"), (WIDE, "32 KB"), ({"a": LONG}, "32 KB")):
        yield "POST /instances", START | {"context": data}, limit
        yield "POST /notification-requests", NOTICE | {"data": data}, limit
        yield "POST /events", {"id": "1", "type": "a", "data": data}, limit
    yield "POST /instances", START | {"request_type": LONG}, "64"
    yield "POST /instances", START | {"subject": LONG}, "200"
    yield "PUT /workflows/leave", {"steps": [MANAGER] * 25_000}, "50"
    yield "PUT /workflows/leave", {"steps": [named(*map(str, range(90_000)))]}, "200"
    yield "PUT /workflows/leave", {"steps": [MANAGER | {"condition": "(" * 900_000}]}, "1,?000"
    yield "POST /tasks/bulk", {"action": "APPROVE", "task_ids": [str(new_id())] * 20_000}, "200"
    yield f"POST /tasks/{new_id()}/approve", {"comment": LONG}, "4,?000"
    yield "PUT /templates", wording | {"body": LONG}, "16"
    yield "PUT /templates", wording | {"title": "x" * 141}, "140"
    yield "PUT /templates", wording | {"body": "x" * 2001}, "2,?000"
    yield "PUT /templates", wording | {"sms": {"body": "x" * 307}}, "306"
    yield "PUT /templates", wording | {"email": {"body": "x" * 8193}}, "8 KB"
    yield "PUT /templates", wording | {"body": LOOP}, "limit"
    yield "PUT /templates", wording | {"body": DOUBLING}, "limit"
    yield "GET /people?limit=1000000000", None, "200"


@pytest.fixture
async def capped_api(stack, idle_runtime, tmp_path):
    config = idle_runtime.config
    variables = {
        "NTF_DATABASE_URL": config.database_url,
        "NTF_SECRET": config.secret.get_secret_value(),
        "TEMPORAL_ADDRESS": stack.temporal_address,
        "TEMPORAL_NAMESPACE": idle_runtime.temporal.namespace,
    }
    api = Service(tmp_path, "api", stack.ports.reserve(), variables)
    try:
        await asyncio.to_thread(api.start)
        cap_memory(api._process.pid, SPARE_BYTES)
        yield api
    finally:
        api.kill()


@needs_memory_cap
async def test_each_limit_is_refused_by_name_within_a_memory_cap(idle_org, capped_api):
    channels = {"supported": ["IN_APP", "EMAIL", "SMS"], "default": ["IN_APP"]}
    type = await notices.Desk(idle_org, None).declare(channels=channels)
    async with idle_org.tx() as tx:
        token = await tokens.mint(tx, service="suite", roles=list(SERVICE_ROLES))
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    options = {"headers": headers, "timeout": 30, "trust_env": False}

    async def twice_the_spare_memory():
        for _ in range(2 * SPARE_BYTES // 2**20):
            yield bytes(2**20)

    async with httpx.AsyncClient(base_url=f"{capped_api.url}/v1/ntf", **options) as client:
        wrong = []
        for route, body, limit in past_each_limit(type):
            response = await client.request(*route.split(), json=body)
            if response.status_code != 422 or not re.search(limit, response.json()["detail"]):
                wrong.append((route, limit, response.status_code, response.text[:300]))
            assert len(response.content) < 10_000, f"{route} repeats its input"
        assert not wrong, "\n".join(map(str, wrong))
        assert (await client.post("/events", content=twice_the_spare_memory())).status_code == 413
        ok(await client.get("/settings"))

import asyncio
import json
from contextlib import aclosing, asynccontextmanager

import httpx
import sqlalchemy as sa
import uvicorn

from api.app import create_app
from ntf.directory.tables import grants
from ntf.notices.centre.stream import Watchers
from ntf.outbox.tables import outbox
from ntf.runtime import open_runtime
from tests.support.waiting import eventually


async def test_reading_a_notice_twice_counts_once_and_keeps_the_first_time(desk):
    eve = await desk.org.person("eve")
    ids = [(await desk.send())["notices"][0]["id"] for _ in range(3)]

    first = (await eve.post(f"/notifications/{ids[0]}/read")).json()
    second = (await eve.post(f"/notifications/{ids[0]}/read")).json()

    unread = await desk.centre(unread=True)
    assert (unread["unread_count"], len(unread["items"])) == (2, 2)
    assert first["read_at"] == second["read_at"] is not None
    assert (await eve.post(f"/notifications/{ids[0]}/unread")).json()["read_at"] is None
    assert (await eve.post("/notifications/read-all")).json() == {"marked": 3, "unread_count": 0}


async def test_the_list_pages_newest_first_and_keeps_the_archive_apart(desk):
    eve = await desk.org.person("eve")
    ids = [(await desk.send())["notices"][0]["id"] for _ in range(4)]
    await eve.post(f"/notifications/{ids[2]}/archive")

    first = await desk.centre(limit=2)
    rest = await desk.centre(limit=2, cursor=first["next_cursor"])

    assert [item["id"] for item in first["items"] + rest["items"]] == [ids[3], ids[1], ids[0]]
    assert rest["next_cursor"] is None
    assert [item["id"] for item in (await desk.centre(archived=True))["items"]] == [ids[2]]
    await eve.post(f"/notifications/{ids[2]}/unarchive")
    assert (await desk.centre())["unread_count"] == 4


async def test_nobody_else_reads_or_marks_a_notice_and_admins_see_only_its_reasons(desk, admin):
    url = f"/notifications/{(await desk.send())['notices'][0]['id']}"
    max = await desk.org.person("max")
    await max.post("/notifications/read-all")
    for other in (max, admin):
        assert (await other.get(url)).status_code == 404
        assert (await other.post(f"{url}/read")).status_code == 404
    assert (await max.get(f"{url}/explanation")).status_code == 404
    assert (await admin.get(f"{url}/explanation")).json()["steps"][0]["code"] == "named"
    assert (await desk.module.get("/notifications")).status_code == 403
    assert (await desk.centre())["unread_count"] == 1


async def test_an_actions_authority_is_checked_when_it_is_used(desk):
    await desk.declare(
        actions=[
            {"key": "view", "label": "View", "url": "https://pay.example.com/{{ data.month }}"},
            {"key": "audit", "label": "Audit", "url": "/audit", "roles": ["finance_admin"]},
            {"key": "pay", "label": "Pay", "operation": "release", "roles": ["finance_admin"]},
        ]
    )
    fay = await desk.org.person("fay")
    await desk.send(["fay"], repeat_key="may", subject="run-5")
    [notice] = (await desk.centre("fay"))["items"]
    url = f"/notifications/{notice['id']}/actions"
    assert [a["url"] for a in notice["actions"]] == ["https://pay.example.com/May", None, None]

    assert (await fay.post(f"{url}/pay")).json()["operation"] == "release"
    async with desk.org.tx() as tx:
        event = await tx.scalar(sa.select(outbox.c.body).where(outbox.c.kind == "event"))
        await tx.execute(grants.delete().where(grants.c.person_id == "fay"))
    assert (event["type"], event["data"]["subject"]) == ("ntf.notice.action_used", "run-5")
    assert (await fay.post(f"{url}/audit")).status_code == 403
    await desk.cancel("may")
    assert (await fay.post(f"{url}/view")).status_code == 409


@asynccontextmanager
async def another_api(org):
    """A server with its own connections, which shares nothing with the test's but the database."""
    async with open_runtime(org.runtime.config, org.runtime.temporal) as runtime:
        config = uvicorn.Config(create_app(runtime), port=0, log_config=None, ws="none")
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve())
        try:
            await eventually(lambda: asyncio.sleep(0, server.started))
            url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}/v1/ntf"
            async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=15) as client:
                yield client
        finally:
            runtime.resource(Watchers).end_streams()
            server.should_exit = True
            await serving


async def events(client, headers):
    async with client.stream("GET", "/notifications/stream", headers=headers) as response:
        async for line in response.aiter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                name = value
            elif field == "data":
                yield name, json.loads(value)


async def test_the_stream_follows_changes_made_by_other_processes_and_resumes(desk):
    eve = await desk.org.person("eve")
    signed_in = {"Authorization": eve.headers["Authorization"]}
    async with another_api(desk.org) as client:
        assert (await client.get("/notifications/stream")).status_code == 401
        async with aclosing(events(client, signed_in)) as stream:
            assert await anext(stream) == ("unread", {"unread_count": 0})
            await desk.send(["max"])
            await desk.send(repeat_key="may")
            name, notice = await anext(stream)
            assert (name, notice["body"]) == ("notice", "Hello Eve.")
            assert await anext(stream) == ("unread", {"unread_count": 1})
            await eve.post("/notifications/read-all")
            assert [(await anext(stream))[0] for _ in range(2)] == ["changed", "unread"]
            await desk.cancel("may")
            assert await anext(stream) == ("removed", {"id": notice["id"]})

        await desk.send(repeat_key="june", data={"month": "June"})
        async with aclosing(events(client, signed_in | {"Last-Event-ID": notice["id"]})) as stream:
            assert (await anext(stream))[1]["title"] == "Payslip for June"
            await desk.change_person("eve", status="INACTIVE")
            await desk.cancel("june")
            assert [name async for name, _ in stream] == ["unread"]

from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
from fastapi import FastAPI

from api.console import rates
from api.console.app import mount_console
from ntf.runtime import open_runtime
from ntf.sign_in import links
from tests.console.support import session_of, text_of

OFFICE, STRANGER = "192.0.2.1", "198.51.100.1"
# Without a tenant it is refused at once, which is an attempt like any other.
ATTEMPT = "/console/sign-in/oidc"


@pytest.fixture(scope="module")
async def console(idle_runtime):
    config = idle_runtime.config.model_copy(update={"rate_limit": 5, "sign_in_limit": 3})
    async with open_runtime(config, idle_runtime.temporal) as runtime:
        app = FastAPI()
        mount_console(app, runtime)
        yield app


@pytest.fixture(scope="module")
def clock():
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rates, "time", clock)
        patch.setattr(rates, "BROWSER_ATTEMPTS_A_MINUTE", 2)
        yield clock


@pytest.fixture
def browser(clock, console):
    """A client that the application sees at `address`. No socket is opened."""
    clock.now += 3600

    def at(address, **cookies):
        transport = httpx.ASGITransport(console, client=(address, 1))
        return httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1", cookies=cookies)

    return at


async def allowed(client, path, times=7):
    return sum([(await client.get(path)).status_code != 429 for _ in range(times)])


async def test_sessions_are_limited_one_by_one_and_guests_by_address(browser, idle_org, clock):
    eve, max_ = [browser(OFFICE, ntf_session=await session_of(idle_org, p)) for p in ("eve", "max")]
    people = "/console/people?q=a"

    assert await allowed(browser(OFFICE), people) == 5
    assert await allowed(browser(OFFICE, ntf_session="made up"), people) == 0
    assert [await allowed(eve, people), await allowed(max_, people)] == [5, 5]
    refused = await eve.post("/console/sign-out")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert "nothing was done" in text_of(refused)
    assert (await eve.get("/console/static/live.js")).status_code == 200

    clock.now += 1
    assert (await eve.get(people)).status_code == 200


async def test_neither_a_stranger_nor_one_colleague_stops_an_office_signing_in(browser, clock):
    assert await allowed(browser(STRANGER), ATTEMPT) == 3
    assert await allowed(browser(OFFICE, ntf_browser="restless"), ATTEMPT, 4) == 2
    assert await allowed(browser(OFFICE, ntf_browser="calm"), ATTEMPT, 1) == 1

    clock.now += 1
    for path in ("/console/sign-in/link", "/console/sign-in/token"):
        refused = await browser(STRANGER).post(path)
        assert (refused.status_code, "too many attempts" in text_of(refused)) == (429, True)
    assert await allowed(browser(STRANGER), "/console/sign-in/confirm", 1) == 1
    clock.now += int(refused.headers["Retry-After"]) + 0.01
    assert await allowed(browser(STRANGER), ATTEMPT, 2) == 1


async def test_an_ipv6_network_is_one_address(browser):
    assert await allowed(browser("2001:db8::1"), ATTEMPT, 4) == 3
    assert await allowed(browser("2001:db8::2"), ATTEMPT, 1) == 0
    assert await allowed(browser("2001:db8:0:1::1"), ATTEMPT, 1) == 1


async def test_a_person_has_a_link_that_works_however_many_a_stranger_asks_for(idle_org):
    async with idle_org.tx() as tx:
        start = tx.now

    async def ask(minutes):
        async with idle_org.tx(start + timedelta(minutes=minutes)) as tx:
            return await links.issue(tx, idle_org.email("max"))

    assert [len(await ask(minute)) for minute in (0, 0, 0, 0, 0, 0, 9)] == [1, 1, 1, 1, 1, 0, 0]
    [link] = await ask(10)
    assert await ask(19) == []
    async with idle_org.tx(start + timedelta(minutes=19)) as tx:
        assert await links.use(tx, link.code) == "max"
    assert len(await ask(19)) == 1

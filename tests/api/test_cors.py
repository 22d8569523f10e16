import httpx
import pytest

from api.v1 import profile
from ntf.errors import Invalid
from ntf.tenant_settings import TenantSettings
from tests.support.desk import ok
from tests.support.org import Org

ALLOW = "access-control-allow-origin"
NOBODYS = "https://nobodys.example"


@pytest.fixture
async def origin(idle_org):
    listed = f"https://{idle_org.tenant}.example"
    ok(await (await idle_org.person("ada")).patch("/settings", json={"embed.origins": [listed]}))
    return listed


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("HTTPS://HR.Example.com:443/", "https://hr.example.com"),
        ("http://127.0.0.1:8000", "http://127.0.0.1:8000"),
        ("http://[::1]:443", "http://[::1]:443"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_an_origin_is_kept_as_a_browser_sends_it(typed, kept):
    assert TenantSettings.parse({"embed.origins": [typed]}).embed_origins == (kept,)


@pytest.mark.parametrize(
    "typed",
    [
        "*",
        "null",
        "a.example",
        "https://*.a.example",
        "https://a.example/hr",
        "https://u@a.example",
    ],
)
def test_what_is_not_one_whole_site_is_refused(typed):
    with pytest.raises(Invalid, match="site"):
        TenantSettings.parse({"embed.origins": [typed]})


async def test_a_preflight_passes_only_for_a_listed_origin(idle_org, origin):
    client = idle_org.http("")
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "if-match"}
    passed = await client.options("/tasks/bulk", headers=asking | {"Origin": origin})
    assert (passed.status_code, passed.headers[ALLOW]) == (204, origin)
    assert passed.headers["access-control-allow-headers"] == "if-match"
    assert "access-control-allow-credentials" not in passed.headers
    refused = await client.options("/tasks/bulk", headers=asking | {"Origin": NOBODYS})
    assert (refused.status_code, refused.headers.get(ALLOW)) == (403, None)


async def test_a_listed_page_reads_answers_and_every_kind_of_error(idle_org, origin, monkeypatch):
    eve, page = await idle_org.person("eve"), {"Origin": origin}
    answers = [
        await eve.get("/profile", headers=page),
        await idle_org.http("not-a-token").get("/me", headers=page),
        await (await idle_org.service()).get("/instances", headers=page),
        await eve.get("/nothing", headers=page),
        await eve.post("/tasks/bulk", headers=page, json="x" * 2**20),
        await eve.post("/tasks/bulk", headers=page, json={}),
    ]
    monkeypatch.setattr(profile, "count_waiting", None)
    eve._transport = httpx.ASGITransport(idle_org.app, raise_app_exceptions=False)
    answers.append(await eve.get("/me", headers=page))
    assert [answer.status_code for answer in answers] == [200, 401, 403, 404, 413, 422, 500]
    assert {answer.headers.get(ALLOW) for answer in answers} == {origin}
    assert "ETag" in answers[0].headers["access-control-expose-headers"]


async def test_one_tenants_list_opens_nothing_of_anothers(idle_org, origin):
    eve = await (await Org.create(idle_org.runtime, idle_org.app)).person("eve")
    refused = await eve.patch("/profile", json={"locale": "hi"}, headers={"Origin": origin})
    assert (refused.json()["code"], refused.headers.get(ALLOW)) == ("origin_not_listed", None)
    for headers in ({"Origin": NOBODYS}, {"Origin": origin, "Sec-Fetch-Site": "same-origin"}):
        unchanged = await eve.get("/profile", headers=headers)
        assert (ok(unchanged)["locale"], unchanged.headers.get(ALLOW)) == (None, None)


async def test_the_console_and_its_cookie_are_never_opened(idle_org, origin):
    page = await idle_org.http("").get("http://127.0.0.1/console/tasks", headers={"Origin": origin})
    assert ALLOW not in page.headers

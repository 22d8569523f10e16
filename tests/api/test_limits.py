import json

import pytest

from api.app import create_app
from api.middleware.limits import MAX_BODY_BYTES
from ntf.errors import RateLimited
from ntf.limits.rates import Rate
from ntf.runtime import open_runtime
from tests.support.org import Org

JSON = {"Content-Type": "application/json"}


async def test_a_body_of_exactly_the_limit_passes_and_one_byte_more_does_not(idle_org):
    ada, body = await idle_org.person("ada"), json.dumps({"name": "Eve"}).ljust(MAX_BODY_BYTES)
    assert (await ada.put("/people/eve", content=body, headers=JSON)).status_code == 200
    refused = await ada.put("/people/eve", content=body + " ", headers=JSON)
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")
    assert "1 MiB" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("url", "content_type"),
    [
        ("/events", "application/json"),
        ("http://127.0.0.1/console/sign-in/link", "multipart/form-data; boundary=b"),
    ],
)
async def test_an_endless_chunked_body_is_cut_off_at_the_limit(idle_org, url, content_type):
    sent = 0

    async def endless():
        nonlocal sent
        yield b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
        while True:
            sent += 65536
            yield b" " * 65536

    client = await idle_org.service()
    response = await client.post(url, content=endless(), headers={"Content-Type": content_type})
    assert (response.status_code, sent) == (413, MAX_BODY_BYTES)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param(b"[" * 500_000, "nested too deeply", id="deep"),
        pytest.param(b'{"name": "Zo\xeb"}', "UTF-8", id="Latin-1"),
        pytest.param('{"name": "Eve"}'.encode("utf-16"), "UTF-8", id="UTF-16"),
        pytest.param(b'{"name": "\\ud800"}', "line 1", id="lone surrogate"),
        pytest.param(b'{"name": NaN}', "line 1", id="NaN"),
        pytest.param(b'{"name": ' + b"9" * 100_000 + b"}", "out of range", id="huge number"),
        pytest.param(b'{"name": ', "EOF", id="cut short"),
    ],
)
async def test_a_body_that_is_not_plain_json_is_a_problem(idle_org, body, cause):
    response = await (await idle_org.person("ada")).put("/people/eve", content=body, headers=JSON)
    assert (response.status_code, response.json()["code"]) == (422, "invalid_json")
    assert cause in response.json()["detail"]


async def test_a_body_sent_as_a_form_is_told_which_header_it_needs(idle_org):
    response = await (await idle_org.person("ada")).put("/people/eve", data={"name": "Eve"})
    assert "Content-Type: application/json" in response.json()["detail"]


def test_a_token_earns_calls_back_at_the_rate_and_saves_up_one_seconds_worth():
    rate = Rate(4, 1, "Too fast.")

    def allowed(now):
        for count in range(100):
            try:
                rate.spend("token", now)
            except RateLimited:
                return count
        return None

    assert [allowed(now) for now in (10, 10.125, 10.5, 11.25, 60)] == [4, 0, 2, 3, 4]


async def test_a_token_that_calls_too_fast_is_refused_and_others_are_not(idle_org):
    config = idle_org.runtime.config.model_copy(update={"rate_limit": 1})
    async with open_runtime(config, idle_org.runtime.temporal) as runtime:
        org = Org(runtime, create_app(runtime), idle_org.tenant)
        ada, omar = await org.person("ada"), await org.person("omar")
        answers = [await ada.get("/settings") for _ in range(5)]
        assert (await omar.get("/settings")).status_code == 200
    refused = next(answer for answer in answers[1:] if answer.status_code == 429)
    assert (refused.json()["code"], refused.headers["Retry-After"]) == ("rate_limited", "1")


def test_the_document_describes_problems_and_the_key_on_every_post(idle_app):
    document = idle_app.openapi()
    posts = [path["post"] for path in document["paths"].values() if "post" in path]
    signed_in = [post for post in posts if "security" in post]
    assert signed_in
    for post in signed_in:
        assert [p["name"] for p in post["parameters"]].count("Idempotency-Key") == 1
        assert post["responses"]["422"] == {"$ref": "#/components/responses/422"}
    assert "HTTPValidationError" not in json.dumps(document)

import base64
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from api.app import create_app
from ntf.runtime import open_runtime
from ntf.sign_in.tables import providers
from tests.console.support import Surfer, check, text_of
from tests.support.org import Org

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
SECRET = "s3cret: with/odd+characters"
SIGNED_IN = "Choose when and where notifications reach you"


class Provider(BaseHTTPRequestHandler):
    """Answers as an OpenID provider does, and checks the client's secret and PKCE proof."""

    def do_GET(self):
        issuer = self.server.issuer.rstrip("/")
        key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        pages = {
            "/.well-known/openid-configuration": {
                "issuer": self.server.issuer,
                "authorization_endpoint": f"{issuer}/authorize?flow=staff",
                "token_endpoint": f"{issuer}/token",
                "jwks_uri": f"{issuer}/keys",
                "userinfo_endpoint": f"{issuer}/me",
            },
            "/keys": {"keys": [key | {"kid": "one"}]},
            "/me": self.server.user_info,
        }
        self.answer(pages.get(self.path))

    def do_POST(self):
        server, asked = self.server, self.server.asked
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64encode(f"ntf:{quote(SECRET, safe='')}".encode()).decode()
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        sound = (
            self.headers["Authorization"] == f"Basic {login}"
            and proof.decode().rstrip("=") == asked["code_challenge"]
            and (form["code"], form["redirect_uri"]) == ("granted", asked["redirect_uri"])
        )
        now = int(time.time())
        claims = {"iss": server.issuer, "aud": "ntf", "sub": "7", "iat": now, "exp": now + 60}
        claims |= {"nonce": asked["nonce"], **server.claims}
        token = jwt.encode(claims, server.key, "RS256", {"kid": "one"})
        self.answer({"id_token": token, "access_token": "a"} if sound else None)

    def answer(self, body):
        self.send_response(400 if body is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.key, server.user_info = KEY, {"sub": "7"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def settings(provider, **more):
    return {"issuer": provider.issuer, "client_id": "ntf", "client_secret": SECRET, **more}


@pytest.fixture
async def company(org, provider):
    saved = await (await org.person("omar")).put("/settings/oidc", json=settings(provider))
    assert saved.status_code == 200, saved.text
    return org


async def sign_in(company, provider, claims, **callback):
    client = Surfer(company.app)
    query = {"tenant": company.tenant, "next": "/console/preferences"}
    away = await client.get("/console/sign-in/oidc", params=query, follow_redirects=False)
    provider.asked, provider.claims = httpx.URL(away.headers["location"]).params, claims
    assert provider.asked["flow"] == "staff"
    back = {"state": provider.asked["state"], "code": "granted", **callback}
    return await client.get("/console/sign-in/oidc/callback", params=back)


def vouched(email):
    return {"email": email, "email_verified": True}


async def test_the_provider_signs_a_person_in_by_their_address_in_any_case(company, provider):
    page = await sign_in(company, provider, vouched(company.email("max").upper()))
    assert page.url.path == "/console/preferences"
    assert '"grow">Max<' in page.text


async def test_a_claim_that_only_the_user_info_holds_can_name_the_person(company, provider):
    change = {"issuer": provider.issuer, "client_id": "ntf", "person_claim": "staff_id"}
    await (await company.person("omar")).put("/settings/oidc", json=change)
    provider.user_info = {"sub": "7", "staff_id": "eve"}
    assert '"grow">Eve<' in (await sign_in(company, provider, {})).text

    provider.user_info = {"sub": "someone else", "staff_id": "eve"}
    assert "sent no staff_id" in text_of(await sign_in(company, provider, {}))


async def test_the_user_info_is_asked_whether_an_address_is_verified(company, provider):
    max_ = {"email": company.email("max")}
    for user_info, words in [
        (max_ | {"email_verified": True}, SIGNED_IN),
        (max_ | {"email_verified": False}, "has not verified"),
        (max_, "did not say that your e-mail address is verified"),
        (vouched("another@example.com"), "did not say"),
        (max_ | {"email_verified": True, "sub": "8"}, "did not say"),
    ]:
        provider.user_info = {"sub": "7"} | user_info
        assert words in text_of(await sign_in(company, provider, max_)), user_info


async def test_naming_email_as_the_person_claim_does_not_skip_its_check(company, provider):
    omar = await company.person("omar")
    await omar.put("/settings/oidc", json=settings(provider, person_claim="email"))
    page = await sign_in(company, provider, {"email": "max", "email_verified": False})
    assert "has not verified" in text_of(page)


async def test_an_owner_can_trust_a_provider_that_says_nothing_but_not_one_that_says_no(
    company, provider
):
    omar, max_ = await company.person("omar"), {"email": company.email("max")}
    await omar.put("/settings/oidc", json=settings(provider, trust_email=True))
    assert (await omar.put("/settings/oidc", json=settings(provider))).json()["trust_email"]

    for user_info, words in [
        ({"sub": "7"}, SIGNED_IN),
        (None, SIGNED_IN),
        ({"sub": "7", "email_verified": False}, "has not verified"),
    ]:
        provider.user_info = user_info
        assert words in text_of(await sign_in(company, provider, max_)), user_info

    provider.issuer += "/"
    assert not (await omar.put("/settings/oidc", json=settings(provider))).json()["trust_email"]


async def test_google_may_leave_the_scheme_out_of_its_name_and_is_never_taken_on_trust(
    company, provider, monkeypatch
):
    claims = vouched(company.email("max")) | {"iss": "accounts.google.com", "hd": "acme.test"}
    assert "ID token is not valid" in text_of(await sign_in(company, provider, claims))

    monkeypatch.setattr("ntf.sign_in.rules.GOOGLE", provider.issuer)
    assert '"grow">Max<' in (await sign_in(company, provider, claims)).text
    trusting = settings(provider, trust_email=True)
    refused = await (await company.person("omar")).put("/settings/oidc", json=trusting)
    assert refused.json()["errors"][0]["field"] == "trust_email"


async def test_any_flaw_in_the_answer_signs_nobody_in_and_is_named(company, provider):
    max_ = vouched(company.email("max"))
    for claims, callback, key, words in [
        (max_ | {"nonce": "other"}, {}, KEY, "ID token is not valid"),
        (max_ | {"aud": "other"}, {}, KEY, "ID token is not valid"),
        (max_ | {"iss": "https://other.test"}, {}, KEY, "ID token is not valid"),
        (max_ | {"exp": 1}, {}, KEY, "ID token is not valid"),
        (max_, {}, OTHER_KEY, "ID token is not valid"),
        (max_, {"state": "é"}, KEY, "another browser"),
        (max_, {"code": ""}, KEY, "did not sign you in"),
        (max_, {"code": "guessed"}, KEY, "answered 400"),
        (max_ | {"email_verified": False}, {}, KEY, "has not verified"),
        (vouched("stranger@example.com"), {}, KEY, "No active person"),
    ]:
        provider.key = key
        page = await sign_in(company, provider, claims, **callback)
        assert (page.url.path, words in text_of(page)) == ("/console/sign-in", True), words


async def test_the_secret_is_sealed_never_returned_and_never_sent_to_a_new_issuer(
    company, provider
):
    omar = await company.person("omar")
    assert "s3cret" not in (await omar.get("/settings/oidc")).text + (await omar.get("/audit")).text
    async with company.tx() as tx:
        assert "s3cret" not in str(await tx.one(providers.select()))

    provider.issuer += "/"
    moved = await omar.put("/settings/oidc", json={"issuer": provider.issuer, "client_id": "ntf"})
    assert moved.json()["errors"][0]["field"] == "client_secret"


async def test_only_an_owner_changes_the_provider(company, provider):
    ada, omar = await company.person("ada"), await company.person("omar")
    assert (await ada.put("/settings/oidc", json=settings(provider))).status_code == 403
    assert (await ada.delete("/settings/oidc")).status_code == 403
    assert (await omar.delete("/settings/oidc")).status_code == 204
    assert (await omar.get("/settings/oidc")).status_code == 404


async def test_an_issuer_on_a_network_that_is_not_allowed_is_refused(org, config, provider):
    strict = config.model_copy(update={"allowed_networks": ()})
    async with open_runtime(strict, org.runtime.temporal) as runtime:
        omar = await Org(runtime, create_app(runtime), org.tenant).person("omar")
        answer = await omar.put("/settings/oidc", json=settings(provider))
    assert "issuer: The host '127.0.0.1' is not on the public internet" in answer.json()["detail"]


async def test_an_owner_sets_the_provider_up_and_the_sign_in_page_offers_it(
    browse, surf, org, provider
):
    page = await browse("omar")
    await page.goto("/console/admin/settings/sign-in")
    await page.get_by_label("Issuer").fill(provider.issuer)
    await page.get_by_label("Client id").fill("ntf")
    await page.get_by_label("Client secret").fill(SECRET)
    await page.get_by_label("Name on the button").fill("Acme ID")
    await page.get_by_label("Accept e-mail addresses").check()
    async with page.expect_navigation():
        await page.get_by_role("button", name="Check and save").click()
    await page.get_by_text("Setting up Entra ID").click()
    await check(page, "admin/settings/sign-in")

    assert await page.get_by_label("Accept e-mail addresses").is_checked()
    assert "s3cret" not in await page.content()
    ways = await (await surf()).get(f"/console/sign-in?tenant={org.tenant}")
    assert "Continue with Acme ID" in text_of(ways)

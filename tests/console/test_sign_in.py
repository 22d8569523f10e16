import asyncio
import re
from datetime import timedelta

import pytest
import sqlalchemy as sa
from playwright.async_api import expect

from api.app import create_app
from ntf.access import tokens
from ntf.db.base import tenants
from ntf.directory.tables import people
from ntf.runtime import open_runtime
from ntf.sign_in.tables import links
from tests.console.support import Surfer, check, mail_to, text_of
from tests.support.waiting import eventually


@pytest.fixture
def mailed_links(stack, org):
    async def read(person):
        texts = await mail_to(stack, org.email(person))
        return [re.search(r"/console/sign-in/confirm\S+", mail["Text"])[0] for mail in texts]

    return read


async def ask(client, org, email, **more):
    fields = {"tenant": org.tenant, "email": email, **more}
    page = f"/console/sign-in?tenant={org.tenant}"
    return await client.submit("/console/sign-in/link", fields, on=page)


async def signed_in(client):
    return (await client.get("/console/tasks")).url.path == "/console/tasks"


async def test_a_person_signs_in_by_link_lands_where_they_were_going_and_signs_out(
    browse, org, mailed_links
):
    page = await browse()
    await page.goto("/console/sign-in?tenant=&next=/console/tasks%3Fteam%3Deng")
    await check(page, "sign-in-organisation")
    await page.get_by_label("Your organisation").fill(org.tenant.upper())
    await page.get_by_role("button", name="Continue").click()
    await page.get_by_label("Work e-mail").fill("max")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Work e-mail")).to_have_accessible_description(
        "This is not an e-mail address."
    )
    await expect(page.get_by_label("Work e-mail")).to_have_value("max")
    await check(page, "sign-in")
    await page.get_by_label("Work e-mail").fill(org.email("max").upper())
    await page.keyboard.press("Enter")
    (link,) = await eventually(lambda: mailed_links("max"))

    await page.goto(link)
    await page.get_by_role("button", name="Sign in").click()
    await expect(page).to_have_url(re.compile(r"/console/tasks\?team=eng$"))
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("status")).to_have_text("You are signed out.")


async def test_fetching_a_link_uses_nothing_up_and_only_one_post_signs_in(surf, org, mailed_links):
    scanner, first, second = [await surf() for _ in range(3)]
    await ask(first, org, org.email("max"))
    (link,) = await mailed_links("max")
    assert "Max" in text_of(await scanner.get(link))
    assert not await signed_in(scanner)

    page = f"/console/sign-in?tenant={org.tenant}"
    await asyncio.gather(first.submit(link, on=page), second.submit(link, on=page))

    assert sorted([await signed_in(first), await signed_in(second)]) == [False, True]
    assert "has been used" in text_of(await scanner.get(link))


async def test_an_owners_link_never_passes_through_a_server_that_an_admin_chose(surf, org, stack):
    own = {
        "host": "127.0.0.1",
        "port": stack.smtp_port,
        "security": "none",
        "sender": "hr@a.example",
    }
    setup = {"providers": [{"provider": "smtp", "settings": own}]}
    assert (await (await org.person("ada")).put("/channels/EMAIL", json=setup)).is_success
    client, senders = await surf(), {}
    for person in ("max", "omar"):
        await ask(client, org, org.email(person))
        (mail,) = await mail_to(stack, org.email(person))
        senders[person] = mail["From"]["Address"]
    assert senders == {"max": "hr@a.example", "omar": "ntf@localhost"}


async def test_a_dead_link_says_why(surf, org, mailed_links):
    client = await surf()
    for person in ("max", "eve"):
        await ask(client, org, org.email(person))
    (old,), (leavers,) = await mailed_links("max"), await mailed_links("eve")
    async with org.tx() as tx:
        aged = links.update().values(created_at=tx.now - timedelta(minutes=15))
        await tx.execute(aged.where(links.c.person_id == "max"))
        await tx.execute(people.update().where(people.c.id == "eve").values(status="INACTIVE"))

    assert "has expired" in text_of(await client.get(old))
    assert "is not valid" in text_of(await client.get(leavers))
    assert "is not valid" in text_of(await client.get(old.replace("code=", "code=x")))
    assert "is not valid" in text_of(await client.get(old.replace("tenant=", "tenant=x")))


async def test_the_page_is_the_same_for_a_stranger_a_colleague_and_one_link_too_many(
    surf, org, mailed_links
):
    client = await surf()
    pages = set()
    for email in [org.email("nobody"), *[org.email("max")] * 6]:
        answer = await ask(client, org, email)
        pages.add((answer.status_code, text_of(answer).replace(email, "")))

    assert len(pages) == 1
    assert len(await mailed_links("max")) == 5
    assert await mailed_links("nobody") == []


async def test_turning_links_off_stops_new_ones_and_those_already_sent(surf, org, mailed_links):
    client = await surf()
    await ask(client, org, org.email("max"))
    async with org.tx() as tx:
        await tx.execute(tenants.update().values(settings={"sign_in.email_link": False}))
    await ask(client, org, org.email("max"))

    (link,) = await mailed_links("max")
    assert (await client.get(link)).status_code == 410


async def test_a_persons_token_signs_in_and_outlives_signing_out_but_a_services_does_not(surf, org):
    async with org.tx() as tx:
        own = await tokens.mint(tx, person="max")
        key = await tokens.mint(tx, service="hr", roles=["hr_admin"])
    client = await surf()
    page = f"/console/sign-in?tenant={org.tenant}"
    for token, status in ((key, 403), (own.replace("ntf_", "x"), 422), ("\0", 422)):
        fields = {"token": token, "tenant": org.tenant}
        answer = await client.submit("/console/sign-in/token", fields, on=page)
        assert (answer.status_code, token in answer.text) == (status, False)

    await client.submit("/console/sign-in/token", {"token": own}, on=page)
    assert await signed_in(client)
    await client.submit("/console/sign-out")
    assert not await signed_in(client)
    async with org.tx() as tx:
        assert (await tokens.authenticate(tx, own)).person == "max"


async def test_a_copied_cookie_is_dead_after_signing_out(surf):
    client, copy = await surf("max"), await surf()
    copy.cookies.update(client.cookies)
    assert await signed_in(copy)
    await client.submit("/console/sign-out")
    assert not await signed_in(copy)


@pytest.mark.parametrize(
    "target",
    ["https://example.com/console/", "//example.com", "/\\example.com", "/console/../x", "/v1/ntf"],
)
async def test_signing_in_never_leads_out_of_the_console(surf, org, target):
    async with org.tx() as tx:
        fields = {"token": await tokens.mint(tx, person="max"), "next": target}
    page = f"/console/sign-in?tenant={org.tenant}"
    client = await surf()
    answer = await client.submit("/console/sign-in/token", fields, on=page, follow_redirects=False)
    assert answer.headers["location"] == "/console/tasks"


async def test_only_a_development_server_offers_personas(surf, org, config):
    page = f"/console/sign-in?tenant={org.tenant}"
    choice = {"tenant": org.tenant, "person": "ada"}
    production = await surf()
    assert "Ada" not in text_of(await production.get(page))
    assert (await production.submit("/console/sign-in/persona", choice, on=page)).status_code == 404

    async with open_runtime(config.model_copy(update={"dev": True}), org.runtime.temporal) as dev:
        client = Surfer(create_app(dev))
        assert "Ada HR admin" in text_of(await client.get(page))
        await client.submit("/console/sign-in/persona", choice, on=page)
        assert await signed_in(client)


async def test_on_https_cookies_are_secure_and_bound_to_the_host(org, config):
    secure = config.model_copy(update={"url": "https://ntf.test"})
    async with open_runtime(secure, org.runtime.temporal) as runtime:
        async with org.tx() as tx:
            fields = {"token": await tokens.mint(tx, person="max")}
        client = Surfer(create_app(runtime), "https://ntf.test")
        page = f"/console/sign-in?tenant={org.tenant}"
        answer = await client.submit(
            "/console/sign-in/token", fields, on=page, follow_redirects=False
        )

    cookie = answer.headers.get_list("set-cookie")[0]
    assert cookie.startswith("__Host-ntf_session=")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(cookie.split("; "))
    assert fields["token"] not in cookie


async def test_a_links_code_is_stored_nowhere(surf, org, mailed_links):
    await ask(await surf(), org, org.email("max"))
    (link,) = await mailed_links("max")
    code = re.search(r"code=([\w-]+)", link)[1]
    async with org.tx() as tx:
        stored = ""
        for table in links.metadata.tables.values():
            rows = sa.select(sa.cast(table.table_valued(), sa.Text))
            stored += "".join(await tx.scalars(rows))
    assert org.email("max") in stored
    assert code not in stored

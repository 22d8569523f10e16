"""Through real SMTP, and read back from Mailpit."""

import re
from datetime import UTC, datetime

import httpx
import pytest
import sqlalchemy as sa

from ntf.db import migrate
from ntf.db.base import tenants
from ntf.ids import new_id
from tests.support.deliveries import one_round, stored
from tests.support.sending import plan


@pytest.fixture
def sent_mail(stack, acme):
    async def send_and_read():
        await one_round(acme)
        async with httpx.AsyncClient(
            base_url=f"{stack.mailpit_url}/api/v1", trust_env=False
        ) as api:
            found = await api.get("/search", params={"query": f"to:{acme.email('eve')}"})
            paths = [f"/message/{message['ID']}" for message in found.json()["messages"]]
            return [
                (await api.get(path)).json()
                | (await api.get(f"{path}/headers")).json()
                | {"Subject": (await api.get(path)).json()["Subject"]}
                for path in paths
            ]

    return send_and_read


async def test_users_text_stays_text_in_both_parts(acme, sent_mail):
    title, body = "R&D <b>छुट्टी</b>\r\nBcc: x@example.com", '<img src=x>\n{{ 7 * 7 }} & "more"'
    action = {"label": "<i>Pay</i>", "url": 'https://hr.test/?a=1&b="><i>'}
    await plan(acme, content={"title": title, "body": body, "actions": [action]})
    [mail] = await sent_mail()

    assert mail["Subject"] == "R&D <b>छुट्टी</b> Bcc: x@example.com"
    assert not mail["Bcc"]
    assert body in mail["Text"].replace("\r\n", "\n")
    assert "&lt;img src=x&gt;<br>{{ 7 * 7 }} &amp;" in mail["HTML"]
    assert not re.search("<(b|i|img)[ >]", mail["HTML"])
    assert mail["MessageID"] == f"{(await stored(acme))[0].id}@localhost"


async def test_a_tasks_email_links_to_a_page_signed_for_that_person_and_task(acme, sent_mail):
    task = new_id()
    await plan(acme, content={"task_id": task, "mandatory": True})
    [mail] = await sent_mail()

    token = re.search(r"/console/decide/(\S+)", mail["Text"])[1]
    claims = acme.runtime.secrets.verify("decide", token)
    assert 13.9 < (claims.pop("exp") - datetime.now(UTC).timestamp()) / 86400 <= 14
    assert claims == {"tenant": acme.tenant, "person": "eve", "task": str(task)}
    assert token in mail["HTML"]
    assert "nsubscribe" not in str(mail.get("List-Unsubscribe")) + mail["Text"] + mail["HTML"]


async def test_only_a_post_unsubscribes(acme, sent_mail):
    await plan(acme)
    [mail] = await sent_mail()
    assert mail["List-Unsubscribe-Post"] == ["List-Unsubscribe=One-Click"]
    link, stranger = mail["List-Unsubscribe"][0].strip("<>"), acme.http("none")
    del stranger.headers["Authorization"]  # A mail program sends no credentials.

    assert "Payslips" in (await stranger.get(link)).text
    assert (await stranger.post(link[:-3])).status_code == 404
    await plan(acme)
    assert len(await sent_mail()) == 2

    for _ in range(2):
        answer = await stranger.post(link, data={"List-Unsubscribe": "One-Click"})
        assert answer.status_code == 200
    await plan(acme)
    assert len(await sent_mail()) == 2
    assert (await stored(acme))[-1].reason == "type_preference"


async def test_an_unsubscribe_link_does_not_open_in_a_later_tenant_with_its_key(acme, sent_mail):
    await plan(acme)
    [mail] = await sent_mail()
    link, stranger = mail["List-Unsubscribe"][0].strip("<>"), acme.http("none")
    claims = {"tenant": acme.tenant, "person": "eve", "types": []}
    of_first_release = link.replace(
        link.rpartition("/")[2], acme.runtime.secrets.sign("unsubscribe", claims, None)
    )
    assert (await stranger.get(of_first_release)).status_code == 200

    with migrate.as_owner(acme.runtime.config.database_owner_url) as owner:
        owner.execute(
            tenants.update().filter_by(tenant=acme.tenant).values(created_at=sa.func.now())
        )
    assert (await stranger.post(link)).status_code == 404
    await plan(acme)
    assert len(await sent_mail()) == 2


async def test_ten_notices_for_one_digest_reader_are_one_email(acme, sent_mail):
    due = datetime(2026, 1, 1, 9, tzinfo=UTC)
    for n in range(10):
        await plan(acme, digest=True, not_before=due, content={"title": f"Claim {n}"})
    await plan(acme, to="max", digest=True, not_before=due, content={"title": "Claim 99"})
    [mail] = await sent_mail()

    assert mail["Subject"] == "Your daily digest: 10 notifications"
    for part in ("Text", "HTML"):
        assert re.findall(r"Claim (\d+)", mail[part]) == [str(n) for n in range(10)]
    assert [row.status for row in await stored(acme)] == ["SENT"] * 11


async def test_a_long_digest_is_still_one_email_in_its_readers_language(acme, sent_mail):
    await plan(acme, 130, digest=True, content={"locale": "hi_IN"})
    [mail] = await sent_mail()
    assert mail["Subject"] == "आपका दैनिक सारांश: 130 सूचनाएँ"
    assert mail["Text"].count("Payslip") == 50
    assert "80 और देखें" in mail["HTML"]

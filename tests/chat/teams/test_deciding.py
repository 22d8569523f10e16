"""From a task to a decision in Teams. What every platform shares is tested with Slack."""

import sqlalchemy as sa

from api.console.wording.words import said_to
from ntf.approvals.tables import instances
from ntf.channels.providers.teams.provider import TeamsProvider
from ntf.chat.tables import chat_contacts, chat_messages
from ntf.directory.tables import people
from ntf.phrases import Phrase
from ntf.tenants.suspension import suspend
from tests.chat.teams.fake import buttons, card_of, texts
from tests.console.support import Surfer, session_of, text_of
from tests.support.desk import ok

UNCHANGED = "What you sent just now changed nothing."
PAGE = "/console/admin/channels/TEAMS"


async def test_only_the_right_click_decides_and_only_once(chat, teams):
    await chat.start("max")  # So that NTF knows Dana's account.
    instance = await chat.asked()
    message = chat.latest("max")
    assert list(buttons(card_of(message))) == ["Approve", "Reject", "Send back", "Open"]
    assert "Requester: Eve" in texts(card_of(message))

    click = teams.press("max", message, "Approve")
    assert (await chat.post(click, key=teams.other_key)).status_code == 403
    assert (await chat.post(click | {"value": {}})).status_code == 422
    assert await chat.call_back(teams.activity("message", "max", text="approve")) is None
    automatic = click | {"value": click["value"] | {"trigger": "automatic"}}
    for no_click in (teams.view("max", message), automatic):
        assert (await chat.call_back(no_click))["value"] == card_of(message)
    assert (await chat.press("dana", message, "Approve")).startswith("This task is not yours")
    assert (await chat.press("eve", message, "Approve")).startswith("NTF cannot tell")
    assert (await chat.press("max", message, "Reject")).startswith("Write a comment")
    assert await chat.decisions(instance) == []

    card = await chat.press("max", message, "Reject", "Not in **May**")
    assert texts(card)[-1].startswith("You rejected this on") and list(buttons(card)) == ["Open"]
    assert [card_of(one) for one in teams.sent_to("max")] == [card]
    assert (await chat.call_back(click))["value"].endswith(UNCHANGED)
    assert await chat.decisions(instance) == [("REJECTED", "max", "TEAMS", "Not in **May**")]


async def test_a_copy_that_was_never_recorded_loses_its_buttons_when_it_is_seen(chat, teams):
    instance = await chat.asked()
    async with chat.org.tx() as tx:
        await tx.execute(chat_messages.delete())
    await chat.decide("max", instance)

    answer = await chat.call_back(teams.view("max", chat.latest("max")))
    assert list(buttons(answer["value"])) == ["Open"]
    assert card_of(chat.latest("max")) == answer["value"]


async def test_a_card_that_comes_into_view_in_a_suspended_tenant_shows_no_error(chat, teams):
    await chat.asked()
    await suspend(chat.org.runtime.db, chat.org.tenant)
    assert ok(await chat.post(teams.view("max", chat.latest("max"))))["value"] == ""


async def test_a_slow_click_is_answered_and_its_end_is_told_at_the_usual_address(
    chat, teams, monkeypatch
):
    instance = await chat.asked()
    message = chat.latest("max")
    monkeypatch.setattr(TeamsProvider, "deadline_seconds", 0.1)
    async with chat.org.tx() as tx:
        await tx.execute(instances.select().with_for_update())
        answers = [ok(await chat.post(teams.press("max", message, "Approve"))) for _ in range(2)]
    await chat.finish()

    assert all(answer["value"].startswith("This is still being saved.") for answer in answers)
    assert await chat.decisions(instance) == [("APPROVED", "max", "TEAMS", None)]
    task, note = map(card_of, teams.sent_to("max"))
    assert list(buttons(task)) == ["Open"] and texts(note)[0].endswith(UNCHANGED)
    assert not [call for call in teams.calls if call.startswith("/emea")]


async def test_a_rules_refusal_is_in_the_approvers_language_and_names_people(chat):
    async with chat.org.tx() as tx:
        await tx.execute(people.update().filter_by(id="max").values(locale="hi-IN"))
        waits = Phrase("This task waits for %(person)s to decide first.", person="dana")
        assert await said_to(tx, "eve", waits) == "This task waits for Dana to decide first."
    instance = await chat.asked()

    refusal = await chat.press("max", chat.latest("max"), "वापस भेजें", "क" * 20_000)
    assert refusal.startswith("टिप्पणी") and not any(c.isascii() and c.isalpha() for c in refusal)
    assert await chat.decisions(instance) == []


async def test_erasure_forgets_the_account_and_takes_the_name_from_other_messages(chat):
    await chat.decide("max", await chat.asked(title="Surgery"))
    await chat.asked(requester="max")
    async with chat.org.tx() as tx:
        await tx.execute(
            people.update().where(people.c.id.in_(["eve", "dana"])).values(status="INACTIVE")
        )
    for person in ("eve", "dana"):
        ok(await chat.call("ada", "POST", f"/people/{person}/erase"))
    await chat.relay()

    assert chat.latest("max")["summary"] == "Leave from Erased person"
    assert "Surgery" not in str(chat.latest("max"))
    async with chat.org.tx() as tx:
        assert await tx.scalars(sa.select(chat_contacts.c.user_id)) == ["max"]


async def test_the_page_gives_the_address_and_the_package_and_says_what_a_test_lacks(chat, teams):
    ada = Surfer(chat.org.app)
    ada.cookies.set("ntf_session", await session_of(chat.org, "ada"), "127.0.0.1")

    async def test():
        return text_of(await ada.submit(f"{PAGE}/test", on=PAGE))

    assert (await ada.get(f"{PAGE}/manifest")).content.startswith(b"PK")
    teams.consented, teams.not_installed = False, {"ada"}
    assert "The app may not look people up." in await test()
    teams.consented = True
    assert "Install the app for them" in await test()
    teams.not_installed.clear()
    assert "accepted the message" in await test()
    assert chat.latest("ada")["summary"] == "A test from NTF"

    ok(await chat.call("ada", "PUT", "/channels/TEAMS", {"providers": [], "enabled": False}))
    page = (await ada.get(PAGE)).text
    assert f"/callbacks/{chat.org.tenant}/TEAMS/teams<" in page and f"{PAGE}/manifest" not in page
    assert (await chat.call("ada", "GET", "/channels/TEAMS/manifest")).status_code == 404

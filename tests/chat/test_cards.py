"""What a task's message says, and that it stays true."""

import asyncio
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from babel import Locale

from ntf.chat import fields, messages, words
from ntf.chat.tables import chat_contacts, chat_messages
from ntf.directory.tables import people
from tests.chat.fake_slack import buttons, texts
from tests.support import notices
from tests.support.deliveries import one_round, stored
from tests.support.desk import MANAGER, named, ok

ALL_FOUR = ["Approve", "Reject", "Send back", "Open"]


def says(message):
    """Its words without the time, and its buttons."""
    return texts(message)[-1 - len(buttons(message))].split(" on ")[0], list(buttons(message))


async def delegate(chat, to="pia"):
    today = str(datetime.now(UTC).date())
    body = {"delegate": to, "starts_on": today, "ends_on": today}
    return ok(await chat.call("max", "POST", "/delegations", body))


def test_key_fields_read_as_the_form_has_them_and_own_up_to_the_rest():
    line = {"properties": {"amount": {"type": "number", "format": "money"}}}
    schema = {
        "required": ["cost"],
        "properties": {
            "why": {"type": "string", "maxLength": 4000},
            "from": {"type": "string", "format": "date", "title": "First day"},
            "kind": {"oneOf": [{"const": "sl", "title": "Sick"}]},
            "cover": {"type": "string", "format": "person"},
            "cost": {"type": "number", "format": "money"},
            "lines": {"type": "array", "items": line},
            "bill": {"type": "string", "format": "attachment"},
        },
    }
    context = {"why": "Flu", "from": "2026-05-04", "kind": "sl", "cover": "pia", "cost": 120000.555}
    context |= {"half_day": False, "trip": {"to": ["Goa", "Pune"]}, "unsaid": None}
    reader = fields.Reader(Locale("en", "IN"), ZoneInfo("UTC"), "INR", {"pia": "Pia Rao"})

    def shown(context, room=10):
        return fields.key_fields(reader, fields.filled_in(schema, context), room)

    assert shown(context) == (
        [
            *[("Cost", "₹1,20,000.555"), ("First day", "4 May 2026"), ("Kind", "Sick")],
            *[("Cover", "Pia Rao"), ("Half day", "No"), ("Trip: To", "Goa, Pune"), ("Why", "Flu")],
        ],
        True,
    )
    assert shown(context, room=1) == ([("Cost", "₹1,20,000.555")], False)
    assert shown({"why": "x" * 301}) == ([("Why", "x" * 299 + "…")], False)
    assert shown({"bill": "an-id"}) == ([], False)
    lines = [{"amount": 0.1}, {"amount": 0.2}]
    assert shown({"lines": lines}) == ([("Lines", "₹0.30 (2 lines)")], False)


def test_hindi_has_every_sentence():
    assert words.words_in("en").keys() <= words.words_in("hi-IN").keys()


async def test_a_task_shows_its_fields_until_the_tenant_hides_them(chat):
    await chat.asked(title="Two days in May")
    message = chat.latest("max")
    assert texts(message) == [
        *["Approval needed: Leave from Eve", "Two days in May", "Requester:\nEve", "Days:\n2"],
        *ALL_FOUR,
    ]
    assert "chat.update" not in chat.slack.calls
    typo = await chat.call("ada", "PUT", "/channels/chat-fields", {"hidden": ["leav"]})
    assert (typo.status_code, "did you mean 'leave'" in typo.text) == (422, True)

    ok(await chat.call("ada", "PUT", "/channels/chat-fields", {"hidden": ["leave"]}))
    await chat.relay()
    assert "Days:\n2" not in texts(chat.now(message))
    assert says(chat.now(message)) == ("Open the request to see all of it.", ALL_FOUR)


async def test_however_a_task_ends_its_message_says_so_and_loses_its_buttons(chat):
    async def ended(end):
        instance = await chat.asked()
        message = chat.latest("max")
        await end(instance, instance["tasks"][0]["id"])
        await chat.relay()
        said, left = says(chat.now(message))
        assert left == ["Open"]
        return said

    def posting(person, path, **body):
        async def end(instance, task):
            address = path.format(request=f"/instances/{instance['id']}", task=f"/tasks/{task}")
            ok(await chat.call(person, "POST", address, body))

        return end

    assert await ended(posting("max", "{task}/approve")) == "You approved this"
    assert await ended(posting("eve", "{request}/withdraw")) == "This task was cancelled by Eve"
    reassign = posting("ada", "{task}/reassign", to="pia", comment="Away")
    assert await ended(reassign) == "This task was reassigned by Ada"


async def test_a_task_that_closes_while_its_message_is_on_the_way(chat):
    instance, loop = await chat.start(), asyncio.get_running_loop()

    async def approve():
        await chat.decide("max", instance)
        await chat.relay()  # The closing is heard of before the message is recorded.

    chat.slack.before["chat.postMessage"] = lambda: asyncio.run_coroutine_threadsafe(
        approve(), loop
    ).result()
    await chat.settle()
    assert says(chat.latest("max")) == ("You approved this", ["Open"])


async def test_a_task_that_closes_before_the_send_or_during_an_update(chat):
    early = await chat.start()
    await chat.relay()
    await chat.decide("max", early)
    await one_round(chat.org)
    assert chat.slack.messages == []

    instance, loop = await chat.asked(), asyncio.get_running_loop()

    async def approve():
        await chat.decide("max", instance)
        await chat.org.drain("event", messages.CHECK)

    chat.slack.before["chat.update"] = lambda: asyncio.run_coroutine_threadsafe(
        approve(), loop
    ).result()
    ok(await chat.call("ada", "PUT", "/channels/chat-fields", {"hidden": ["leave"]}))
    await chat.relay()
    assert says(chat.latest("max")) == ("You approved this", ["Open"])


async def test_a_delegates_buttons_go_with_the_delegation(chat):
    delegation = await delegate(chat)
    instance = await chat.asked()
    await chat.settle()  # Her other message had this second's turn.
    [hers] = [one for one in chat.slack.sent_to("PIA") if "Approval needed" in one["text"]]
    assert says(hers) == ("You are standing in for Max.", ALL_FOUR)

    ok(await chat.call("max", "DELETE", f"/delegations/{delegation['id']}"))
    await chat.relay()
    assert says(chat.now(hers)) == ("This task is not yours to decide now.", ["Open"])
    assert "Days:\n2" not in texts(chat.now(hers))
    assert list(buttons(chat.latest("max"))) == ALL_FOUR
    await chat.press("pia", hers, "Approve")
    assert await chat.decisions(instance) == []


async def test_an_update_outlasts_an_outage_and_the_channel_being_turned_off(chat):
    instance = await chat.asked()
    ok(await chat.call("ada", "PUT", "/channels/SLACK", {"enabled": False}))
    chat.slack.errors["chat.update"] = "token_revoked"
    await chat.decide("max", instance)
    await chat.relay()
    assert list(buttons(chat.latest("max"))) == ALL_FOUR
    assert [e["reason"] for e in await chat.events("ntf.channel.misconfigured")] == [
        "slack_token_revoked"
    ]

    chat.slack.errors.clear()
    await chat.skip_holds()
    await chat.relay()
    assert says(chat.latest("max")) == ("You approved this", ["Open"])


async def test_a_task_that_waits_says_for_whom_and_offers_no_approval_that_would_fail(chat):
    await chat.chain(MANAGER | {"can_add": True})
    instance = await chat.asked()
    his, task = chat.latest("max"), f"/tasks/{instance['tasks'][0]['id']}"

    ok(await chat.call("max", "POST", f"{task}/ask", {"text": "Why?"}))
    await chat.relay()
    assert says(chat.now(his)) == ("A question is waiting for an answer from Eve.", ALL_FOUR)
    [question] = (await chat.get(instance))["questions"]
    ok(await chat.call("eve", "POST", f"/questions/{question['id']}/answer", {"text": "Flu"}))
    await chat.relay()
    assert texts(chat.now(his)) == texts(his)

    first = {"person": "fay", "when": "BEFORE", "comment": "Is there cover?"}
    ok(await chat.call("max", "POST", f"{task}/add-approver", first))
    await chat.settle()
    assert says(chat.now(his)) == ("You can approve once Fay has.", ALL_FOUR[1:])
    assert says(chat.latest("fay")) == ("Max added this approval.", ALL_FOUR)
    await chat.press("fay", chat.latest("fay"), "Approve")
    assert texts(chat.now(his)) == texts(his)


async def test_buttons_and_fields_go_with_the_channel_and_with_the_address(chat):
    await chat.asked()
    message = chat.latest("max")

    async def after(*call):
        ok(await chat.call("ada", *call))
        await chat.relay()
        return texts(chat.now(message))[1:]

    off = ["Your organisation has turned this channel off. Open the request to decide it.", "Open"]
    assert await after("PUT", "/channels/SLACK", {"enabled": False}) == off
    assert await after("PATCH", "/settings", {"channels.enabled": ["SLACK"]}) == texts(message)[1:]
    moved = ["Your e-mail address has changed. Open the request to decide it.", "Open"]
    assert await after("PUT", "/people/max", {"email": "new@acme.example"}) == moved


async def test_erasure_reaches_the_messages_of_others_and_retention_the_records(chat):
    instance = await chat.asked(title="Surgery")
    await chat.decide("max", instance)
    await chat.start("max")
    await chat.settle()
    assert texts(chat.latest("max"))[:2] == ["Leave from Eve", "Surgery"]
    async with chat.org.tx() as tx:
        await tx.execute(people.update().filter_by(id="eve").values(status="INACTIVE"))
        await tx.execute(people.update().filter_by(id="dana").values(status="INACTIVE"))
    for person in ("eve", "dana"):
        ok(await chat.call("ada", "POST", f"/people/{person}/erase"))
    await chat.relay()

    assert texts(chat.latest("max"))[0] == "Leave from Erased person"
    assert "Surgery" not in str(chat.latest("max"))
    async with chat.org.tx() as tx:
        for table in (chat_contacts, chat_messages):
            assert await tx.scalars(sa.select(table.c.person_id)) == ["max"]
        await tx.execute(chat_messages.update().values(created_at=datetime(2000, 1, 1, tzinfo=UTC)))
    assert await messages.prune(chat.org.runtime, chat.org.tenant) == 1


async def test_a_modules_notice_goes_there_too_and_fails_visibly_for_a_stranger(chat):
    payroll = notices.Desk(chat.org, chat.module)
    await payroll.declare(channels={"supported": ["SLACK"]}, destination="https://hr.example/pay")
    del chat.slack.members[chat.org.email("pia")]
    await payroll.submit(to=("eve", "pia"))
    await chat.settle()

    assert texts(chat.latest("eve")) == ["Payslip for May", "Hello Eve.", "Open"]
    [lost] = await stored(chat.org, channel="SLACK", person_id="pia")
    assert (lost.status, lost.reason) == ("FAILED", "slack_users_not_found")


async def test_a_share_and_an_earlier_cut_are_shown_in_the_approvers_language(chat):
    money = {"type": "number", "format": "money"}
    centre = {"oneOf": [{"const": "s", "title": "Sales"}, {"const": "o", "title": "Office"}]}
    line = {"properties": {"id": {"type": "string"}, "centre": centre, "amount": money}}
    schema = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    lines = {"field": "lines", "amount": "amount", "id": "id", "adjustable": True}
    ok(
        await chat.module.put(
            "/request-types/leave", json={"context_schema": schema, "lines": lines}
        )
    )
    await chat.chain(MANAGER | {"can_adjust": True}, named("fay", per="centre"))
    async with chat.org.tx() as tx:
        await tx.execute(people.update().filter_by(id="fay").values(locale="hi-IN"))
    claimed = [
        {"id": "a", "centre": "s", "amount": 150000},
        {"id": "b", "centre": "o", "amount": 9},
    ]
    claim = await chat.start(context={"lines": claimed})
    cut = {"comment": "Too much", "lines": [{"id": "a", "amount": 120000}]}
    ok(await chat.call("max", "POST", f"/tasks/{claim['tasks'][0]['id']}/approve", cut))
    for _ in claimed:  # One a second.
        await chat.settle()

    of_all = ["कटौती के बाद कुल राशि:\n₹1,20,009.00", "Lines:\n₹1,50,009.00 (2 पंक्तियाँ)"]
    assert sorted(texts(message)[2:-5] for message in chat.slack.sent_to("FAY")) == [
        ["आपका हिस्सा:\nOffice, ₹9.00", *of_all],
        ["आपका हिस्सा:\nSales, ₹1,50,000.00", "कटौती के बाद आपका हिस्सा:\n₹1,20,000.00", *of_all],
    ]
    await chat.press("fay", chat.latest("fay"), "वापस भेजें")
    await chat.call_back(chat.slack.submit("FAY", chat.slack.views[0], "बिल?"))
    assert texts(chat.latest("fay"))[-2].endswith("को वापस भेजा।")


async def test_those_who_choose_it_read_the_conversation_but_for_private_words(chat):
    await chat.chain(MANAGER)
    leave, on = await chat.asked(), {"SLACK": True}
    for person, categories in (("eve", ["TASK"]), ("max", ["APPROVAL", "MENTION"])):
        ok(
            await chat.call(
                person, "PUT", "/preferences", {"categories": dict.fromkeys(categories, on)}
            )
        )

    async def told(person, speaker, path, **body):
        ok(await chat.call(speaker, "POST", path, body))
        await chat.settle()
        message = chat.latest(person)
        assert list(buttons(message)) == ["Open"]
        return texts(message)[-2]

    asked = await told("eve", "max", f"/tasks/{leave['tasks'][0]['id']}/ask", text="Why?")
    assert asked == "Max asks about your request (Leave): Why?"
    answering = f"/questions/{(await chat.get(leave))['questions'][0]['id']}/answer"
    assert await told("max", "eve", answering, text="Flu") == "Eve answered your question: Flu"
    said = await told("max", "hana", f"/instances/{leave['id']}/comments", text="Hm", private=True)
    assert said == "There is a private comment on Eve's request. Open it to read it."

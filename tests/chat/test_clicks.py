"""Deciding by a click: who may, how often, and how soon they are answered."""

import asyncio
from contextlib import asynccontextmanager

from ntf.approvals.tables import instances
from ntf.chat.background import Background
from ntf.chat.tables import chat_messages
from ntf.directory.tables import people
from ntf.errors import Unavailable
from ntf.tenants.suspension import resume, suspend
from tests.chat.fake_slack import buttons, texts
from tests.support.desk import MANAGER, ok
from tests.support.waiting import eventually

UNCHANGED = "What you sent just now changed nothing."
APPROVED = [("APPROVED", "max", "SLACK", None)]


def told(chat, person):
    [text] = texts(chat.latest(person))
    return text


async def test_a_click_decides_once_and_a_repeat_or_replay_is_told_why_not(chat):
    instance = await chat.asked()
    message = chat.latest("max")
    click = chat.slack.press("MAX", message, "Approve")
    assert await chat.press("max", message, "Open") is None
    assert await chat.decisions(instance) == []

    assert await chat.call_back(click) is None
    assert (list(buttons(chat.now(message))), len(chat.slack.messages)) == (["Open"], 1)
    for count, again in enumerate((click, chat.slack.press("MAX", message, "Reject")), start=2):
        await chat.call_back(again)
        assert len(chat.slack.sent_to("MAX")) == count
        assert told(chat, "max").startswith("You approved this on")
        assert told(chat, "max").endswith(UNCHANGED)
    assert (await chat.decisions(instance), chat.slack.views) == (APPROVED, [])


async def test_a_rejection_asks_for_its_comment_and_races_with_nothing(chat):
    instance = await chat.asked()
    for label in ("Reject", "Send back"):
        await chat.press("max", chat.latest("max"), label)
    reject, send_back = chat.slack.views
    blank = await chat.call_back(chat.slack.submit("MAX", reject, " \n"))
    assert blank["errors"] == {"comment": "Write a comment, so that the requester knows why."}

    forms = [chat.slack.submit("MAX", view, "<!here> no") for view in (reject, send_back)]
    answers = [ok(answer) for answer in await asyncio.gather(*map(chat.post, forms))]
    [(kind, *rest)] = await chat.decisions(instance)
    assert rest == ["max", "SLACK", "<!here> no"]
    won, lost = answers if kind == "REJECTED" else answers[::-1]
    assert won is None and lost["errors"]["comment"].endswith(UNCHANGED)


async def test_a_click_on_an_earlier_revision_never_approves_a_later_one(chat):
    instance = await chat.asked()
    first = chat.latest("max")
    ok(await chat.module.post(f"/instances/{instance['id']}/edit", json={"context": {"days": 20}}))
    await chat.press("max", first, "Approve")

    assert told(chat, "max").startswith("This task was replaced by a new revision")
    assert (await chat.decisions(instance), list(buttons(chat.now(first)))) == ([], ["Open"])
    await chat.settle()
    assert {"Days:\n20", "This is revision 2."} <= set(texts(chat.latest("max")))


async def test_only_the_right_account_in_the_right_workspace_decides(chat):
    await chat.start("max")  # So that NTF knows Dana's account.
    instance = await chat.asked()
    message = chat.latest("max")
    click = chat.slack.press("MAX", message, "Approve")
    forged = [
        await chat.post(click, secret="another"),
        await chat.post(click, at=1_700_000_000),
        await chat.post(chat.slack.press("MAX", message, "Approve", team="TOTHER")),
    ]
    assert [answer.status_code for answer in forged] == [403] * 3
    assert (await chat.post("payload=%7B")).status_code == 422

    await chat.press("dana", message, "Approve")
    assert told(chat, "dana") == f"This task is not yours to decide now. {UNCHANGED}"
    await chat.press("eve", message, "Approve")
    assert told(chat, "eve").startswith("NTF cannot tell that this account")
    ok(await chat.call("ada", "PUT", "/channels/SLACK", {"enabled": False}))
    await chat.press("max", message, "Approve")
    assert told(chat, "max").startswith("Your organisation has turned this channel off.")
    ok(await chat.call("ada", "PUT", "/channels/SLACK", {"enabled": True}))
    for change in ({"status": "INACTIVE"}, {"status": "ACTIVE", "email": "new@acme.example"}):
        async with chat.org.tx() as tx:
            await tx.execute(people.update().filter_by(id="max").values(change))
        await chat.press("max", message, "Approve")
        assert told(chat, "max").startswith("NTF cannot tell that this account")
    assert await chat.decisions(instance) == []


async def test_a_message_that_was_never_recorded_is_mended_by_its_first_click(chat):
    instance = await chat.asked()
    async with chat.org.tx() as tx:
        await tx.execute(chat_messages.delete())
    await chat.decide("max", instance)
    message = chat.latest("max")
    await chat.press("max", message, "Approve")
    assert list(buttons(chat.now(message))) == ["Open"]


async def test_a_click_is_answered_while_its_request_is_locked_and_saved_after(chat, deadline):
    instance = await chat.asked()
    deadline(0.1)
    async with chat.org.tx() as tx:
        await tx.execute(instances.select().with_for_update())
        answer = await chat.post(chat.slack.press("MAX", chat.latest("max"), "Approve"))
        assert (answer.status_code, await chat.decisions(instance)) == (200, [])
    await chat.org.runtime.resource(Background).finish()
    await chat.relay()
    assert await chat.decisions(instance) == APPROVED
    assert list(buttons(chat.latest("max"))) == ["Open"]


async def test_with_the_database_stalled_the_form_opens_and_keeps_its_comment(
    chat, deadline, monkeypatch
):
    instance, db = await chat.asked(), chat.org.runtime.db
    message, stall = chat.latest("max"), asyncio.Event()

    @asynccontextmanager
    async def stalled(_):
        await stall.wait()
        raise Unavailable("PostgreSQL is busy. Try again.")
        yield

    async def opened():
        return chat.slack.views

    deadline(0.1)
    with monkeypatch.context() as outage:
        outage.setattr(db, "tenant", stalled)
        ok(await chat.post(chat.slack.press("MAX", message, "Reject")))
        [view] = await eventually(opened)
        answer = ok(await chat.post(chat.slack.submit("MAX", view, "Not in May")))
        assert answer["errors"]["comment"].startswith("This is still being saved.")
        chat.slack.skipped += 1
        stall.set()
        await chat.org.runtime.resource(Background).finish()
    assert told(chat, "max").startswith("This may not have been saved.")
    assert len(chat.slack.sent_to("MAX")) == 2
    assert await chat.decisions(instance) == []


async def test_a_click_in_a_suspended_tenant_is_told_so_and_works_once_it_is_resumed(chat):
    instance = await chat.asked()
    message, runtime = chat.latest("max"), chat.org.runtime
    await suspend(runtime.db, chat.org.tenant)
    chat.slack.skipped += 1
    ok(await chat.post(chat.slack.press("MAX", message, "Approve")))
    await runtime.resource(Background).finish()
    assert told(chat, "max").startswith("Your organisation is suspended.")

    await resume(runtime.db, chat.org.tenant)
    assert await chat.decisions(instance) == []
    await chat.press("max", message, "Approve")
    assert await chat.decisions(instance) == APPROVED


async def test_whoever_holds_the_secret_cannot_stand_in_for_a_second_admin(chat):
    ok(await chat.call("omar", "PUT", "/people/hugo", {"roles": [{"role": "hr_admin"}]}))
    ok(await chat.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))
    proposal = {"id": (await chat.chain(MANAGER))["instance_id"]}
    await chat.settle()
    message, [task] = chat.latest("hugo"), await chat.inbox("hugo")
    assert list(buttons(message)) == ["Open"]

    buttons(message)["Open"].update(action_id="approve", value=f"{task['id']}/en")
    await chat.press("hugo", message, "Open")
    assert told(chat, "hugo").startswith("This cannot be decided in chat.")
    assert await chat.decisions(proposal) == []

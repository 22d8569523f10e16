"""Comments and questions through the API: who sees what, who is told, and what erasure takes."""

import re

import pytest
import sqlalchemy as sa

from ntf.approvals import tables
from ntf.attachments.reading import all_files
from ntf.directory.changes import DIRECTORY_CHANGED
from ntf.outbox.tables import outbox
from tests.support.desk import MANAGER, Desk, ok
from tests.support.files import upload


@pytest.fixture
async def quiet(idle_org):
    desk = await Desk.open(idle_org)
    await desk.chain(MANAGER)
    return desk


async def ask(desk, leave, text="Why?", **fields):
    path = f"/tasks/{leave['tasks'][0]['id']}/ask"
    return ok(await desk.call("max", "POST", path, {"text": text, **fields}))


async def comment(desk, person, leave, text, **fields):
    path = f"/instances/{leave['id']}/comments"
    return await desk.call(person, "POST", path, {"text": text, **fields})


async def notices_of(desk, person):
    await desk.org.drain("event")
    return ok(await desk.call(person, "GET", "/notifications"))["items"]


async def test_a_question_waits_in_both_inboxes_until_it_is_answered(quiet):
    leave = await quiet.start()
    question = await ask(quiet, leave, to="pia")
    path, file = f"/questions/{question['id']}/answer", await upload(await quiet.api("pia"))

    assert [task["asked"] for task in await quiet.inbox("max", awaits_answer=True)] == [["pia"]]
    assert not await quiet.inbox("max", awaits_answer=False)
    (waiting,) = ok(await quiet.call("pia", "GET", "/questions"))["items"]
    assert (waiting["asker"], waiting["text"]) == ("max", "Why?")
    assert [notice["type"] for notice in await notices_of(quiet, "pia")] == ["ntf.question_asked"]
    assert (await quiet.call("pia", "POST", path, {"text": " "})).status_code == 422
    assert (await quiet.call("eve", "POST", path, {"text": "Because"})).status_code == 403
    ok(await quiet.call("pia", "POST", path, {"text": "Because", "attachments": [file]}))

    (task,) = await quiet.inbox("max")
    assert (task["asked"], task["answered"]) == ([], True)
    assert not ok(await quiet.call("pia", "GET", "/questions"))["items"]
    assert not await notices_of(quiet, "pia")
    assert (await notices_of(quiet, "max"))[0]["body"] == "Pia answered your question: Because"
    assert (await quiet.get(leave))["timeline"][-1]["attachments"] == [file]
    assert (await quiet.call("max", "GET", f"/attachments/{file}")).is_success


async def test_a_module_speaks_for_people_who_could_themselves_and_may_repeat_itself(quiet):
    leave = await quiet.start()

    async def twice(path, **body):
        headers = {"Idempotency-Key": path}
        first, again = [ok(await quiet.module.post(path, json=body, headers=headers)) for _ in "12"]
        assert first == again
        return first

    asking, saying = f"/tasks/{leave['tasks'][0]['id']}/ask", f"/instances/{leave['id']}/comments"
    for path in (asking, saying):
        refused = await quiet.module.post(path, json={"text": "x", "actor": "pia"})
        assert refused.status_code == 403
    question = await twice(asking, text="Why?", actor="max")
    await twice(saying, text="The balance is 4 days.")
    for_max = {"text": "The balance is 4 days.", "actor": "max"}
    reused = await quiet.module.post(saying, json=for_max, headers={"Idempotency-Key": saying})
    assert reused.json()["code"] == "id_reused"
    await twice(f"/questions/{question['id']}/answer", text="A wedding", actor="eve")

    assert [(e["kind"], e["actor"]) for e in (await quiet.get(leave))["timeline"][2:]] == [
        ("ASKED", "max"),
        ("COMMENTED", "service:hr-suite"),
        ("ANSWERED", "eve"),
    ]
    assert [event["comment"] for event in await quiet.events("ntf.question.answered")] == [
        "A wedding"
    ]
    assert (await notices_of(quiet, "eve"))[0]["body"] == "hr-suite wrote: The balance is 4 days."


async def test_no_subscription_or_event_takes_a_private_comment_to_the_requester(quiet):
    rule = {"event_type": "ntf.comment.added", "notice_type": "ntf.comment_added"}
    ok(await quiet.call("ada", "POST", "/subscriptions", rule | {"recipients": ["requester"]}))
    leave = await quiet.start(initiator="dana")
    ok(await comment(quiet, "hana", leave, "Third time", private=True))

    (event,) = await quiet.events("ntf.comment.added")
    assert (event["comment"], event["people"]) == (None, ["hana", "max"])
    assert "ntf.comment_added" not in [n["type"] for n in await notices_of(quiet, "eve")]
    assert (await notices_of(quiet, "max"))[0]["title"] == "Private comment: Leave"
    for party in ("eve", "dana"):
        assert (await comment(quiet, party, leave, "Mine", private=True)).status_code == 422
    ok(await comment(quiet, "eve", leave, "Any news?"))
    assert (await notices_of(quiet, "hana"))[0]["body"] == "Eve wrote: Any news?"


async def test_a_question_closes_when_the_person_asked_leaves_and_the_asker_is_told(quiet):
    question = await ask(quiet, await quiet.start(), to="pia")
    ok(await quiet.call("ada", "PUT", "/people/pia", {"status": "INACTIVE"}))
    await quiet.org.drain(DIRECTORY_CHANGED)

    assert ok(await quiet.module.get(f"/questions/{question['id']}"))["status"] == "PERSON_LEFT"
    assert (await notices_of(quiet, "max"))[0]["type"] == "ntf.question_unanswered"


async def test_erasure_takes_a_leavers_words_and_all_that_was_said_of_their_request(quiet):
    leave = await quiet.start()
    question = await ask(quiet, leave, "Is it sickness?", to="pia")
    ok(await quiet.call("pia", "POST", f"/questions/{question['id']}/answer", {"text": "Measles"}))
    ok(await comment(quiet, "pia", leave, "Measles again", private=True))
    ok(await comment(quiet, "max", leave, "More sickness"))
    await quiet.decide("max", leave)

    async def stored_after_erasing(person):
        ok(await quiet.call("ada", "PUT", f"/people/{person}", {"status": "INACTIVE"}))
        ok(await quiet.call("ada", "POST", f"/people/{person}/erase"))
        held = (tables.comments, tables.questions, tables.timeline, tables.readers, outbox)
        async with quiet.org.tx() as tx:
            return str([await tx.all(sa.select(table)) for table in held])

    left = await stored_after_erasing("pia")
    assert "More sickness" in left and not re.search("Measles|'pia'", left)
    assert not re.search("sickness|'eve'", await stored_after_erasing("eve"))
    said = [e for e in (await quiet.get(leave))["timeline"] if e["kind"] == "COMMENTED"]
    assert [entry["comment_erased"] for entry in said] == [True]


async def test_erasure_takes_the_files_that_a_module_sent_with_a_leavers_words(quiet):
    leave = await quiet.start()
    question, saying = await ask(quiet, leave, to="pia"), f"/instances/{leave['id']}/comments"
    places = ((saying, "pia"), (f"/questions/{question['id']}/answer", "pia"), (saying, "max"))
    for path, actor in places:
        said = {"text": "See this", "attachments": [await upload(quiet.module, name=actor)]}
        ok(await quiet.module.post(path, json=said | {"actor": actor}))
    ok(await quiet.call("ada", "PUT", "/people/pia", {"status": "INACTIVE"}))
    ok(await quiet.call("ada", "POST", "/people/pia/erase"))

    async with quiet.org.tx() as tx:
        assert [stored.file.name for stored in await all_files(tx)] == ["max"]

"""Who attaches a file, and who then reads it."""

import psycopg
import pytest

from ntf.approvals.commands import Command
from ntf.approvals.writing.engine import Engine
from ntf_client import Approvals, Refused, read_outcome, submit
from tests.submissions.conftest import producer_url  # noqa: F401
from tests.support.desk import Desk, ok
from tests.support.files import CLAIM, claim, claim_type, upload


async def readers(desk, file, people=("eve", "max", "pia", "ada")):
    answers = {p: await desk.call(p, "GET", f"/attachments/{file}") for p in people}
    assert {answer.status_code for answer in answers.values()} <= {200, 404}
    return {person for person, answer in answers.items() if answer.is_success}


async def edit(desk, instance, **context):
    return await desk.call("eve", "POST", f"/instances/{instance['id']}/edit", {"context": context})


async def comment(desk, by, instance, *files, **options):
    body = {"text": "See this", "attachments": files, **options}
    return await desk.call(by, "POST", f"/instances/{instance['id']}/comments", body)


async def listed(desk, instance, by="max"):
    files = ok(await desk.call(by, "GET", f"/instances/{instance['id']}/attachments"))["items"]
    return [(file["revision"], file["id"]) for file in files]


async def test_a_file_is_its_uploaders_until_attached_and_then_the_requests(desk, eve):
    file = await upload(eve)
    assert await readers(desk, file) == {"eve"}
    ok(await claim(desk, lines=[{"receipt": file}]))
    assert await readers(desk, file) == {"eve", "max", "ada"}


async def test_only_the_uploader_attaches(desk, eve):
    file = await upload(eve)
    ok(await claim(desk, bill=file))
    for value in (file, file.upper(), "", "https://example.com/bill.png"):
        refused = (await claim(desk, "max", lines=[{}, {"receipt": value}])).json()
        assert refused["code"] == "unknown_attachment"
        assert refused["errors"][0]["field"] == "context.lines.1.receipt"


async def test_an_id_in_another_field_never_opens_a_file(desk, eve):
    file = await upload(await desk.api("pia"))
    instance = ok(await claim(desk, note=file))
    await edit(desk, instance, bill=file)
    assert await readers(desk, file) == {"pia"}


async def test_each_revision_keeps_its_own_files(desk, eve):
    first, second, both = [await upload(eve) for _ in range(3)]
    instance = ok(await claim(desk, bill=first, others=[both]))
    theirs = await upload(await desk.api("max"))
    assert (await edit(desk, instance, bill=theirs)).json()["code"] == "unknown_attachment"
    ok(await edit(desk, instance, bill=second, others=[both]))
    assert await listed(desk, instance) == [(1, first), (1, both), (2, second), (2, both)]
    assert "max" in await readers(desk, first)


async def test_an_edit_keeps_the_files_that_someone_else_attached(desk):
    file = await upload(await desk.api("hana"))
    body = desk.body("eve", "claim", context={"bill": file})
    instance = ok(await desk.call("hana", "POST", "/instances", body))
    ok(await edit(desk, instance, bill=file, note="more"))
    assert await listed(desk, instance) == [(1, file), (2, file)]


async def test_a_refused_edit_attaches_nothing(desk, eve):
    instance, file = ok(await claim(desk)), await upload(eve)
    async with desk.org.tx() as tx:
        command = Command(command="edit", actor="eve", context={"bill": file, "note": 1})
        assert (await Engine(tx, "claim", instance["subject"]).act(command)).refusal
    assert await readers(desk, file) == {"eve"}


async def test_a_request_takes_twenty_files_and_each_can_be_replaced(desk, eve):
    files = [await upload(eve) for _ in range(21)]
    assert (await claim(desk, others=files)).json()["code"] == "too_many_attachments"
    instance = ok(await claim(desk, others=files[:20]))
    assert (await edit(desk, instance, others=files[1:])).is_success
    one_more = await comment(desk, "eve", instance, files[0])
    assert one_more.json()["code"] == "too_many_attachments"


async def test_a_private_comments_file_is_hidden_from_a_requester_who_is_an_admin(desk):
    instance, file = ok(await claim(desk, "ada")), await upload(await desk.api("cleo"))
    assert (await comment(desk, "ada", instance, file)).json()["code"] == "unknown_attachment"
    ok(await comment(desk, "cleo", instance, file, private=True))
    assert await readers(desk, file, ("ada", "cleo", "omar", "pia")) == {"cleo", "omar"}
    assert (await desk.module.get(f"/attachments/{file}")).status_code == 404
    assert await listed(desk, instance, "ada") == []
    assert await listed(desk, instance, "cleo") == [(1, file)]
    path = f"/instances/{instance['id']}/edit"
    assert not (await desk.call("ada", "POST", path, {"context": {"bill": file}})).is_success


async def test_someone_who_is_asked_reads_that_requests_files_alone(desk, eve):
    file, other = await upload(eve), await upload(eve)
    instance, _ = ok(await claim(desk, bill=file)), ok(await claim(desk, bill=other))
    path = f"/tasks/{instance['tasks'][0]['id']}/ask"
    ok(await desk.call("max", "POST", path, {"text": "Is this right?", "to": "pia"}))
    assert "pia" in await readers(desk, file) - await readers(desk, other)


async def test_a_module_attaches_its_own_files_and_those_of_whom_it_acts_for(desk, eve):
    async def start(uploader):
        body = desk.body("eve", "claim", context={"bill": await upload(uploader)})
        return (await desk.module.post("/instances", json=body)).status_code

    uploaders = [desk.module, eve, await desk.api("max"), await desk.org.service("other")]
    assert [await start(uploader) for uploader in uploaders] == [201, 201, 422, 422]


async def test_the_rule_holds_for_a_submission(desk, producer_url):  # noqa: F811
    own, theirs = await upload(await desk.org.service("payroll")), await upload(desk.module)
    with psycopg.connect(producer_url(desk.org, "payroll")) as payroll:
        bodies = [desk.body("eve", "claim", context={"bill": file}) for file in (own, theirs)]
        ids = [submit(payroll, desk.org.tenant, "approval", body) for body in bodies]
        payroll.commit()
        await desk.org.drain("approval")
        assert "unknown_attachment" in str(read_outcome(payroll, desk.org.tenant, ids[1]))
    assert ("eve" in await readers(desk, own), await readers(desk, theirs)) == (True, set())


async def test_the_rule_holds_through_temporal(org):
    desk = Desk(org, await org.service())
    await claim_type(desk, CLAIM)
    claims = Approvals(desk.temporal, org.tenant, "claim")
    own, theirs = await upload(desk.module), await upload(await desk.api("pia"))
    await claims.start("c-1", requester="eve", context={"bill": own})
    with pytest.raises(Refused, match=r"context\.bill: is not a file that you uploaded"):
        await claims.edit("c-1", actor="eve", context={"bill": theirs})
    assert ("max" in await readers(desk, own), await readers(desk, theirs)) == (True, {"pia"})

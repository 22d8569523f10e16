"""Bytes in and out."""

import hashlib
import os

import pytest

from ntf.attachments import rules
from ntf.attachments.storage import PART_BYTES, Damaged
from ntf.attachments.tables import attachment_parts
from tests.support.desk import ok
from tests.support.files import PNG, upload

MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
HEAD = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
TAIL = b"\r\n--b--\r\n"


async def test_a_file_of_exactly_the_limit_comes_back_whole(eve):
    content = os.urandom(rules.MAX_BYTES)
    file = ok(await eve.post("/attachments", files={"file": ("बिल 1.bin", content)}))
    assert (file["name"], file["size"]) == ("बिल 1.bin", rules.MAX_BYTES)
    assert file["sha256"] == hashlib.sha256(content).hexdigest()
    assert (await eve.get(f"/attachments/{file['id']}")).content == content
    over = await eve.post("/attachments", files={"file": ("a", content + b"!")})
    assert (over.status_code, over.json()["code"]) == (413, "too_large")


async def test_an_upload_is_refused_before_it_is_read(desk, eve):
    sent = 0

    async def endless():
        nonlocal sent
        yield HEAD
        while sent := sent + 1:
            yield bytes(PART_BYTES)

    declared = MULTIPART | {"Content-Length": str(30 * PART_BYTES)}
    answer = await eve.post("/attachments", content=endless(), headers=declared)
    assert (answer.status_code, answer.json()["detail"], sent) == (413, rules.TOO_LARGE, 0)
    answer = await desk.org.http("no").post("/attachments", content=endless(), headers=MULTIPART)
    assert (answer.status_code, sent) == (401, 0)
    answer = await eve.post("/attachments", content=endless(), headers=MULTIPART)
    assert (answer.status_code, sent) == (413, 21)


async def test_no_connection_is_held_while_a_client_sends_or_reads(desk, eve):
    pool, held = desk.org.runtime.db.engine.pool, []

    async def slowly():
        for piece in (HEAD, bytes(PART_BYTES), bytes(PART_BYTES), b"!", TAIL):
            held.append(pool.checkedout())
            yield piece

    async def watched(scope, receive, send):
        async def sending(message):
            held.extend([pool.checkedout()] if message.get("body") else [])
            await send(message)

        await app(scope, receive, sending)

    headers = MULTIPART | {"Idempotency-Key": "k"}
    file = ok(await eve.post("/attachments", content=slowly(), headers=headers))
    app, desk.org.app = desk.org.app, watched
    await (await desk.org.person("eve")).get(f"/attachments/{file['id']}")
    assert held == [0] * (5 + 3)


async def test_a_repeated_key_gets_the_same_file_and_no_other(eve):
    key = {"Idempotency-Key": "k"}
    assert await upload(eve, headers=key) == await upload(eve, headers=key) != await upload(eve)
    other = await eve.post("/attachments", files={"file": ("a", b"other")}, headers=key)
    assert other.json()["code"] == "idempotency_key_reused"


async def test_what_is_not_one_whole_file_is_refused_with_the_cause(eve):
    for options, cause in [
        ({"json": {"file": "x"}}, "multipart/form-data"),
        ({"files": {"receipt": ("a", PNG)}}, "file: is required"),
        ({"files": {"file": ("a", b"")}}, "empty"),
        ({"files": [("file", ("a", PNG))] * 2}, "Too many files"),
        ({"content": b"junk", "headers": MULTIPART}, "cannot be read"),
        ({"content": HEAD + b"cut short", "headers": MULTIPART}, "file"),
    ]:
        answer = await eve.post("/attachments", **options)
        assert answer.status_code == 422 and cause in answer.json()["detail"], answer.text


async def test_markup_is_only_ever_saved_whatever_it_is_called(eve):
    script = b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"
    file = ok(await eve.post("/attachments", files={"file": ("a;b é.png", script, "image/png")}))
    headers = (await eve.get(f"/attachments/{file['id']}")).headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"] == "attachment; filename*=UTF-8''a%3Bb%20%C3%A9.png"
    assert headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in headers["content-security-policy"]


async def test_a_damaged_file_is_never_served_whole(desk, eve):
    small, large = await upload(eve), await upload(eve, os.urandom(PART_BYTES + 1))
    async with desk.org.tx() as tx:
        await tx.execute(attachment_parts.update().filter_by(number=0).values(content=b"other"))
    assert (await eve.get(f"/attachments/{small}")).json()["code"] == "file_damaged"
    with pytest.raises(RuntimeError) as broken_off:
        await eve.get(f"/attachments/{large}")
    assert isinstance(broken_off.value.__cause__, Damaged)


async def test_nobody_piles_up_unattached_files(desk, eve, monkeypatch):
    monkeypatch.setattr(rules, "MAX_UNATTACHED", 1)
    await upload(eve)
    refused = await eve.post("/attachments", files={"file": ("a", PNG)})
    assert refused.json()["code"] == "too_many_unattached"
    assert await upload(await desk.api("max"))

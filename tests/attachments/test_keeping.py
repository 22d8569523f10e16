"""Where files are kept, and until when. Each test runs on PostgreSQL and on moto's S3 server."""

import os
from datetime import timedelta
from zipfile import ZipFile

import boto3
import pytest
import sqlalchemy as sa
from moto.server import ThreadedMotoServer

from activities.upkeep import PRUNES
from api.app import create_app
from ntf.approvals.tables import instances
from ntf.attachments.reading import all_files
from ntf.attachments.retention import remove_all
from ntf.attachments.storage import PART_BYTES
from ntf.attachments.tables import attachment_parts, attachments
from ntf.db import migrate
from ntf.observability.doctor import examine_bucket
from ntf.runtime import open_runtime
from ntf.tenants.deletion import delete_tenant
from ntf.tenants.export import export_tenant
from ntf.tenants.suspension import suspend
from tests.support.desk import Desk, ok
from tests.support.files import PNG, claim, claim_type, upload
from tests.support.org import Org

BUCKET = "ntf-files"


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket=BUCKET)
        yield client
    server.stop()


@pytest.fixture(scope="module")
async def with_s3(idle_runtime, s3):
    config = idle_runtime.config.model_copy(update={"s3_bucket": BUCKET})
    async with open_runtime(config, idle_runtime.temporal) as runtime:
        yield runtime, create_app(runtime)


@pytest.fixture(params=["postgresql", "s3"])
async def desk(request, idle_runtime, idle_app, with_s3):
    org = await Org.create(*with_s3 if request.param == "s3" else (idle_runtime, idle_app))
    opened = Desk(org, await org.service())
    await claim_type(opened)
    return opened


async def kept(org, s3):
    """The ids of the files that have bytes. None are in the store that is not in use."""
    objects = s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{org.tenant}/").get("Contents", ())
    in_s3 = {one["Key"].partition("/")[2] for one in objects}
    parts = sa.select(attachment_parts.c.attachment_id).filter_by(tenant=org.tenant)
    with migrate.as_owner(org.runtime.config.database_owner_url) as owner:  # It may be deleted.
        in_database = set(map(str, owner.scalars(parts)))
    assert not (in_database if org.runtime.config.s3_bucket else in_s3)
    return in_s3 | in_database


async def test_a_tenants_files_can_be_listed_read_and_removed(desk, eve, s3):
    org, content = desk.org, os.urandom(2 * PART_BYTES + 1)
    file = await upload(eve, content)
    assert (await eve.get(f"/attachments/{file}")).content == content
    assert await kept(org, s3) == {file}
    async with org.tx() as tx:
        [stored] = await all_files(tx)
    assert b"".join([part async for part in stored.parts(org.runtime)]) == content
    assert await remove_all(org.runtime, org.tenant) == 1
    assert await kept(org, s3) == set()


async def test_a_tenants_files_are_exported_and_deleted_with_it(desk, eve, s3, tmp_path):
    org, content = desk.org, os.urandom(2 * PART_BYTES + 1)
    neighbour = await Org.create(org.runtime, org.app)
    file, other = await upload(eve, content, name="a"), await upload(await neighbour.person("eve"))
    assert (await eve.get(f"/attachments/{file}")).content == content
    assert await kept(org, s3) == {file}

    await suspend(org.runtime.db, org.tenant)
    manifest = await export_tenant(org.runtime, org.tenant, tmp_path / "a.zip")
    with ZipFile(tmp_path / "a.zip") as archive:
        assert (manifest.files, archive.read(f"files/{file}/a")) == (1, content)
    await delete_tenant(org.runtime, org.tenant)
    assert await kept(org, s3) == set()
    assert await kept(neighbour, s3) == {other}


async def test_only_an_unattached_file_expires(desk, eve, s3):
    org, attached, forgotten = desk.org, await upload(eve), await upload(eve)
    ok(await claim(desk, bill=attached))

    async def after(**passed):
        async with org.tx() as tx:
            earlier = attachments.c.expires_at - timedelta(**passed)
            await tx.execute(attachments.update().values(expires_at=earlier))

    await after(hours=23, minutes=55)
    assert await PRUNES["attachments"](org.runtime, org.tenant) == 0
    await after(minutes=6)
    assert (await eve.get(f"/attachments/{forgotten}")).status_code == 404
    assert (await claim(desk, bill=forgotten)).json()["code"] == "unknown_attachment"
    assert await PRUNES["attachments"](org.runtime, org.tenant) == 1
    assert await kept(org, s3) == {attached}


async def test_erasure_takes_a_persons_files_and_no_others(desk, eve, s3):
    org, ada = desk.org, await desk.api("ada")
    own, loose = await upload(eve, name="eve.png"), await upload(eve, name="eve.png")
    for_eve, for_both = [await upload(desk.module, name=name) for name in ("eve.png", "a.png")]
    context = {"others": [own, for_eve, for_both]}
    hers = await desk.start("eve", "claim", context=context)
    await desk.start("pia", "claim", context={"bill": for_both})
    await desk.decide("max", hers)
    async with org.tx() as tx:  # No worker serves this tenant.
        await tx.execute(instances.update().values(needs_workflow=False))
    ok(await ada.put("/people/eve", json={"status": "INACTIVE"}))
    ok(await ada.post("/people/eve/erase"))

    for file in (own, loose, for_eve):
        assert (await ada.get(f"/attachments/{file}")).status_code == 404
    assert ok(await ada.get(f"/instances/{hers['id']}/attachments"))["items"] == []
    async with org.tx() as tx:
        assert "eve" not in str(await tx.all(sa.select(attachments)))
    await PRUNES["attachments"](org.runtime, org.tenant)
    assert await kept(org, s3) == {for_both}


async def test_files_stay_readable_when_a_bucket_is_added(idle_org, with_s3):
    file = await upload(await idle_org.person("eve"))
    eve = await Org(*with_s3, idle_org.tenant).person("eve")
    assert (await eve.get(f"/attachments/{file}")).content == PNG


async def test_a_bucket_that_fails_is_reported_and_a_repeat_mends_the_upload(with_s3, s3):
    org, key = await Org.create(*with_s3), {"Idempotency-Key": "k"}
    eve = await org.person("eve")
    for one in s3.list_objects_v2(Bucket=BUCKET).get("Contents", ()):
        s3.delete_object(Bucket=BUCKET, Key=one["Key"])
    s3.delete_bucket(Bucket=BUCKET)
    refused = await eve.post("/attachments", files={"file": ("bill.png", PNG)}, headers=key)
    assert (refused.status_code, (await examine_bucket(org.runtime)).verdict) == (503, "FAIL")
    s3.create_bucket(Bucket=BUCKET)
    file = await upload(eve, headers=key)
    assert (await eve.get(f"/attachments/{file}")).content == PNG
    assert (await examine_bucket(org.runtime)).verdict == "ok"
    s3.delete_object(Bucket=BUCKET, Key=f"{org.tenant}/{file}")
    assert (await eve.get(f"/attachments/{file}")).json()["code"] == "file_damaged"

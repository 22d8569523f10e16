"""Each runtime here stands for a process at one stage of a rotation."""

import asyncio
import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest

from api.app import create_app
from ntf.channels.recipients import phones
from ntf.config import Config
from ntf.db import migrate
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid, Unauthenticated
from ntf.notices.sending import unsubscribe
from ntf.runtime import open_runtime
from ntf.secrets import Secrets, check, sealed
from ntf.secrets.rotation import OVERLAP, judge_secret, rotate
from ntf.secrets.uses import SILENCE, record_use
from ntf.sign_in.tables import providers
from tests.console.support import Surfer, session_of
from tests.support.cli import ntf
from tests.support.installation import new_installation
from tests.support.org import Org

OLD, NEW, MISTYPED = "o" * 32, "n" * 32, "m" * 32
ROOT = Path(__file__).parents[2]
HOOK = {"url": "http://127.0.0.1:9/hook", "event_types": ["ntf.handler.failed"]}
SMTP = {"host": "127.0.0.1", "sender": "hr@example.com"}

# Where each file that encrypts puts the result. A new one needs a `SealedColumn`, and a row in
# the `acme` fixture.
ENCRYPTING = {
    "cli/dev/history.py": ["webhook_endpoints.secret"],
    "ntf/access/idempotency.py": ["stored_answers.answer"],
    "ntf/channels/accounts/sealing.py": ["channel_setups.accounts"],
    "ntf/secrets/check.py": ["secret_check.sealed"],
    "ntf/sign_in/providers.py": ["oidc_providers.sealed_secret"],
    "ntf/sign_in/sessions.py": [None, None],  # cookies
    "ntf/webhooks/endpoints.py": ["webhook_endpoints.secret", "webhook_endpoints.old_secrets"],
}


@pytest.fixture(scope="module")
async def variables(stack):
    made = await new_installation(stack)
    migrate.upgrade(made["NTF_DATABASE_OWNER_URL"])
    return made


@pytest.fixture(scope="module")
async def holding(variables, idle_runtime):
    """Opens a runtime with these secrets. No worker serves it."""
    async with AsyncExitStack() as stack:

        async def open_with(secret, other=None):
            config = Config(
                database_url=variables["NTF_DATABASE_URL"],
                secret=secret,
                other_secret=other,
                allowed_networks="127.0.0.1/32",
            )
            return await stack.enter_async_context(open_runtime(config, idle_runtime.temporal))

        yield open_with


@pytest.fixture(scope="module")
async def before(holding):
    runtime = await holding(OLD)
    return runtime, create_app(runtime)


@pytest.fixture
def owner(variables):
    with psycopg.connect(variables["NTF_DATABASE_OWNER_URL"], autocommit=True) as connection:
        yield connection


@pytest.fixture
async def acme(before, owner):
    """A tenant with something in every sealed column, all under the old secret."""
    tables = {"secret_check", "secret_uses", *(one.column.table.name for one in sealed.SEALED)}
    for table in tables:
        owner.execute(f"DELETE FROM ntf.{table}")
    org = await Org.create(*before)
    await started(org.runtime)
    omar = await org.person("omar")
    made = await omar.post("/webhooks", json=HOOK, headers={"Idempotency-Key": "hook"})
    hook = made.raise_for_status().json()
    path = f"/webhooks/{hook['id']}/rotate-secret"
    (await omar.post(path, json={}, headers={"Idempotency-Key": "again"})).raise_for_status()
    setup = {"providers": [{"provider": "smtp", "settings": SMTP}]}
    (await omar.put("/channels/EMAIL", json=setup)).raise_for_status()
    async with org.tx() as tx:
        client = {"issuer": "https://id.example", "client_id": "ntf", "label": "SSO"}
        await tx.execute(providers.insert(), client | {"sealed_secret": Secrets(OLD).encrypt("s")})
    return org


async def started(runtime, last_seen=SILENCE):
    await check.require_secret(runtime)
    await record_use(runtime, runtime.secrets.fingerprint, last_seen)
    return runtime


def ciphertexts(owner):
    """Found from the schema and by their look, whatever the product says that it seals."""
    columns = owner.execute("""
        SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = 'ntf' ORDER BY 1, 2
    """).fetchall()
    each = (
        f"""SELECT '{table}.{column}', (regexp_matches("{column}"::text, 'gAAAAA[\\w=-]+', 'g'))[1]
        FROM ntf.{table}"""
        for table, column in columns
    )
    return sorted(owner.execute(" UNION ALL ".join(each)))


def opened(owner, secret):
    return sorted((column, Secrets(secret).decrypt(text)) for column, text in ciphertexts(owner))


def test_every_place_that_encrypts_is_known():
    files = (
        file for top in ("activities", "api", "cli", "ntf") for file in ROOT.glob(f"{top}/**/*.py")
    )
    calls = {str(f.relative_to(ROOT)): f.read_text().count(".encrypt(") for f in files}
    del calls["ntf/secrets/keys.py"]

    assert {f: n for f, n in calls.items() if n} == {f: len(to) for f, to in ENCRYPTING.items()}


async def test_rotating_seals_every_column_anew_and_changes_no_value(acme, holding, owner):
    was = opened(owner, OLD)
    assert {column for column, _ in was} == {c for to in ENCRYPTING.values() for c in to if c}

    done = await ntf(await started(await holding(NEW, OLD)), "secret", "rotate")

    assert opened(owner, NEW) == was
    assert done.stdout.startswith("Sealed anew: 6.\nKeep NTF_OTHER_SECRET until 20")
    with pytest.raises(Invalid, match="not the one"):
        await check.require_secret(acme.runtime)


async def test_an_interrupted_rotation_loses_nothing_and_goes_on(acme, holding, owner, monkeypatch):
    was, swapped = opened(owner, OLD), await started(await holding(NEW, OLD))
    monkeypatch.setattr(sealed, "ROWS_AT_ONCE", 1)
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

    async with acme.tx() as tx:  # An admin is saving, so the rotation waits half way.
        await tx.lock("sign-in provider")
        rotating = asyncio.create_task(rotate(swapped))
        while owner.execute(waiting).fetchone() == (0,) and not rotating.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        rotating.cancel()
        with pytest.raises(asyncio.CancelledError):
            await rotating

    owner.execute("UPDATE ntf.tenants SET status = 'SUSPENDED' WHERE tenant = %s", [acme.tenant])
    assert "Run `ntf secret rotate`" in (await judge_secret(swapped))[1]
    with pytest.raises(Invalid, match="not the one"):
        await check.require_secret(await holding(NEW))
    assert [await rotate(swapped), await rotate(swapped)] == [3, 0]
    assert opened(owner, NEW) == was


async def test_sessions_forms_links_and_repeats_pass_between_unlike_processes(acme, holding):
    ready, swapped = await holding(OLD, NEW), await holding(NEW, OLD)
    one, other = (Org(runtime, create_app(runtime), acme.tenant) for runtime in (ready, swapped))

    for key, (maker, taker) in enumerate([(acme, one), (acme, other), (other, one)]):
        first, second = Surfer(maker.app), Surfer(taker.app)
        session = await session_of(maker, "eve")
        first.cookies["ntf_session"] = second.cookies["ntf_session"] = session
        csrf = re.search(r'name="_csrf" value="(\w+)"', (await first.get("/console/tasks")).text)[1]
        assert (
            "You are signed out"
            in (await second.post("/console/sign-out", data={"_csrf": csrf})).text
        )

        link = unsubscribe.link(maker.runtime, acme.tenant, "eve", [], datetime.now(UTC))
        assert (await second.get(link)).status_code == 200

        call = {"json": HOOK, "headers": {"Idempotency-Key": str(key)}}
        answers = [
            await (await org.person("omar")).post("/webhooks", **call) for org in (maker, taker)
        ]
        assert answers[1].headers["Idempotent-Replayed"] and answers[0].json() == answers[1].json()


async def test_a_phones_code_is_accepted_after_the_swap(acme, holding):
    eve, number = acme.caller("eve"), "+919812345678"
    async with acme.tx() as tx:
        await tx.execute(people.update().filter_by(id="eve").values(phone=number))
        sent = phones._digests(acme.runtime, eve, number, "123456")[0]
        await phones._save(tx, "eve", code_hash=sent, tries_left=1, codes_sent_at=[tx.now])

    assert (await phones.confirm_code(await holding(NEW, OLD), eve, "123456")).verified


def test_a_link_stops_with_its_secret_and_expires_under_either():
    link = Secrets(OLD).sign("decide", {}, datetime.now(UTC) - timedelta(seconds=1))

    with pytest.raises(Unauthenticated, match="expired"):
        Secrets(NEW, OLD).verify("decide", link)
    with pytest.raises(Unauthenticated, match="not valid"):
        Secrets(NEW).verify("decide", link)


async def test_rotating_is_refused_until_every_process_has_the_new_secret(acme, holding, owner):
    was = ciphertexts(owner)
    await started(acme.runtime, last_seen=timedelta())

    for runtime, refusal in (
        (acme.runtime, "NTF_OTHER_SECRET is not set"),
        (await holding(NEW, MISTYPED), "not the one"),
        (await holding(MISTYPED, OLD), "No API or worker has run with this"),
        (await started(await holding(NEW, OLD)), "in the last 30 s"),
    ):
        with pytest.raises((Invalid, Conflict), match=refusal):
            await rotate(runtime)

    assert ciphertexts(owner) == was


async def test_the_doctor_follows_a_rotation_and_fails_if_it_is_cut_short(acme, holding):
    swapped, dropped = await holding(NEW, OLD), await holding(NEW)

    async def says(runtime, words):
        verdict, detail = await judge_secret(runtime)
        assert words in detail
        return verdict

    assert await says(await holding(OLD, NEW), "swap them") == "warn"
    await started(swapped, last_seen=timedelta())
    assert await says(acme.runtime, "A running process has") == "FAIL"
    assert await says(dropped, "not the one") == "FAIL"
    await rotate(swapped)

    await record_use(swapped, Secrets(OLD).fingerprint, OVERLAP - timedelta(minutes=1))
    assert await says(swapped, "Keep NTF_OTHER_SECRET until") == "ok"
    assert await says(dropped, "dropped too soon") == "FAIL"

    await record_use(swapped, Secrets(OLD).fingerprint, OVERLAP)
    assert await says(swapped, "safe to drop") == "ok"
    assert await says(dropped, "opens every credential") == "ok"


async def test_a_leaked_secret_is_given_up_at_once_and_no_credential_is_lost(acme, holding, owner):
    owner.execute("DELETE FROM ntf.secret_uses")  # as under a release that reported nothing
    await rotate(await started(await holding(NEW, OLD)))
    dropped = await holding(NEW)
    assert "dropped too soon" in (await judge_secret(dropped))[1]

    await check.reset_secret(dropped)

    assert (await judge_secret(dropped))[0] == "ok"

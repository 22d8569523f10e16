"""A person's proof that the directory's number is theirs, and their consent to WhatsApp."""

import hmac
import math
import secrets
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.models import Phone
from ntf.channels.provider import VERIFICATION_MESSAGE, Channel, Message, Retry, Sent
from ntf.channels.sending import send_now
from ntf.channels.tables import phones
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid, RateLimited, Unavailable
from ntf.ids import new_id
from ntf.phrases import Phrase
from ntf.runtime import Runtime

CODE_LIFETIME = timedelta(minutes=10)
TRIES = 5
CODES_A_DAY = 5
BETWEEN_CODES = timedelta(seconds=30)
# Tenants in India register these exact words as a DLT template.
WORDING = "{code} is your verification code. It is valid for 10 minutes."

_DAY = timedelta(days=1)


async def get_phone(tx: Tx, caller: Caller) -> Phone:
    row = await _load(tx, caller.require_person())
    return Phone(
        number=row.phone,
        verified=bool(row.phone) and row.verified_number == row.phone,
        code_pending=_code_is_open(tx, row),
        whatsapp_opt_in=bool(row.phone) and row.whatsapp_number == row.phone,
    )


async def send_code(runtime: Runtime, caller: Caller) -> None:
    """Opens transactions of its own, so call it with none open."""
    person, code = caller.require_person(), f"{secrets.randbelow(10**6):06}"
    async with runtime.db.tenant(caller.tenant) as tx:
        row = await _load_to_change(tx, person)
        if not await runtime.resource(Accounts).routes(tx, Channel.SMS):
            raise Conflict("SMS is not set up. Ask an admin.", code="channel_not_set_up")
        today = [at for at in row.codes_sent_at or [] if at > tx.now - _DAY]
        if today:
            allowed_at = today[0] + _DAY if len(today) >= CODES_A_DAY else today[-1] + BETWEEN_CODES
            if (wait := math.ceil((allowed_at - tx.now).total_seconds())) > 0:
                raise RateLimited(
                    Phrase("Ask for another code in %(wait)s seconds.", wait=wait), retry_after=wait
                )
        digest = _digests(runtime, caller, row.phone, code)[0]
        await _save(tx, person, code_hash=digest, tries_left=TRIES, codes_sent_at=[*today, tx.now])
    message = Message(
        id=str(new_id()),
        tenant=caller.tenant,
        type=VERIFICATION_MESSAGE,
        address=row.phone,
        title="Verification code",
        body=WORDING.format(code=code),
    )
    answer = await send_now(runtime, Channel.SMS, message)
    if not isinstance(answer, Sent):
        error = Unavailable if isinstance(answer, Retry) else Conflict
        raise error(
            Phrase("The code could not be sent (%(reason)s).", reason=answer.reason),
            code="code_not_sent",
        )


async def confirm_code(runtime: Runtime, caller: Caller, code: str) -> Phone:
    """Opens a transaction of its own: a wrong guess must count although it raises."""
    person = caller.require_person()
    async with runtime.db.tenant(caller.tenant) as tx:
        row = await _load_to_change(tx, person)
        if row.verified_number == row.phone:
            return await get_phone(tx, caller)
        if not _code_is_open(tx, row):
            raise Conflict("No code is open. Ask for a new one.", code="code_expired")
        typed = "".join(str(int(c)) for c in code if c.isdecimal())
        digests = _digests(runtime, caller, row.phone, typed)
        if any(hmac.compare_digest(row.code_hash, digest) for digest in digests):
            await _save(tx, person, verified_number=row.phone, code_hash=None, tries_left=0)
            return await get_phone(tx, caller)
        left = row.tries_left - 1
        await _save(tx, person, tries_left=left)
    raise Invalid.field(
        "code", Phrase("is wrong; tries left: %(left)s", left=left), code="wrong_code"
    )


async def set_whatsapp_opt_in(tx: Tx, caller: Caller, opt_in: bool) -> Phone:
    person = caller.require_person()
    number = (await _load_to_change(tx, person)).phone if opt_in else None
    await _save(tx, person, whatsapp_number=number)
    # Meta asks a business to be able to show when consent was given.
    await audit.record(tx, caller, "whatsapp.opted_in" if opt_in else "whatsapp.opted_out", person)
    return await get_phone(tx, caller)


def _code_is_open(tx: Tx, row: Row) -> bool:
    return bool(row.tries_left) and tx.now < row.codes_sent_at[-1] + CODE_LIFETIME


def _digests(runtime: Runtime, caller: Caller, number: str, code: str) -> list[bytes]:
    # Keyed, since a million codes are quickly tried against a plain hash.
    text = "\0".join([caller.tenant, caller.name, number, code])
    return runtime.secrets.digests("verification code", text)


async def _load(tx: Tx, person: str) -> Row:
    joined = people.outerjoin(phones, phones.c.person_id == people.c.id)
    query = sa.select(people.c.phone, phones).select_from(joined)
    return await tx.one(query.where(people.c.id == person))


async def _load_to_change(tx: Tx, person: str) -> Row:
    await tx.lock(f"phone/{person}")
    row = await _load(tx, person)
    if not row.phone:
        raise Conflict("The directory has no number for you. Ask HR to add it.", code="no_number")
    return row


async def _save(tx: Tx, person: str, **values: Any) -> None:
    await tx.execute(
        insert(phones)
        .values(person_id=person, **values)
        .on_conflict_do_update(constraint=phones.primary_key, set_=values)
    )

"""The part of their own record that anyone may change: their language and time zone."""

from dataclasses import replace

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.models import Locale
from ntf.directory.names import Profile, profile_of
from ntf.directory.rules import Change
from ntf.values import Patch, Zone


class ProfileChange(Patch):
    """An omitted field stays as it was, and null goes back to the default."""

    locale: Locale | None = None
    timezone: Zone | None = None


async def get_profile(tx: Tx, caller: Caller) -> Profile:
    return await profile_of(tx, caller.require_person())


async def change_profile(tx: Tx, caller: Caller, wanted: ProfileChange) -> Profile:
    person = caller.require_person()
    # An import writes whole rows from what it read, and would undo a change made meanwhile.
    await tx.lock("directory.write")
    before = (await queries.load(tx, [person]))[person]
    change = Change.between(before, replace(before, **wanted.given()))
    if change.fields:
        await writes.save(tx, caller, [change])
        await audit.record(tx, caller, "person.updated", person, **change.audited)
    return await profile_of(tx, person)

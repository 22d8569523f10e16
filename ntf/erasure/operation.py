"""Erasing a person, in one transaction. Their decisions stay, under a pseudonym."""

import secrets
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.access.tables import audit as audit_log
from ntf.access.tables import tokens
from ntf.approvals.rules.state import Kind
from ntf.approvals.tables import (
    chains,
    commands,
    comments,
    delegations,
    instances,
    proposals,
    questions,
    readers,
    revisions_seen,
    tasks,
    timeline,
)
from ntf.approvals.writing.store import parse_chain
from ntf.attachments.retention import erase_files
from ntf.channels.retention import erase_person as erase_addresses
from ntf.chat.messages import redraw
from ntf.chat.tables import chat_contacts, chat_messages
from ntf.db import Tx
from ntf.deliveries import queue
from ntf.deliveries.tables import deliveries
from ntf.directory import writes
from ntf.directory.changes import announce_change
from ntf.directory.people import get_person
from ntf.directory.scim.retention import erase_user
from ntf.directory.tables import (
    departments,
    grants,
    people,
    person_attributes,
    person_fields,
    projects,
)
from ntf.erasure.histories import forget_histories
from ntf.erasure.rows import Record, mentioning, one_of, rewrite
from ntf.erasure.rules import ERASED, Leaver, without_profile
from ntf.errors import Conflict
from ntf.notices.tables import notice_preferences, notice_requests, notices, subscriptions
from ntf.outbox.entries import EVENT
from ntf.outbox.tables import outbox
from ntf.phrases import Phrase
from ntf.sign_in.tables import links

_DELETED = (
    grants,
    person_attributes,
    readers,
    revisions_seen,
    tokens,
    links,
    notice_preferences,
    deliveries,
    chat_contacts,
    chat_messages,
)
_RENAMED = (departments, projects, delegations, chains, proposals, tokens, subscriptions)
_ABOUT_A_PERSON = ("person.", "roles.", "whatsapp.")
_PROFILE_VALUES = ("before", "after", audit.ATTRIBUTE_VALUES)


class Erased(BaseModel):
    pseudonym: str


async def erase(tx: Tx, caller: Caller, person_id: str) -> Erased:
    caller.require(Permission.TENANT_MANAGE)
    await tx.allow_slow_statements()
    await writes.begin_writing(tx, caller)
    person = await get_person(tx, caller, person_id)
    if person.status != "INACTIVE":
        raise Conflict(
            Phrase("Only a leaver can be erased: make them %(status)s first.", status="INACTIVE"),
            code="not_inactive",
        )
    await _require_finished(tx, person.id)
    addresses = tuple(filter(None, (person.email, person.phone)))
    leaver = Leaver(person.id, f"erased-{secrets.token_hex(6)}", addresses)

    # In the order in which data flows, so that work in flight is waited for and then erased too.
    concerned = await _erase_approvals(tx, leaver)
    await _erase_files(tx, leaver, concerned)
    refused = await _erase_outbox(tx, leaver)
    for table in _RENAMED:
        await rewrite(tx, table, mentioning(table, leaver), leaver.scrubbed)
    # Work that those two waited for, such as ending their delegations, has raised events since.
    refused += await _erase_outbox(tx, leaver)
    await _erase_notices(tx, leaver)
    await _erase_webhooks(tx, leaver)
    await erase_addresses(tx, leaver.id)
    await erase_user(tx, person, leaver.pseudonym)
    for table in _DELETED:
        await tx.execute(table.delete().where(table.c.person_id == leaver.id))
    await _erase_audit(tx, leaver)
    await _erase_profile(tx, leaver)

    await redraw(tx, [instance["id"] for instance in concerned])
    await forget_histories(tx, concerned + refused)
    await audit.record(tx, caller, "person.erased", leaver.pseudonym)
    return Erased(pseudonym=leaver.pseudonym)


async def _require_finished(tx: Tx, person: str) -> None:
    """Blanking these would have people approve, or a module act on, an empty request."""
    unfinished = sa.select(instances.c.id).where(instances.c.requester == person)
    waiting = instances.c.needs_workflow | instances.c.handler_held
    if ids := await tx.scalars(unfinished.where(waiting).limit(50)):
        raise Conflict(
            "They have requests that are open, or whose module has not yet been told the result. "
            "Withdraw those or let them finish, then erase.",
            code="unfinished_requests",
            instance_ids=ids,
        )


async def _erase_approvals(tx: Tx, leaver: Leaver) -> list[Record]:
    """Returns the instances in which they had any part."""
    involved: set[UUID] = set()
    parts = (timeline, tasks, comments)
    for column in (instances.c.id, *(table.c.instance_id for table in parts)):
        involved.update(await tx.scalars(sa.select(column).where(mentioning(column.table, leaver))))
    # Commands lock the instance's row as well, so none is half applied while this runs.
    locking = sa.select(*instances.c["id", "request_type", "subject", "requester"])
    locking = locking.where(one_of(instances.c.id, involved)).order_by(instances.c.id)
    found = await tx.all(locking.with_for_update())
    own = {row.id for row in found if row.requester == leaver.id}
    within = await _by_request(tx, leaver, involved)

    def instance(row: Record) -> Record:
        return dict(within[row["id"]].scrubbed(row))

    def said(row: Record) -> Record:
        kept = part(row)
        return kept | {"comment_erased": True} if kept["comment"] != row["comment"] else kept

    def entry(row: Record) -> Record:
        theirs = row["instance_id"] in own
        # These two quote an error, which may name someone.
        quotes = row["kind"] == Kind.REFUSED or (theirs and row["kind"] == Kind.HANDLER_FAILED)
        kept = said(row)
        if quotes:
            kept |= {"reason": ERASED, "phrase": None}
        elif theirs and row["phrase"]:
            kept |= without_profile(row["reason"], kept["phrase"])
        return kept

    def part(row: Record) -> Record:
        return dict(within[row["instance_id"]].scrubbed(row, theirs=row["instance_id"] in own))

    def receipt(row: Record) -> Record:
        return {"refusal": row["refusal"] and _unquoted(leaver.scrubbed(row["refusal"]))}

    await rewrite(tx, instances, one_of(instances.c.id, involved), instance)
    changes = {tasks: part, questions: part, timeline: entry, comments: said, commands: receipt}
    for table, change in changes.items():
        await rewrite(tx, table, one_of(table.c.instance_id, involved), change)
    return [dict(row._mapping) for row in found]


async def _erase_files(tx: Tx, leaver: Leaver, concerned: list[Record]) -> None:
    """After `_erase_approvals`, so what they said is under their pseudonym."""
    ids = {row["id"] for row in concerned}
    theirs = [row["id"] for row in concerned if row["requester"] == leaver.id]
    said = (
        sa.select(table.c.instance_id, sa.func.unnest(table.c.attachments)).where(
            one_of(table.c.instance_id, ids), table.c.actor == leaver.pseudonym
        )
        for table in (comments, timeline)
    )
    sent = [(instance, file) for instance, file in await tx.all(sa.union(*said))]
    await erase_files(tx, leaver.id, theirs, sent)


async def _by_request(tx: Tx, leaver: Leaver, ids: set[UUID]) -> dict[UUID, Leaver]:
    pinned = sa.select(sa.cast(chains.c.chain, sa.Text)).where(
        chains.c.request_type == instances.c.request_type, chains.c.version == instances.c.version
    )
    query = sa.select(instances.c.id, pinned.scalar_subquery()).where(one_of(instances.c.id, ids))
    return {
        id: leaver.grouped_by(step.per for step in parse_chain(chain).flat)
        for id, chain in await tx.all(query)
    }


def _unquoted(refusal: Record) -> Record:
    """Its messages may name a person, or a line and its amount."""
    return {name: value for name, value in refusal.items() if name != "errors"} | {"detail": ERASED}


async def _erase_outbox(tx: Tx, leaver: Leaver) -> list[Record]:
    """Returns their starts that were refused, which have a workflow and no instance."""

    def entry(row: Record) -> Record:
        if row["kind"] == EVENT:
            return {"body": _event(leaver, row["body"])}
        outcome = row["outcome"]
        if outcome and "detail" in outcome:
            outcome = _unquoted(outcome)
        return {"body": leaver.scrubbed(row["body"]), "outcome": outcome}

    bodies = (row["body"] for row in await rewrite(tx, outbox, mentioning(outbox, leaver), entry))
    return [body["data"] for body in bodies if body.get("type") == "ntf.instance.refused"]


def _event(leaver: Leaver, event: Record) -> Record:
    data = event["data"]
    if not event["type"].startswith("ntf."):
        return event | {"data": {} if leaver.named_in(data) else data}
    if data.get("requester") == leaver.id and data.get("reason"):
        data = data | {"reason": ERASED}
    return event | {"data": leaver.scrubbed(data)}


async def _erase_notices(tx: Tx, leaver: Leaver) -> None:
    """Other people's notices go too when their wording may name the leaver."""
    naming: list[UUID] = []

    def request(row: Record) -> Record:
        body = row["body"] if isinstance(row["body"], dict) else {}
        audience = body.get("audience")
        only_to_them = isinstance(audience, dict) and audience.get("people") == [leaver.id]
        names_them = leaver.id in row["mentions"] or leaver.named_in(body.get("data"))
        if names_them:
            naming.extend(row["notice_ids"])
        kept = leaver.scrubbed({name: row[name] for name in ("body", "problems", "mentions")})
        if not (names_them or only_to_them):
            return dict(kept)
        outcome = "CANCELLED" if row["outcome"] == "PENDING" else row["outcome"]
        return dict(kept, body=None, outcome=outcome)

    await rewrite(tx, notice_requests, mentioning(notice_requests, leaver), request)
    theirs = (notices.c.recipient == leaver.id) | (notices.c.actor == leaver.id)
    gone = notices.delete().where(theirs | one_of(notices.c.id, naming)).returning(notices.c.id)
    await queue.forget(tx, await tx.scalars(gone))


async def _erase_webhooks(tx: Tx, leaver: Leaver) -> None:
    def message(row: Record) -> Record:
        cleaned = _event(leaver, row["content"])
        # What the endpoint has yet to receive still goes, without the person.
        dead_letter = row["status"] == "FAILED" and row["replayed_at"] is None
        owed = row["finished_at"] is None or dead_letter
        return {"content": cleaned if owed or cleaned == row["content"] else None}

    with_bodies = deliveries.c.endpoint_id.is_not(None) & deliveries.c.content.is_not(None)
    await rewrite(tx, deliveries, with_bodies & mentioning(deliveries, leaver), message)


async def _erase_audit(tx: Tx, leaver: Leaver) -> None:
    def entry(row: Record) -> Record:
        if row["target"] == leaver.id and row["action"].startswith(_ABOUT_A_PERSON):
            details = {k: v for k, v in row["details"].items() if k not in _PROFILE_VALUES}
            row = row | {"target": leaver.pseudonym, "details": details}
        elif changes := row["details"].get(audit.ATTRIBUTE_VALUES):
            renamed = {key: leaver.in_attributes(change) for key, change in changes.items()}
            row = row | {"details": row["details"] | {audit.ATTRIBUTE_VALUES: renamed}}
        return dict(leaver.scrubbed(row))

    await rewrite(tx, audit_log, mentioning(audit_log, leaver), entry)


async def _erase_profile(tx: Tx, leaver: Leaver) -> None:
    reports = people.update().where(people.c.manager_id == leaver.id)
    has_reports = (await tx.execute(reports.values(manager_id=leaver.pseudonym))).rowcount
    of_people = sa.select(person_fields.c.key).where(person_fields.c.type == "PERSON")
    naming = person_attributes.update().where(
        person_attributes.c.field.in_(of_people),
        person_attributes.c.value == sa.func.to_jsonb(sa.cast(leaver.id, sa.Text)),
    )
    await tx.execute(naming.values(value=leaver.pseudonym))
    record = people.delete().where(people.c.id == leaver.id)
    manager = await tx.scalar(record.returning(people.c.manager_id))
    # Their reports' requests climb past them to the next manager, so that link must stay.
    blank = {"id": leaver.pseudonym, "name": "Erased person", "status": "INACTIVE"}
    await tx.execute(people.insert(), blank | {"manager_id": manager if has_reports else None})
    # An announcement that they left may still be on its way, under the old id.
    await announce_change(tx, [leaver.pseudonym])

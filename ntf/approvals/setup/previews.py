"""Trying a chain without starting anything: for one person, or for everyone."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Chain
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.rules.change import Registration
from ntf.approvals.rules.commands.requests import check_fit, check_parties
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.preview import Previewer, StepPreview, steps_ahead
from ntf.approvals.setup import raising, readers, request_types, versions
from ntf.approvals.tables import instances
from ntf.approvals.writing import store
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.db import Tx
from ntf.directory.tables import people
from ntf.errors import Invalid, NotFound
from ntf.limits import budget
from ntf.phrases import Phrased
from ntf.values import Data, Model, PersonId


class DryRunInput(Model):
    context: Data = Field(default_factory=dict)
    version: int | None = Field(default=None, description="By default, the one in force.")
    chain: Chain | None = Field(default=None, description="One that is not saved yet.")


class PreviewInput(DryRunInput):
    requester: PersonId
    initiator: PersonId | None = None


class Preview(BaseModel):
    steps: list[StepPreview]


class Finding(BaseModel):
    person: str
    step: int
    approvers: list[str]
    reason: Phrased


class Refusal(BaseModel):
    """Someone who could not file the request, as when a field of their profile is not set."""

    person: str
    reason: Phrased


class Change(BaseModel):
    """The approvers of each step that applies."""

    person: str
    before: list[list[str]]
    after: list[list[str]]


class DryRun(BaseModel):
    people: int = 0
    blocked: list[Finding] = []
    fallback: list[Finding] = []
    changed: list[Change] = []
    refused: list[Refusal] = []
    refused_today: bool = Field(default=False, description="By the chain in force, for everyone.")


async def preview_route(tx: Tx, caller: Caller, key: str, given: PreviewInput) -> Preview:
    """Anyone may see the route of a request that they could file."""
    initiator = given.initiator or given.requester
    if caller.person and not caller.can(Permission.INSTANCE_READ):
        initiator = caller.person
        await raising.check_may_preview(tx, caller, key)
    else:
        caller.require(Permission.INSTANCE_READ)
    if given.version is not None or given.chain:
        caller.require(Permission.INSTANCE_READ)
    if given.chain and readers.reads_field(given.chain):
        # Whoever writes the conditions can work out a field's value from which steps apply.
        caller.require(Permission.DIRECTORY_WRITE)
    chain, type = await _chain(tx, key, given)
    facts = await _facts(tx, {given.requester}, given.context, type, chain, actor=initiator)
    check_parties(facts, given.requester, initiator)

    def route() -> Preview:
        previewer = Previewer(key, chain, given.context, facts, type)
        return Preview(steps=previewer.as_filed(given.requester, initiator))

    return await budget.run(route)


async def upcoming_steps(tx: Tx, caller: Caller, instance_id: UUID) -> list[StepPreview]:
    """Who is next on a request that is under way, going by today's directory."""
    view = await get_instance(tx, caller, instance_id)
    if view.current_step is None:
        return []
    stored = sa.select(sa.cast(instances.c.state, sa.Text)).where(instances.c.id == instance_id)
    instance, scope = store.STATE.validate_json(await tx.scalar(stored)), Scope()
    if instance.step is None:  # decided between the two reads
        return []
    _, chain = await versions.chain_of(tx, view.request_type, instance.version)
    scope.add_instance(instance, chain)
    ahead = steps_ahead(instance, chain, await load_facts(tx, scope))
    return [step for step in ahead if step.applies]


async def dry_run(tx: Tx, caller: Caller, key: str, given: DryRunInput) -> DryRun:
    """As if every active person filed the same request."""
    caller.require(Permission.WORKFLOW_MANAGE)
    chain, type = await _chain(tx, key, given)
    _, current = await versions.chain_of(tx, key)
    active = sa.select(people.c.id).where(people.c.status == "ACTIVE").order_by(people.c.id)
    everyone = list(await tx.scalars(active))
    facts = await _facts(tx, set(everyone), given.context, type, chain, current)
    # Off the event loop: a large tenant takes seconds.
    return await asyncio.to_thread(
        _compare, key, type, current, chain, facts, everyone, given.context
    )


def _compare(
    key: str,
    type: Registration,
    current: Chain,
    draft: Chain,
    facts: Facts,
    everyone: list[str],
    context: Data,
) -> DryRun:
    result = DryRun(people=len(everyone))
    proposed = Previewer(key, draft, context, facts, type)
    try:
        today = Previewer(key, current, context, facts, type)
    except Invalid:
        today = None  # The chain in force refuses this request, which the draft may be mending.
    result.refused_today = today is None
    for person in everyone:
        try:
            after = [step for step in proposed.preview(person, person) if step.applies]
        except Invalid as error:
            result.refused.append(Refusal(person=person, reason=error.message))
            continue
        for step in after:
            if step.blocked or step.fallback:
                (result.blocked if step.blocked else result.fallback).append(
                    Finding(
                        person=person, step=step.step, approvers=step.approvers, reason=step.reason
                    )
                )
        before = None
        with suppress(Invalid):
            before = today.preview(person, person) if today else None
        was = [step.approvers for step in before or () if step.applies]
        if was != (now := [step.approvers for step in after]) or before is None:
            result.changed.append(Change(person=person, before=was, after=now))
    return result


async def _chain(tx: Tx, key: str, given: DryRunInput) -> tuple[Chain, Registration]:
    try:
        type = (await request_types.find(tx, key)).for_routing()
    except NotFound:
        if given.chain is None:
            raise
        type = Registration("")  # Publishing the chain would register its type.
    chain = given.chain or (await versions.chain_of(tx, key, given.version))[1]
    await budget.run(lambda: check_fit(chain, type.context_schema, given.context))
    return chain, type


async def _facts(
    tx: Tx,
    requesters: set[str],
    context: Mapping[str, Any],
    type: Registration,
    *chains: Chain,
    actor: str = "",
) -> Facts:
    scope = Scope(requesters=set(requesters), actors={actor})
    for chain in chains:
        scope.add_chain(chain)
        for requester in requesters if chain.sees_requester else list(requesters)[:1]:
            scope.add_filing(type.filing(requester, context, chain), chain)
    return await load_facts(tx, scope)

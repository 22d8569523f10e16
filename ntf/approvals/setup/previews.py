"""Trying a chain without starting anything: for one person, or for everyone."""

import asyncio
from collections.abc import Mapping
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Chain
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.preview import Previewer, StepPreview, steps_ahead
from ntf.approvals.rules.requests import check_fit, check_parties
from ntf.approvals.rules.routing import check_counterpart
from ntf.approvals.setup import raising, request_types, versions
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
    chain = await _chain(tx, key, given)
    facts = await _facts(tx, {given.requester}, given.context, chain, actor=initiator)
    check_parties(facts, given.requester, initiator)
    previewer = await budget.run(lambda: Previewer(key, chain, given.context, facts))
    steps = previewer.preview(given.requester, initiator)
    applicable = [step.step for step in steps if step.applies]
    check_counterpart(chain, applicable, given.context, given.requester)
    return Preview(steps=steps)


async def upcoming_steps(tx: Tx, caller: Caller, instance_id: UUID) -> list[StepPreview]:
    """Who is next on a request that is under way, going by today's directory."""
    view = await get_instance(tx, caller, instance_id)
    if view.current_step is None:
        return []
    _, chain = await versions.chain_of(tx, view.request_type, view.version)
    stored = sa.select(sa.cast(instances.c.state, sa.Text)).where(instances.c.id == instance_id)
    instance, scope = store.STATE.validate_json(await tx.scalar(stored)), Scope()
    if instance.step is None:  # decided between the two reads
        return []
    scope.add_instance(instance, chain)
    ahead = steps_ahead(instance, chain, await load_facts(tx, scope))
    return [step for step in ahead if step.applies]


async def dry_run(tx: Tx, caller: Caller, key: str, given: DryRunInput) -> DryRun:
    """As if every active person filed the same request."""
    caller.require(Permission.WORKFLOW_MANAGE)
    chain = await _chain(tx, key, given)
    _, current = await versions.chain_of(tx, key)
    active = sa.select(people.c.id).where(people.c.status == "ACTIVE").order_by(people.c.id)
    everyone = list(await tx.scalars(active))
    facts = await _facts(tx, set(everyone), given.context, chain, current)
    # Off the event loop: a large tenant takes seconds.
    return await asyncio.to_thread(_compare, key, current, chain, facts, everyone, given.context)


def _compare(
    key: str, current: Chain, draft: Chain, facts: Facts, everyone: list[str], context: Data
) -> DryRun:
    result = DryRun(people=len(everyone))
    proposed = Previewer(key, draft, context, facts)
    try:
        today = Previewer(key, current, context, facts)
    except Invalid:
        today = None  # The chain in force refuses this request, which the draft may be mending.
    result.refused_today = today is None
    for person in everyone:
        after = [step for step in proposed.preview(person, person) if step.applies]
        for step in after:
            if step.blocked or step.fallback:
                (result.blocked if step.blocked else result.fallback).append(
                    Finding(
                        person=person, step=step.step, approvers=step.approvers, reason=step.reason
                    )
                )
        before = today.preview(person, person) if today else []
        was = [step.approvers for step in before if step.applies]
        if was != (now := [step.approvers for step in after]) or today is None:
            result.changed.append(Change(person=person, before=was, after=now))
    return result


async def _chain(tx: Tx, key: str, given: DryRunInput) -> Chain:
    try:
        schema = (await request_types.find(tx, key)).context_schema
    except NotFound:
        if given.chain is None:
            raise
        schema = None  # Publishing the chain would register its type.
    chain = given.chain or (await versions.chain_of(tx, key, given.version))[1]
    await budget.run(lambda: check_fit(chain, schema, given.context))
    return chain


async def _facts(
    tx: Tx, requesters: set[str], context: Mapping[str, Any], *chains: Chain, actor: str = ""
) -> Facts:
    scope = Scope(requesters=requesters, actors={actor})
    scope.add_context(context)
    for chain in chains:
        scope.add_chain(chain)
    return await load_facts(tx, scope)

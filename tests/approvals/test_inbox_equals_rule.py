"""A seeded walk over the real tables, with the engine driven by hand."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals import delegations
from ntf.approvals.chains import Chain
from ntf.approvals.commands import Command, Start
from ntf.approvals.reading import inbox
from ntf.approvals.setup import versions
from ntf.approvals.writing.engine import Engine
from ntf.approvals.writing.store import STATE
from ntf.db.base import tenants
from ntf.directory.tables import people
from ntf.errors import Invalid
from ntf.tenant_settings import TenantSettings
from tests.support.desk import HR, MANAGER, named
from tests.support.policies import parallel
from tests.support.random_chains import CAST

DIFFERENT = named("hana", "fay", "pia", same_approver="DIFFERENT_PERSON")
CHAINS = {
    "leave": [MANAGER, HR | {"mode": "ALL", "same_approver": "DIFFERENT_PERSON"}],
    "claim": [named("fay", "finn", "pia", mode="QUORUM", quorum=2), MANAGER],
    "device": [parallel(HR | {"mode": "ALL"}, named("fay", "finn"), [MANAGER, DIFFERENT])],
}


async def delegate(tx, dice):
    first = tx.now.date() + timedelta(days=dice.randint(-1, 1))
    given = delegations.DelegationInput(
        delegator=dice.choice(CAST),
        delegate=dice.choice(CAST),
        starts_on=first,
        ends_on=first + timedelta(days=dice.randint(1, 6)),
        request_types=dice.choice([None, None, ["leave"], ["claim"]]),
    )
    with suppress(Invalid):
        await delegations.create_delegation(tx, Caller.operator(tx.tenant), given)


async def by_the_rule(engines):
    able = set()
    for engine in engines:
        change = (await engine.tick()).change
        for task in change.instance.tasks:
            able |= {(who, task.id, via) for who, via in change.able(task).items()}
    return able


async def by_the_query(tx):
    able = set()
    for person in await tx.scalars(sa.select(people.c.id).where(people.c.status == "ACTIVE")):
        page = await inbox.list_tasks(tx, Caller(tx.tenant, person), inbox.TaskFilter(limit=200))
        able |= {(person, task.id, tuple(task.via)) for task in page.items}
    return able


async def decide_twice(engines, actor, task_id, command_id):
    """Whatever the first answer was, the repeat gets the same one and changes nothing."""
    for engine in engines:
        command = Command(command="approve", actor=actor, task_id=task_id, command_id=command_id)
        first, again = await engine.act(command), await engine.act(command)
        assert again.refusal == first.refusal
        assert STATE.dump_json(again.change.instance) == STATE.dump_json(first.change.instance)
        if first.refusal is None:
            return
    pytest.fail("the inbox offered a task that the rules refuse")


@pytest.mark.parametrize("seed", range(2))
async def test_the_inbox_offers_exactly_what_the_rule_allows(idle_org, seed):
    dice, longest_path = random.Random(seed), 0
    settings = TenantSettings(delegation_bar_reports=seed % 2 == 1)
    async with idle_org.tx() as tx:
        await tx.execute(tenants.update(), {"settings": settings.model_dump(mode="json")})
        tx = replace(tx, settings=settings)
        for key, steps in CHAINS.items():
            await versions.apply_chain(tx, Caller.operator(tx.tenant), key, Chain(steps=steps))
        keys = [(key, person) for key in CHAINS for person in ("eve", "max", "dana", "fay")]
        for key, person in keys:
            await Engine(tx, key, person).start(
                Start(request_type=key, subject=person, requester=person)
            )

        for round in range(12):
            for _ in range(5):
                await delegate(tx, dice)
            status = dice.choice(["ACTIVE", "ACTIVE", "INACTIVE"])
            await tx.execute(
                people.update().where(people.c.id == dice.choice(CAST)), {"status": status}
            )
            tx = replace(tx, now=tx.now + timedelta(hours=dice.choice([1, 13, 49])))
            engines = [Engine(tx, *key) for key in keys]

            able = await by_the_rule(engines)
            assert await by_the_query(tx) == able
            longest_path = max([longest_path, *(len(via) for *_, via in able)])
            actor, task_id, _ = dice.choice(sorted(able))
            await decide_twice(engines, actor, task_id, f"c{round}")
    assert longest_path >= 1, "the walk never made a delegation of two hops"

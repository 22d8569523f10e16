"""A seeded walk over the real tables, with the engine driven by hand."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.commands import Command, Start
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationInput
from ntf.approvals.reading import inbox, visibility
from ntf.approvals.reading.readers import readers_of
from ntf.approvals.setup import versions
from ntf.approvals.tables import instances, readers, tasks
from ntf.approvals.writing.engine import Engine
from ntf.approvals.writing.store import STATE
from ntf.db.base import tenants
from ntf.directory.tables import grants, people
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
    given = DelegationInput(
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


async def check_who_may_read(tx):
    """The rule has three forms: by request and person, by person, and by request."""

    async def ids(query, parameters):
        return await tx.scalars(sa.text(f"{visibility.WITH_VISIBILITY} {query}"), parameters)

    allowed, ways = set(), [set() for _ in visibility.WAYS_TO_READ]
    active = await tx.scalars(sa.select(people.c.id).where(people.c.status == "ACTIVE"))
    for person in active:
        me = visibility.viewer(tx, Caller(tx.tenant, person))
        me["overseen"] = await tx.scalars(sa.text(visibility.OVERSEEN), me)
        readable = await ids(f"SELECT id FROM ntf.instances i WHERE {visibility.MAY_READ}", me)
        allowed |= {(person, id) for id in readable}
        for found, way in zip(ways, visibility.WAYS_TO_READ, strict=True):
            found |= {(person, id) for id in await ids(way, me)}
    listed = {
        (reader.person, id)
        for id in await tx.scalars(sa.select(instances.c.id))
        for reader in (await readers_of(tx, Caller.operator(tx.tenant), id)).readers
        if reader.active and reader.reasons != ["ADMIN"]
    }
    assert set().union(*ways) == allowed == listed
    for n, found in enumerate(ways):
        assert found.difference(*ways[:n], *ways[n + 1 :]), f"nobody reads by way {n} alone"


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
async def test_the_inbox_and_the_lists_offer_exactly_what_the_rules_allow(idle_org, seed):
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

        # The ways to read that the walk may not have made.
        await tx.execute(
            people.insert(), [{"id": id, "name": id} for id in ("ida", "wes", "hal", "dev")]
        )
        await tx.execute(
            instances.update().where(instances.c.subject == "eve").values(initiator="ida")
        )
        watched = await tx.scalar(sa.select(instances.c.id).limit(1))
        await tx.execute(
            readers.insert().values(instance_id=watched, person_id="wes", reason="WATCHER")
        )
        await tx.execute(
            grants.insert().values(person_id="hal", role="hr_manager", department="office")
        )
        await tx.execute(
            tasks.update().where(tasks.c.decision == "approve").values(closed_by="dev")
        )
        await check_who_may_read(tx)
    assert longest_path >= 1, "the walk never made a delegation of two hops"

"""Steps and claims for tests of money policies. Max may sign for 25,000, Dana 200,000, Cleo 1m."""

from ntf.directory.tables import departments, person_attributes, person_fields
from tests.support.desk import named

GRADES = {"max": "M1", "pia": "M1", "dana": "M2", "cleo": "VP"}
LIMITS = {"M1": 25_000, "M2": 200_000, "VP": 1_000_000}
BUDGET = {
    "id": "budget",
    "per": "centre",
    "resolver": "DEPARTMENT_HEAD",
    "resolver_args": {"department": "group.key"},
}


def by_limit(ask=None, **options):
    arguments = {"amount": "total", "field": "grade", "limits": LIMITS, "ask": ask}
    return {"id": "line", "resolver": "APPROVAL_LIMIT", "resolver_args": arguments, **options}


def parallel(*branches):
    return {"parallel": [{"steps": b if isinstance(b, list) else [b]} for b in branches]}


def claim(*lines, **fields):
    """Each line is a cost centre and an amount. Their ids are a, b, c and so on."""
    items = [
        {"id": chr(ord("a") + index), "centre": centre, "amount": amount}
        for index, (centre, amount) in enumerate(lines)
    ]
    return {"lines": items, "total": sum(amount for _, amount in lines), **fields}


LINES = {"field": "lines", "id": "id", "amount": "amount", "adjustable": True}
PARTNER = {"resolver": "EXPRESSION", "resolver_args": {"people": "requester.attributes.partner"}}
POLICY = [
    by_limit(keep_approval={"ignore": ["note"]}),
    parallel(BUDGET, PARTNER),
    named("fay", id="finance", can_adjust=True),
]


async def publish_policy(desk):
    """Gives `expense` the chain above. Eve's partner is Hugo, and Omar heads sales."""
    given = [*((who, "grade", grade) for who, grade in GRADES.items()), ("eve", "partner", "hugo")]
    async with desk.org.tx() as tx:
        for key, type in (("grade", "TEXT"), ("partner", "PERSON")):
            await tx.execute(person_fields.insert(), {"key": key, "label": key, "type": type})
        for row in given:
            names = ("person_id", "field", "value")
            await tx.execute(person_attributes.insert(), dict(zip(names, row, strict=True)))
        await tx.execute(departments.insert(), {"key": "sales", "head_id": "omar"})
    await desk.register("expense", lines=LINES)
    await desk.chain(*POLICY, key="expense")

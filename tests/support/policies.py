"""Steps and claims for tests of money policies. Max may sign for 25,000, Dana 200,000, Cleo 1m."""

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

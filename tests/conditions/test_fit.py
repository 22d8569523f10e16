"""A chain is checked against its form and the directory, and the API warns of what it finds."""

import pytest

from ntf.conditions.fit import misfits
from tests.support.desk import MANAGER, Desk, named, ok

NUMBER = {"type": "number"}
FORM = {
    "required": ["amount", "limit", "lines", "extra"],
    "properties": {
        "amount": NUMBER,
        "advance": NUMBER,
        "limit": {"anyOf": [NUMBER, {"type": "null"}]},
        "city": {"type": "string"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        "extra": {"type": "object"},
    },
    "$defs": {
        "line": {
            "properties": {"cost": NUMBER, "tax": NUMBER, "kind": {"enum": ["taxi"]}},
            "required": ["cost", "kind"],
        }
    },
}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("amount > 10000 && extra.anything == 1", []),
        ("Amount > 10000", [("UNKNOWN", "Amount", "amount")]),
        ("has(context.urgent) && context.urgent", [("UNDECLARED", "urgent", None)]),
        ("advance > 0", [("OPTIONAL", "advance", None)]),
        ("has(context.advance) && advance > 0", []),
        ("amount > limit", [("NULLABLE", "limit", None)]),
        ("limit != null && amount > limit", []),
        ('amount == "5"', [("WRONG_TYPE", "amount", None)]),
        ("amount", [("WRONG_TYPE", "amount", None)]),
        ("has(context.city) && city > amount", [("WRONG_TYPE", "city", None)]),
        ("lines.exists(l, l.costs > 1)", [("UNKNOWN", "lines.costs", "cost")]),
        ("lines.map(l, l.tax).sum() > 1", [("OPTIONAL", "lines.tax", None)]),
        ("has(context.city) && lines.map(l, city).sum() > 1", [("WRONG_TYPE", "city", None)]),
        ('lines.all(l, l.kind == "bus")', [("NO_SUCH_CHOICE", "lines.kind", "bus")]),
    ],
)
def test_what_would_refuse_a_request_that_fits_the_form_is_found(source, found):
    assert [(m.problem.name, ".".join(m.path), m.other) for m in misfits(source, FORM)] == found


@pytest.fixture
async def desk(idle_org):
    return await Desk.open(idle_org)


async def test_saving_or_publishing_a_chain_warns_and_goes_ahead(desk):
    slip = {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "hr_manger"}, "name": "HR"}
    steps = [slip | {"condition": "Amount > 10000"}, {"resolver": "COUNTERPART"}, named("fay")]
    ok(await desk.call("ada", "PUT", "/people/fay", {"status": "INACTIVE"}))

    for method, path in [
        ("POST", "/versions"),
        ("PUT", "/versions/2"),
        ("POST", "/versions/2/publish"),
        ("PUT", ""),
    ]:
        body = None if "publish" in path else {"steps": steps}
        saved = await desk.call("ada", method, f"/workflows/claim{path}", body)
        assert ok(saved)["warnings"] == [
            "Step 1 (HR) reads Amount, which the schema does not name; did you mean 'amount'?",
            "Step 1 (HR) names the role 'hr_manger', which nobody holds; "
            "did you mean 'hr_manager'?",
            "Step 2 (Counterpart) reads counterpart, which the schema does not name.",
            "Step 3 (Specific user) names the person 'fay', who is not active.",
        ]
    read = await desk.call("ada", "GET", "/workflows/claim")
    assert read.headers["etag"] == saved.headers["etag"]


async def test_saving_a_schema_warns_once_of_what_it_breaks(desk):
    draft = {"steps": [MANAGER | {"condition": "days > 1"}]}
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", draft))
    body = {"context_schema": {"properties": {"days": NUMBER}}}

    saved = await desk.call("ada", "PUT", "/request-types/leave", body)

    optional = "reads days, which is optional, so a request without it is refused."
    assert ok(saved)["warnings"] == [
        f"Step 2 (HR) of version 1 {optional}",
        f"Step 1 (Reporting manager) of version 2 {optional}",
    ]
    read = await desk.call("ada", "GET", "/request-types/leave")
    assert read.headers["etag"] == saved.headers["etag"]
    assert "warnings" not in ok(await desk.call("ada", "PUT", "/request-types/leave", body))

"""The finance admin: limits, branches and lines in the designer."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from api.console.admin.approvals.drafts import chain_of, draft_of
from api.console.admin.approvals.reshaping import reshape
from ntf.approvals.chains import Chain, Parallel
from ntf.directory.tables import departments, person_attributes, person_fields
from ntf.formats.yaml_files import read_yaml
from tests.console.support import check, text_of
from tests.console.tabs import Tab
from tests.console.test_admin_chains import compare, fields_of
from tests.support.desk import MANAGER, ok
from tests.support.policies import BUDGET, GRADES, LIMITS, by_limit, parallel

TYPE = "/console/admin/chains/expense"
[POLICY] = read_yaml(Path(__file__).parents[2] / "examples/expense_policy.yaml")
MONEY = {"type": "number", "format": "money"}
LINE = {"cost_centre": {"enum": ["eng", "sales"]}, "amount": MONEY}
FORM = {
    "required": ["items", "total", "abroad"],
    "properties": {
        "items": {"type": "array", "items": {"properties": LINE, "required": list(LINE)}},
        "total": MONEY,
        "abroad": {"type": "boolean"},
        "note": {"type": "string"},
        "host": {"type": "string", "format": "person"},
    },
}
LINES = {"field": "items", "amount": "amount", "adjustable": True}
A, B, C = (MANAGER | {"id": name, "name": name} for name in "abc")


@pytest.fixture
async def firm(desk):
    given = [(who, "grade", grade) for who, grade in (GRADES | {"eve": "E1"}).items()]
    async with desk.org.tx() as tx:
        for row in (("grade", "Grade", "TEXT"), ("hr_partner", "HR partner", "PERSON")):
            await tx.execute(person_fields.insert().values(key=row[0], label=row[1], type=row[2]))
        for who, field, value in [*given, ("eve", "hr_partner", "hugo")]:
            row = {"person_id": who, "field": field, "value": value}
            await tx.execute(person_attributes.insert(), row)
        await tx.execute(departments.insert(), {"key": "sales", "head_id": "omar"})
    type = {"context_schema": FORM, "lines": LINES}
    ok(await desk.call("ada", "PUT", "/request-types/expense", type))
    return desk


def shape(chain):
    return [
        ["".join(step.name or "?" for step in branch.steps) for branch in entry.parallel]
        if isinstance(entry, Parallel)
        else entry.name or "?"
        for entry in chain.steps
    ]


@pytest.mark.parametrize(
    ("buttons", "result"),
    [
        (["join 1"], [["a", "b"], "c"]),
        (["join 1", "join 1", "up 0-2"], [["a", "c", "b"]]),
        (["branch 1", "add 1-0-1"], ["a", ["b?", "?"], "c"]),
        (["join 1", "remove 0-0"], ["b", "c"]),
        (["join 1", "up 0-1-0"], ["b", "a", "c"]),
        (["join 1", "down 0"], ["c", ["a", "b"]]),
        (["join 0", "remove 0-0", "up 7", "add 0-0-0"], ["a", "b", "c"]),
    ],
)
def test_buttons_make_reorder_and_undo_branches(buttons, result):
    draft = draft_of(Chain(steps=[A, B, C]))
    for button in buttons:
        reshape(draft, button)
    assert shape(chain_of(draft)) == result


def test_putting_steps_side_by_side_is_a_difference():
    found = compare([A, B, C], [parallel(A, B), C])
    assert [(d.name, d.fields) for d in found] == [
        ("a", [("At the same time as", "", "b")]),
        ("b", [("At the same time as", "", "a")]),
    ]


async def test_the_expense_policy_is_built_by_hand(firm, browse):
    ok(await firm.call("ada", "PUT", "/request-types/expense", {"lines": None}))
    page = await browse("ada")
    await page.goto(f"{TYPE}/rules")
    await page.get_by_label("Lines and their amount").select_option(label="Items: Amount")
    await page.get_by_label("Approvers may cut lines").check()
    await page.get_by_role("button", name="Save").click()
    await page.get_by_role("link", name="Edit and test").click()
    step = page.locator("details.node[open]")

    async def choose(label, option):
        await (
            step.get_by_label(label, exact=True)
            .locator("visible=true")
            .last.select_option(label=option)
        )

    async def press(name, within=step):
        async with page.expect_navigation():
            await within.get_by_role("button", name=name).click()

    await page.locator("#face-0").click()
    await step.get_by_label("Step name").fill("Line managers")
    await choose("Who approves", "Managers, by their limits")
    await choose("Amount to cover", "Total")
    await choose("A manager's limit goes by", "Grade")
    for row, limit in enumerate(POLICY["steps"][0]["resolver_args"]["limits"].items(), 1):
        await step.get_by_label(f"Value {row}").fill(limit[0])
        await step.get_by_label(f"Limit {row}").fill(str(limit[1]))
    await step.get_by_label("An approval outlives harmless edits").check()
    await step.get_by_role("group", name="These may change").get_by_label("Note").check()
    await step.get_by_role("group", name="These may go down").get_by_label("Total").check()
    await check(page, "designer-limits")

    await press("Add a last step", page)
    await step.get_by_label("Step name").fill("Budget owner")
    await choose("Who approves", "The head of a department")
    await choose("Ask separately for each", "Cost centre")
    await expect(page.locator("#face-1")).to_contain_text("For each Cost centre")
    await step.locator("[name='steps.1.resolver_args.chosen.department']").select_option(
        "group.key"
    )
    await press("Add a condition")
    await choose("Field", "The group's total")
    await choose("Comparison", "is more than")
    await step.get_by_label("Value", exact=True).fill("10000")
    await expect(page.locator("#face-1")).to_contain_text("they can choose who approves")

    await press("Add a step beside this one")
    await step.get_by_label("Step name").fill("HR partner")
    await choose("Who approves", "Someone named in a field")
    await choose("Named in", "The requester's HR partner")
    await press("Add a condition")
    await choose("Field", "Abroad")
    await press("Add a condition")
    await choose("Field", "The requester's Grade")
    await choose("Comparison", "is not")
    await step.get_by_label("Value", exact=True).last.fill("VP")
    await check(page, "designer-branch")

    await press("Add a last step", page)
    await step.get_by_label("Step name").fill("Finance")
    await choose("Who approves", "Holders of a role")
    await step.get_by_label("Role", exact=True).first.select_option(label="Finance admin")
    await step.get_by_label("Approvers may cut lines").check()
    await press("Save and review", page)
    await expect(page.get_by_text("Saved as a draft.")).to_be_visible()
    await check(page, "policy-review")

    built = ok(await firm.call("ada", "GET", "/workflows/expense/versions/1"))
    built, written = Chain(steps=built["steps"]), Chain.parse(POLICY)
    assert shape(built) == shape(written) and built.step(1).id == "manager"
    unsaid = {"id": True, "resolver_args": {"scope"}}
    for ours, theirs in zip(built.flat, written.flat, strict=True):
        assert ours.model_dump(exclude=unsaid) == theirs.model_dump(exclude=unsaid)


async def test_whatever_yaml_says_is_saved_unchanged(firm, surf):
    formula = {"people": "has(context.host) ? [host] : []"}
    odd = {
        "id": "odd",
        "resolver": "EXPRESSION",
        "resolver_args": formula,
        "condition": '!has(requester.attributes.grade) || requester.attributes.grade != "VP"',
        "alternates": [{"resolver": "PROJECT_MANAGER", "resolver_args": {"project": '"x"'}}],
        "keep_approval": {"ignore": ["note", "items.cost_centre", "abroad"]},
    }
    limit = by_limit("EVERY_LEVEL", id="again", keep_approval={})
    limit["resolver_args"]["limits"] = {"2": 0.1, "1": 0, "a.b": 9} | LIMITS
    body = {"steps": [*POLICY["steps"][:2], odd, limit, A | {"can_adjust": True}]}
    before = ok(await firm.call("ada", "POST", "/workflows/expense/versions", body))
    ada = await surf("ada")

    tab = await Tab.open(ada, f"{TYPE}/design?version=1", "steps.0.id")
    saved = await tab.save({"_do": "save"})

    assert before["warnings"] == [] and str(saved.url).endswith("/versions/1")
    assert ok(await firm.call("ada", "GET", "/workflows/expense/versions/1")) == before


async def test_a_test_shows_each_group_and_a_dry_run_who_could_not_file(firm, surf):
    claim = {"context.total": "30500", "context.abroad": "true", "requester": "eve"}
    for row, (centre, amount) in enumerate([("sales", "30000"), ("eng", "500")]):
        line = {"_line": "new", "cost_centre": centre, "amount": amount}
        claim |= {f"context.items.{row}.{name}": value for name, value in line.items()}
    ada, fields = await surf("ada"), fields_of(*POLICY["steps"]) | claim | {"_context.items": ""}

    page = text_of(await ada.submit(f"{TYPE}/design", fields | {"_do": "dry-run"}))
    export = await ada.submit(f"{TYPE}/design", fields | {"_do": "export"})

    assert "Sales (30,000.00) · Omar" in page and "Eng (500.00) Skipped" in page
    assert "Could not file it" in page and "refused,max,Max" in export.text


async def test_a_mistake_in_the_limits_is_shown_at_its_row(firm, surf):
    ada, row = await surf("ada"), "steps.0.resolver_args.limits.1"
    for wrong, words in [
        ({f"{row}.value": "M1"}, "Is the same in an earlier line"),
        ({f"{row}.value": ""}, "Is required"),
        ({f"{row}.amount": "nan"}, "Must be a number"),
    ]:
        page = await ada.submit(f"{TYPE}/design", fields_of(by_limit()) | wrong | {"_do": "save"})
        assert page.status_code == 422 and words in text_of(page), wrong


async def test_what_a_step_needs_and_the_type_lacks_is_named(firm, surf):
    fixed = {"lines": LINES | {"adjustable": False}}
    ok(await firm.call("ada", "PUT", "/request-types/expense", fixed))
    steps = [
        A | {"condition": 'requester.attributes.grde == "M1"'},
        BUDGET | {"per": "region"},
        B | {"per": "cost_centre", "condition": 'group.key == "legal"'},
        C | {"can_adjust": True, "keep_approval": {"lower": ["items.amount", "items.tax"]}},
        MANAGER | {"condition": "group.amount > 1"},
    ]
    draft = ok(await firm.call("ada", "POST", "/workflows/expense/versions", {"steps": steps}))
    page = text_of(await (await surf("ada")).get(f"{TYPE}/versions/1"))

    assert [warning.partition(") ")[2] for warning in draft["warnings"]] == [
        "reads requester.attributes.grde, which is not a person field; did you mean 'grade'?",
        "reads items.region, which the schema does not name.",
        "reads items.cost_centre, which is never 'legal'.",
        "lets approvers cut lines, which the request type does not allow.",
        "reads items.tax, which the schema does not name.",
        "reads group, which only a step with `per` has.",
    ]
    assert "There is no person field “grde”. Did you mean “grade”?" in page
    assert "“legal”, which “Items: Cost centre” does not offer" in page


async def test_lines_that_the_chain_in_force_cuts_stay(firm, surf):
    await firm.chain(A | {"can_adjust": True}, key="expense")
    ada = await surf("ada")

    rules = await (await Tab.open(ada, f"{TYPE}/rules", "lines")).save({"adjustable": "false"})
    form = await (await Tab.open(ada, f"{TYPE}/form", "label")).save({"fields.0.required": "false"})

    assert "It lets approvers cut lines" in text_of(rules)
    assert "“Items: Amount” is the amount of this type's lines" in text_of(form)


async def test_a_second_tab_is_told_of_a_new_limit_and_a_renamed_step_keeps_its_id(firm, surf):
    ok(await firm.call("ada", "POST", "/workflows/expense/versions", POLICY))
    ada, path = await surf("ada"), f"{TYPE}/design?version=1"
    one, other = [await Tab.open(ada, path, "steps.0.id") for _ in range(2)]

    await one.save({"steps.0.resolver_args.limits.0.amount": "30000", "_do": "save"})
    stale = await other.save({"steps.1.parallel.1.steps.0.name": "Partner", "_do": "save"})
    await other.save({"_do": "save"})

    chain = Chain(steps=ok(await firm.call("ada", "GET", "/workflows/expense/versions/1"))["steps"])
    assert "Before: 25000 → Now: 30000 Saving again replaces this" in text_of(stale)
    assert (chain.step(3).id, chain.step(3).name) == ("partner", "Partner")


async def test_a_formula_left_empty_is_not_taken_for_the_default(firm, surf):
    emptied = {"steps.0.resolver_args.chosen.department": "=", "_do": "save"}
    fields = fields_of({"resolver": "DEPARTMENT_HEAD"}) | emptied

    page = await (await surf("ada")).submit(f"{TYPE}/design", fields)

    assert page.status_code == 422 and '<option value="=" selected>' in page.text


async def test_a_limit_can_cover_the_lines_total_and_the_lists_show_branches(firm, surf):
    await firm.chain(*POLICY["steps"], key="expense")
    ada, total = await surf("ada"), "items.map(line, line.amount).sum()"
    tab = await Tab.open(ada, f"{TYPE}/design", "steps.0.id")

    review = await tab.save({"steps.0.resolver_args.chosen.amount": total, "_do": "save"})

    line = {"cost_centre": "eng", "amount": 13_000}
    claim = {"items": [line, line], "total": 1, "abroad": False}
    body = {"requester": "eve", "context": claim, "version": 2}
    route = ok(await firm.call("ada", "POST", "/workflows/expense/preview", body))
    assert route["steps"][0]["approvers"] == ["max", "dana"]
    assert "until a limit covers: Total Amount of Items" in text_of(review)
    assert "Branch 2" in text_of(await ada.get(TYPE))
    assert "10,000.00) + HR partner" in text_of(await ada.get("/console/admin/chains"))


async def test_a_version_says_which_grade_its_table_of_limits_lacks(firm, surf):
    step = by_limit()
    step["resolver_args"]["limits"] = {"m1": 25_000, "M2": 200_000, "VP": 1_000_000}
    ok(await firm.call("ada", "POST", "/workflows/expense/versions", {"steps": [step]}))
    ada = await surf("ada")

    said = text_of(await ada.get(f"{TYPE}/versions/1"))

    assert "lacks “M1”, so managers with it have a limit of 0. The table has “m1”." in said
    assert "E1" not in said, "Eve manages nobody"

"""The HR admin: designing chains and repairing requests."""

import csv
from types import SimpleNamespace

from playwright.async_api import expect
from starlette.datastructures import FormData
from temporalio.exceptions import ApplicationError

from api.console.admin.approvals.differences import differences
from api.console.admin.approvals.drafts import chain_of, draft_of, read_draft
from api.console.admin.approvals.reshaping import reshape
from api.console.admin.approvals.terms import Terms
from api.console.admin.nesting import flat
from api.console.posting.forms import Form
from ntf.approvals.chains import Chain, Step
from ntf.directory.tables import people
from tests.console.support import check, text_of
from tests.support.desk import HR, MANAGER, holders, named, ok

DESIGN = "/console/admin/chains/leave/design"

# Nothing here is a default.
UNUSUAL = {
    "id": "top",
    "name": "Board",
    "resolver": "SPECIFIC_USER",
    "resolver_args": {"people": [f"p{n}" for n in range(12)]},
    "condition": "days > 2",
    "mode": "QUORUM",
    "quorum": 2,
    "alternates": [HR, {"resolver": "MANAGER_AT_LEVEL", "resolver_args": {"level": 3}}],
    "use_fallback": False,
    "same_approver": "CARRY_OVER",
    "never_auto": True,
    "can_add": True,
    "notify": [named("fay"), {"resolver": "SKIP_LEVEL_MANAGER"}],
    "keep_approval": {"ignore": ["note"], "lower": ["days"]},
    "clock": "WORKING",
    "remind_after_hours": None,
    "escalate_after_hours": 0.25,
    "escalate_to": "ROLE",
    "escalate_args": {"role": "hr_admin", "scope": "ORG"},
    "max_levels": 0,
    "timeout_action": "REJECT",
}
SAME_NAMES = SimpleNamespace(gettext=lambda t, **v: t % v, translate=str, name=lambda id: "Sam")
SAME_NAMES.words = SimpleNamespace(code=lambda kind, code: code)
SAME_NAMES.formats = SimpleNamespace(money="{:.2f}".format)


def fields_of(*steps):
    return flat(draft_of(Chain.parse({"steps": steps})))


def compare(before, after):
    return list(differences(Terms(SAME_NAMES), Chain(steps=before), Chain(steps=after)))


async def test_an_admin_adds_a_step_tests_it_and_publishes_it(desk, browse):
    page = await browse("ada")
    await page.goto("/console/admin/chains/leave")
    await page.get_by_role("link", name="Edit and test").click()
    await page.get_by_role("button", name="Add a last step").click()
    step = page.locator("#step-2")
    await step.get_by_label("Step name").fill("Finance")
    await step.get_by_label("Who approves").select_option(label="Named people")
    await step.get_by_role("combobox", name="Person 1").fill("Fa")
    await page.get_by_role("option", name="Fay").click()
    await step.get_by_role("button", name="Add a condition").click()
    await step.get_by_label("Field", exact=True).select_option(label="Days")
    await step.get_by_label("Value", exact=True).fill("10")
    await expect(step.locator(".gate")).to_have_text("Only if Days is more than 10")

    await page.get_by_role("combobox", name="Employee").fill("Ev")
    await page.get_by_role("listbox").get_by_role("option", name="Eve").click()
    await page.locator("#test").get_by_label("Days").fill("12")
    await expect(page.locator("#route")).to_contain_text("Finance · Fay")
    await check(page, "designer")
    await page.get_by_role("button", name="Dry run for everyone").click()
    changes = page.get_by_role("region", name="Get other approvers")
    await expect(changes).to_contain_text("Max → Hana, Hugo → Fay")
    await check(page, "designer-dry-run")
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Export CSV").click()
    assert "Hana, Hugo > Fay" in (await (await download.value).path()).read_text()

    await page.get_by_role("button", name="Save and review").click()
    await expect(page.get_by_role("heading", name="3. Finance Added")).to_be_visible()
    await check(page, "chain-version")
    assert (await desk.start())["version"] == 1
    await page.get_by_role("button", name="Publish").click()
    await expect(page.get_by_text("Published.")).to_be_visible()
    steps = ok(await desk.call("ada", "GET", "/workflows/leave"))["chain"]["steps"]
    assert [step["condition"] for step in steps] == [None, "days > 5", "days > 10"]


async def test_a_dry_run_says_when_the_form_has_moved_on_and_is_not_exported_then(desk, browse):
    page = await browse("ada")
    await page.goto(DESIGN)
    await page.locator("#test").get_by_label("Days").fill("9")
    await page.get_by_role("button", name="Dry run for everyone").click()
    await page.wait_for_url("**#dry-run")
    export, warning = page.get_by_text("Export CSV"), page.get_by_text("Run it again")

    await page.locator("#test").get_by_label("Days").fill("2")
    await expect(warning).to_be_visible()
    await expect(export).to_be_hidden()

    await page.locator("#test").get_by_label("Days").fill("9")
    await page.get_by_role("combobox", name="Employee").fill("Ev")
    await expect(warning).to_be_hidden()
    await expect(export).to_be_visible()


async def test_a_dry_run_names_the_step_and_gives_its_reason_room_on_a_phone(desk, browse):
    page = await browse("ada", phone=True)
    await page.goto(DESIGN)
    await page.locator("#test").get_by_label("Days").fill("2")
    await page.get_by_role("button", name="Dry run for everyone").click()

    findings = page.locator("#dry-run")
    await expect(findings.locator("[data-label=Step]").first).to_have_text("1. Manager")
    assert (await findings.locator("[data-label=Why] span").first.bounding_box())["width"] > 200
    await check(page, "dry-run-on-a-phone")


async def test_saving_an_untouched_draft_keeps_every_field(desk, browse):
    unusual = UNUSUAL | named("fay", "finn")
    body = {"steps": [unusual], "on_behalf_mode": "FULL", "effective_from": "2090-01-01"}
    before = ok(await desk.call("ada", "POST", "/workflows/leave/versions", body))
    page = await browse("ada")

    await page.goto(f"{DESIGN}?version=2")
    await page.get_by_role("button", name="Save and review").click()
    await expect(page.get_by_text("Saved as a draft.")).to_be_visible()

    after = ok(await desk.call("ada", "GET", "/workflows/leave/versions/2"))
    before["steps"][0]["alternates"][0]["resolver_args"]["scope"] = "LOCATION"  # The default.
    assert after == before


def test_a_chain_survives_its_form_and_steps_move_whole():
    draft = read_draft(Form(FormData(fields_of(MANAGER, UNUSUAL, HR))).data())

    assert [reshape(draft, button) for button in ("up 1", "down 1", "remove 2")] == [
        "steps.0.",
        "steps.2.",
        None,
    ]
    assert [reshape(draft, button) for button in ("up 9", "add -1", "add ²")] == [None] * 3
    assert chain_of(draft) == Chain(steps=[UNUSUAL, HR])


def test_a_change_to_any_field_is_a_difference():
    unusual = UNUSUAL | {"per": "city", "can_adjust": True}
    assert unusual.keys() == Step.model_fields.keys()
    [changed] = compare([MANAGER | {"id": "top"}], [unusual])
    assert len(changed.fields) == len(unusual) - 3  # The id, and arguments go with their resolver.
    assert compare([named("sam1")], [named("sam2")])


def test_a_changed_limit_is_a_difference_in_the_limits_alone():
    def limited(limit):
        arguments = {"amount": "total", "field": "grade", "limits": {"M1": limit}}
        return {"resolver": "APPROVAL_LIMIT", "resolver_args": arguments}

    [raised] = compare([limited(100)], [limited(200)])
    [reads_alike] = compare([limited(100)], [limited(100.001)])

    assert raised.fields == [("Limits", "grade: M1 100.00", "grade: M1 200.00")]
    assert [label for label, _, _ in reads_alike.fields] == ["Limits"]


def test_a_step_that_is_put_in_leaves_the_others_unchanged():
    assert [(d.kind, d.step) for d in compare([HR], [MANAGER, HR])] == [("added", 1)]
    assert [(d.kind, d.step) for d in compare([MANAGER, HR], [HR])] == [("removed", 1)]


def test_a_step_that_moves_is_one_difference_with_whatever_else_changed_in_it():
    a, b, c = (MANAGER | {"id": name, "name": name} for name in "abc")

    [moved] = compare([a, b, c], [b, c, a | {"never_auto": True}])
    renamed = compare([a, b, c], [c, a, b | {"name": "d"}])

    assert (moved.kind, moved.step, moved.name) == ("moved", 3, "a")
    assert [field[1:] for field in moved.fields] == [("1", "3"), ("No", "Yes")]
    assert [(d.kind, d.name) for d in renamed] == [("moved", "c"), ("changed", "d")]


async def test_a_refused_chain_keeps_what_was_typed_and_saves_nothing(desk, surf):
    ada = await surf("ada")
    for wrong, words in [
        ({"steps.1.condition": "days >"}, "days &gt;</textarea>"),
        ({"steps.1.remind_after_hours": "90"}, "must be less than"),
        ({"steps.1.resolver": "SPECIFIC_USER"}, "is required"),
        ({"steps.1.resolver_args.role": "", "steps.1.resolver_args.role.x": "1"}, "Must be text"),
    ]:
        page = await ada.submit(DESIGN, fields_of(MANAGER, HR) | wrong | {"_do": "save"})
        assert page.status_code == 422 and words in page.text, wrong
    assert ok(await desk.call("ada", "GET", "/workflows/leave"))["drafts"] == []


async def test_a_dry_run_is_exported_whole_and_names_stay_text(desk, surf):
    staff = [{"id": f"n{n}", "name": f"=N{n}", "manager_id": "max"} for n in range(30)]
    async with desk.org.tx() as tx:
        await tx.execute(people.insert(), staff)
    ada, chain = await surf("ada"), fields_of(named("fay", use_fallback=False))

    answer = await ada.submit(DESIGN, chain | {"context.days": "1", "_do": "export"})

    lines = answer.content.decode("utf-8-sig").splitlines()
    rows = {(row["finding"], row["person"]): row for row in csv.DictReader(lines)}
    assert {("changed", person["id"]) for person in staff} < rows.keys()
    assert list(rows["changed", "n29"].values())[2:6] == ["'=N29", "", "Fay", "Max"]
    assert rows["blocked", "fay"]["step"] == "1"


async def test_a_new_type_never_takes_an_existing_key_and_gets_a_form(desk, surf):
    ada, schema = await surf("ada"), '{"properties": {"city": {"type": "string"}}}'
    taken = await ada.submit("/console/admin/chains", {"key": "leave", "label": "Other"})
    await ada.submit("/console/admin/chains", {"key": "travel", "label": "Travel"})
    await ada.submit("/console/admin/chains/travel", {"label": "Trip", "context_schema": schema})
    await desk.chain(MANAGER, key="travel")

    assert "Another type has this key" in text_of(taken)
    assert "City" in text_of(await ada.get("/console/requests/new/travel"))


async def test_an_admin_assigns_a_blocked_request_and_then_reassigns_it(desk, browse):
    await desk.chain(named("eve", use_fallback=False))
    blocked = await desk.start()
    page = await browse("ada")
    await page.goto("/console/admin/attention")
    await check(page, "attention")
    await page.get_by_role("link", name="Eve · Leave").click()

    async def give_to(name):
        dialog = page.get_by_role("dialog")
        await dialog.get_by_role("combobox").fill(name)
        await dialog.get_by_role("option", name=name).click()
        await dialog.get_by_label("Reason").fill("Nobody else is here")
        await dialog.get_by_role("button", name="Confirm").click()

    await page.get_by_role("button", name="Assign an approver").click()
    await give_to("Eve")
    await expect(page.get_by_role("dialog")).to_contain_text("is the requester")
    await check(page, "repair-refused")
    await give_to("Pia")
    await page.get_by_role("button", name="Reassign from Pia").click()
    await give_to("Dana")
    await expect(page.get_by_role("button", name="Reassign from Dana")).to_be_visible()
    assert holders(await desk.get(blocked)) == ["dana"]


async def test_only_repairs_that_would_be_taken_are_offered(desk, surf):
    eves, adas = await desk.start(), await desk.start("ada")
    ada, omar, page = await surf("ada"), await surf("omar"), f"/console/requests/{eves['id']}"
    assert "Reassign from Max" in (offered := text_of(await ada.get(page)))
    assert "leaver" not in offered
    assert "Repairs" not in text_of(await omar.get(page))
    assert "Repairs" not in text_of(await ada.get(f"/console/requests/{adas['id']}"))

    ok(await desk.call("ada", "PUT", "/people/eve", {"status": "INACTIVE"}))

    assert "Withdraw for a leaver" in (offered := text_of(await omar.get(page)))
    assert "Eve is no longer active" in offered
    await omar.submit(f"/console/admin/attention/{eves['id']}/withdraw", {"comment": "She left"})
    assert (await desk.get(eves))["status"] == "CANCELLED"


async def test_a_stuck_request_tells_reassigning_from_moving_an_escalation(desk, surf):
    await desk.chain(MANAGER | {"escalate_after_hours": 0.0001, "max_levels": 1})
    stuck = await desk.until(await desk.start(), lambda instance: instance["stuck"])
    ada, escalation = await surf("ada"), max(stuck["tasks"], key=lambda t: t["escalation_level"])

    moved = await ada.submit(
        f"/console/admin/attention/{stuck['id']}/reassign/{escalation['id']}",
        {"to": "pia", "comment": "Dana is away"},
    )

    assert "Nobody decided in time. Reassign from Max" in text_of(moved)
    assert "Move the escalation from Pia" in text_of(moved)


async def test_a_failed_handler_is_listed_exported_and_retried(desk, surf):
    faults = [ApplicationError("The ledger is closed", non_retryable=True)]

    async def handler(_):
        if faults:
            raise faults.pop()

    await desk.register()
    async with desk.module_running(handler):
        instance = await desk.decide("max", await desk.start())
        await desk.until(instance, lambda found: found["handler"]["status"] == "FAILED")
        ada, retry = await surf("ada"), f"/console/admin/attention/{instance['id']}/retry-handler"

        assert "Module failed" in text_of(await ada.get("/console/admin/attention"))
        assert "Module failed 1" in text_of(await ada.get("/console/admin/reports/ageing"))
        assert instance["id"] in (await ada.get("/console/admin/attention?format=csv")).text
        assert (await ada.submit(retry)).status_code == 422
        await ada.submit(retry, {"comment": "It is open again"})
        await desk.until(instance, lambda found: found["handler"]["status"] == "DONE")

    assert "No handler is waiting" in text_of(await ada.submit(retry, {"comment": "Again"}))

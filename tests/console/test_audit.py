import ast
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ntf
from api.console.admin.audit.sentences import KINDS, LABELS, SENTENCES
from ntf.tenant_settings import TenantSettings
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, ok

LOG = "/console/admin/audit"
ACTION = re.compile(r"[a-z_]+\.[a-z_]*(ed|drawn|_in|_out)")


def test_every_action_has_a_sentence_and_a_filter_and_every_setting_a_label():
    sources = [path.read_text() for path in Path(ntf.__file__).parent.rglob("*.py")]
    written = {
        node.value
        for source in sources
        if re.search(r"audit\.(record|insert)", source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and ACTION.fullmatch(str(node.value))
    }
    assert len(written) > 40
    assert written - SENTENCES.keys() - LABELS.keys() == set()
    assert {action.partition(".")[0] for action in SENTENCES} == set(",".join(KINDS).split(","))
    assert TenantSettings().model_dump().keys() - LABELS.keys() == set()


async def make_changes(desk, site):
    async def change(method, path, body=None, by="ada"):
        return ok(await desk.call(by, method, path, body))

    leave, today = await desk.start(), datetime.now(UTC).date()
    await change(
        "POST", f"/tasks/{leave['tasks'][0]['id']}/reassign", {"to": "fay", "comment": "x"}
    )
    await change("PUT", "/people/eve", {"manager_id": "pia", "phone": "+919876543210"})
    await change("PUT", "/people/pia", {"roles": [{"role": "hr_manager", "location": "Pune"}]})
    await change("PUT", "/departments/ops", {"name": "Operations", "head_id": "fay"})
    await change("PUT", "/calendars/Pune", {"timezone": "Asia/Kolkata"})
    await change("PUT", "/calendars/Pune", {"timezone": "Asia/Kolkata", "working_week": ["MON"]})
    await change("PATCH", "/settings", {"quiet_hours": None, "delegation.max_days": 30})
    await change("PUT", "/request-types/leave", {"label": "Time off"})
    await desk.chain(MANAGER)
    await change("DELETE", "/projects/apollo")
    for title in ("Sorry", "Refused"):
        await change(
            "PUT", "/templates", {"type": "ntf.request_refused", "title": title, "body": "x"}
        )
    grant = {"delegator": "max", "delegate": "pia", "starts_on": str(today), "ends_on": str(today)}
    made = await change("POST", "/delegations", grant)
    await change("PUT", f"/delegations/{made['id']}", grant | {"delegate": "fay"})
    rule = {"event_type": "ntf.instance.refused", "notice_type": "ntf.request_refused"}
    made = await change("POST", "/subscriptions", rule | {"recipients": [{"person": "fay"}]})
    await change("DELETE", f"/subscriptions/{made['id']}")
    await change("PUT", "/channels/SMS", {"monthly_cap": 500})
    endpoint = {"url": f"{site}/s3cret", "event_types": ["payroll.run"]}
    made = await change("POST", "/webhooks", endpoint, by="omar")
    await change("PATCH", f"/webhooks/{made['id']}", {"enabled": False}, by="omar")


async def test_the_log_is_sentences_with_names_and_with_old_and_new_values(
    browse, surf, desk, site
):
    await make_changes(desk, site)
    ada = await surf("ada")
    text = text_of(await ada.get(LOG))

    expected = [
        "Ada reassigned a request of Eve Request type: Time off .*Taken from: Max",
        "Ada changed the profile of Eve Manager: Before: Max Now: Pia Changed: Phone",
        r"Ada changed the roles of Pia Granted: HR manager \(Pune\)",
        "Ada saved the department Operations .*Head: Fay",
        "calendar of Pune Working days: Before: Mon, Tue, Wed, Thu, Fri Now: Mon",
        r"Longest delegation \(days\): Before: 60 Now: 30",
        "Quiet hours: Before: 9:00 PM.8:00 AM Now: None",
        "request type “Time off” Name: Before: Leave Now: Time off",
        "Ada published a chain for “Time off” Version: 2 Former version: 1",
        "Ada deleted the project apollo Manager: Pia",
        "reworded the notice .* Title: Before: Sorry Now: Refused",
        "Ada changed a delegation of Max Who decides: Before: Pia Now: Fay",
        "Ada deleted a subscription .*Send to: Fay",
        "channel SMS Monthly cap: Before: None Now: 500",
        "Omar changed the webhook 127.0.0.1 On: Before: Yes Now: No",
    ]
    assert [entry for entry in expected if not re.search(entry, text)] == [], text
    assert re.findall(r"[0-9a-f]{8}-|[{}\[\]]|[a-z]_[a-z]|s3cret|98765", text) == []

    async def entries(**filters):
        return re.findall("<strong>(.*?)</strong>", (await ada.get(LOG, params=filters)).text)

    assert await entries(action="calendar") == ["Ada saved the calendar of Pune"] * 2
    assert await entries(action="person,request", person="eve") == [
        "Ada changed the profile of Eve",
        "Ada reassigned a request of Eve",
    ]
    assert await entries(starts_on=datetime.now(UTC).date() + timedelta(days=2)) == []
    page = await browse("ada")
    await page.goto(LOG)
    await check(page, "audit")


async def test_erasure_takes_a_leavers_old_values_and_id_out_of_the_log(desk):
    ok(await desk.call("ada", "PUT", "/people/eve", {"manager_id": "pia"}))
    ok(await desk.call("ada", "PUT", "/people/max", {"location": "Leh", "status": "INACTIVE"}))
    ok(await desk.call("ada", "POST", "/people/max/erase"))

    log = (await desk.call("ada", "GET", "/audit")).text

    assert ("Leh" in log, '"max"' in log, '"pia"' in log) == (False, False, True)


async def test_a_request_types_old_form_is_in_the_api_and_only_named_on_the_page(desk, surf):
    old, new = ({"properties": {"fare": {"type": "number", "maximum": most}}} for most in (5, 9))
    for form in (old, new):
        ok(await desk.call("ada", "PUT", "/request-types/taxi", {"context_schema": form}))

    details = ok(await desk.call("ada", "GET", "/audit"))["items"][0]["details"]

    assert [details[when]["context_schema"] for when in ("before", "after")] == [old, new]
    text = text_of(await (await surf("ada")).get(LOG))
    assert ("“Taxi” Changed: Fields of the form" in text, "fare" in text.lower()) == (True, False)

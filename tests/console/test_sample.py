from cli.dev import sample
from ntf.sign_in.personas import list_personas
from tests.console.support import Surfer, session_of, text_of
from tests.support.desk import ok
from tests.support.org import Org


async def test_the_sample_history_fills_the_screens_and_its_open_requests_go_on(runtime, app):
    await sample.load(runtime, lambda _: None)
    acme = Org(runtime, app, sample.TENANT)

    for person, path, words in [
        ("max", "tasks", "for Pia Lindqvist"),
        ("max", "tasks", "Penang"),
        ("max", "tasks", "Expected costs: ₹76,940.50 (3 lines)"),
        ("max", "tasks?state=decided&q=NIGHT", "Release night"),
        ("max", "delegations", "In force"),
        ("max", "notifications", "Unread:"),
        ("eve", "requests", "Sent back"),
        ("dana", "tasks", "Escalated"),
        ("fay", "tasks", "Team dinner"),
        ("fay", "tasks", "Repairs on site"),
        ("sam", "tasks", "Your share: Sales · ₹60,500.00"),
        ("eve", "requests", "After cuts: ₹10,300.00"),
        ("eve", "notifications", "Line 2: ₹800.00 of ₹1,400.00 claimed. Reason: The limit"),
        ("eve", "notifications", "Approved amount: ₹10,300.00"),
        ("sam", "notifications", "Your share: Sales, ₹60,500.00"),
        ("hana", "tasks", "Trek in Sikkim"),
        ("ada", "requests?mine=false&stuck=true", "Replacement laptop"),
        ("ada", "requests?mine=false&status=BLOCKED", "Calibration lab"),
        ("ada", "admin/notices/subscriptions", "Finance admin"),
        ("omar", "admin/settings/keys", "hr_system"),
    ]:
        client = Surfer(app)
        client.cookies.set("ntf_session", await session_of(acme, person))
        assert words in text_of(await client.get(f"/console/{path}")), (person, path)

    async with acme.tx() as tx:
        # `ntf dev` tells a newcomer to be Eve, then Max.
        assert [persona.id for persona in await list_personas(tx)][:2] == ["eve", "max"]

    omar, max_ = await acme.person("omar"), await acme.person("max")
    for report in ("turnaround", "ageing", "auto-approvals", "delivery-health", "webhooks"):
        table = await omar.get(f"/reports/{report}", params={"format": "csv"})
        assert (table.status_code, table.text.count("\n") > 1) == (200, True), report
    eve = await acme.person("eve")
    claim = ok(await eve.get("/instances", params={"request_type": "expense_claim"}))["items"][0]
    receipt = await eve.get(f"/attachments/{claim['context']['items'][0]['receipt']}")
    assert receipt.headers["content-type"] == "application/pdf"
    task = ok(await max_.get("/tasks", params={"request_type": "overtime"}))["items"][0]
    assert ok(await max_.post(f"/tasks/{task['id']}/approve", json={}))["status"] == "APPROVED"

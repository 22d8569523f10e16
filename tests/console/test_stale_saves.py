"""Two tabs on one form."""

import asyncio
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from html import unescape
from typing import NamedTuple

import pytest
from jinja2 import nodes
from playwright.async_api import expect

from api.console.templating import environment
from ntf.directory.tables import grants
from tests.console import test_oidc
from tests.console.support import check, text_of
from tests.console.tabs import Tab
from tests.support.desk import HR, MANAGER, ok
from tests.support.scim import Provider

ADMIN = "/console/admin"
EVE = f"{ADMIN}/people/person?id=eve"
STALE = "Not saved: this was changed after you opened it."
DAYS = [str(datetime.now(UTC).date() + timedelta(days=days)) for days in range(10, 14)]
TITLED = '{\n  "title": "A"\n}'
ACCOUNT = "providers.0.settings."

provider = test_oidc.provider


class Case(NamedTuple):
    """The first tab saves `newer`, and the second then saves `typed`."""

    template: str
    page: str
    newer: dict
    typed: dict
    said: str
    button: dict | None = None


CASES = [
    Case("admin/people/person.html", EVE, {"status": "INACTIVE"}, {"department": "ops"},
         "Status: Before: Active → Now: Inactive"),
    Case("admin/people/units.html", f"{ADMIN}/people/units/departments?key=eng",
         {"head_id": "pia"}, {"name": "Engineering"}, "Head: Before: Dana → Now: Pia"),
    Case("admin/people/fields.html", f"{ADMIN}/people/fields?key=grade", {"label": "Band"},
         {"type": "NUMBER"}, "Name: Before: Grade → Now: Band"),
    Case("admin/provisioning/setup.html", f"{ADMIN}/people/provisioning", {"id_from": "userName"},
         {"fields.grade": "title"}, "→ Now: User name"),
    Case("admin/provisioning/group.html", f"{ADMIN}/people/provisioning/groups/{{group}}",
         {"roles.0.role": "finance_admin"}, {"roles.0.location": "Pune"}, "Before: HR manager"),
    Case("admin/settings/calendars.html", f"{ADMIN}/settings/calendars?location=Pune",
         {"working_week[]": "MON"}, {"holidays": "2031-01-26"}, "Thu, Fri → Now: Mon"),
    Case("admin/settings/general.html", f"{ADMIN}/settings", {"retention.days": "41"},
         {"digest.hour": "4"}, "deliveries for (days): Before: 180 → Now: 41"),
    Case("admin/settings/brand.html", f"{ADMIN}/settings/brand", {"brand.colour": "#0b6b5d"},
         {"brand.name": "Acme"}, "Colour: Before: None → Now: #0b6b5d"),
    Case("preferences.html", "/console/preferences", {"digest": "DAILY"}, {"digest_hour": "4"},
         "→ Now: One digest a day"),
    Case("preferences.html", "/console/preferences", {"channels.EMAIL": "false"},
         {"channels.IN_APP": "true"}, "Everything, E-mail: Before: Default → Now: Off"),
    Case("preferences.html", "/console/preferences", {"opt_in": "true"}, {},
         "WhatsApp: Before: No → Now: Yes"),
    Case("profile.html", "/console/profile", {"timezone": "Asia/Tokyo"}, {"locale": "en_GB"},
         "→ Now: Tokyo (Asia)"),
    Case("delegations.html", "/console/delegations", {"delegate": "pia"}, {"ends_on": DAYS[3]},
         "Who decides: Before: Dana → Now: Pia"),
    Case("admin/notices/subscription.html", f"{ADMIN}/notices/subscriptions/{{subscription}}",
         {"recipients.0.field": "actor"}, {"condition": "step > 1"},
         "Field of the event (1): Before: requester → Now: actor"),
    Case("admin/notices/wording.html", f"{ADMIN}/notices/types/ntf.task_assigned",
         {"title": "Look"}, {"body": "Now"}, "→ Now: Look", {"_save": ""}),
    Case("admin/chains/designer.html", f"{ADMIN}/chains/leave/design?version=2",
         {"steps.1.name": "People"}, {"on_behalf_mode": "NONE"}, "(2): Before: HR → Now: People",
         {"_do": "save"}),
    Case("admin/types/builder.html", f"{ADMIN}/chains/leave/form", {"fields.0.label": "Nights"},
         {"label": "Time off"}, "Label: Before: Days → Now: Nights"),
    Case("admin/types/builder.html", f"{ADMIN}/chains/device/form", {"context_schema": TITLED},
         {}, 'Before: None → Now: { "title": "A" }'),
    Case("admin/types/rules.html", f"{ADMIN}/chains/leave/rules", {"scope": "nobody"},
         {"cancel": "approval", "after_approval": "3"}, "Before: Anyone → Now: Only a module"),
    Case("admin/webhooks/endpoint.html", f"{ADMIN}/webhooks/{{endpoint}}", {"enabled": "false"},
         {"description": "Payroll"}, "Post events to this endpoint: Before: Yes → Now: No"),
    Case("admin/channels/channel.html", f"{ADMIN}/channels/WHATSAPP", {"enabled": "false"},
         {"monthly_cap": "5"}, "Send notices on this channel: Before: Yes → Now: No"),
    Case("admin/channels/account.html", f"{ADMIN}/channels/EMAIL/providers/smtp?name=smtp",
         {f"{ACCOUNT}port": "2526"}, {f"{ACCOUNT}sender": "pay@example.com"},
         "Port: Before: 2525 → Now: 2526"),
    Case("sign_in/settings.html", f"{ADMIN}/settings/sign-in", {"client_id": "new"},
         {"label": "Okta"}, "Client id: Before: ntf → Now: new"),
    Case("sign_in/settings.html", f"{ADMIN}/settings/sign-in", {"on": "false"}, {},
         "work e-mail: Before: Yes → Now: No"),
    Case("requests/edit.html", "/console/requests/{request}/edit", {"context.days": "4"},
         {"context.note": "Goa"}, "Days: Before: 2 → Now: 4"),
]  # fmt: skip


@pytest.fixture
async def owner(surf, desk):
    async with desk.org.tx() as tx:
        await tx.execute(grants.insert(), {"person_id": "omar", "role": "hr_admin"})
    return await surf("omar")


@pytest.fixture
async def things(desk, owner, provider, receiver):
    """One of everything that a form edits."""

    async def call(method, path, body):
        return ok(await desk.call("omar", method, path, body))

    await call("PUT", "/calendars/Pune", {"timezone": "UTC"})
    await call("PUT", "/people/omar", {"phone": "+919876543210"})
    await call("PUT", "/person-fields/grade", {"label": "Grade", "type": "TEXT"})
    await call("PUT", "/channels/WHATSAPP", {"enabled": True})
    await call("POST", "/workflows/leave/versions", {"steps": [MANAGER, HR | {"name": "HR"}]})
    days = {"starts_on": DAYS[0], "ends_on": DAYS[1]}
    delegation = await call("POST", "/delegations", {"delegate": "dana", **days})
    rule = {
        "event_type": "a.b",
        "notice_type": "ntf.task_assigned",
        "recipients": ["requester", {"person": "pia"}],
    }
    subscription = await call("POST", "/subscriptions", rule)
    endpoint = await call("POST", "/webhooks", {"url": receiver.url, "event_types": ["a.*"]})
    await call("PUT", "/settings/oidc", test_oidc.settings(provider))
    smtp = {"host": "127.0.0.1", "port": 2525, "security": "none", "sender": "hr@example.com"}
    await call("PUT", "/channels/EMAIL", {"providers": [{"provider": "smtp", "settings": smtp}]})
    return {
        "subscription": subscription["id"],
        "group": await (await Provider.of(desk.org)).group("HR", roles=["hr_manager"]),
        "delegation": delegation["id"],
        "endpoint": endpoint["id"],
        "request": (await desk.start("omar"))["id"],
    }


def forms_drawn_from_values():
    """Each `forms.form(action, initial)` whose `initial` is more than a few fixed suggestions."""
    jinja = environment("en")
    for name in jinja.list_templates():
        for call in jinja.parse(jinja.loader.get_source(jinja, name)[0]).find_all(nodes.Call):
            if getattr(call.node, "attr", None) == "form" and call.node.node.name == "forms":
                given = {keyword.key: keyword.value for keyword in call.kwargs}
                for initial in call.args[1:2] or filter(None, [given.get("initial")]):
                    read = {found.name for found in initial.find_all(nodes.Name)} - {"fmt"}
                    if read or isinstance(initial, nodes.Name):
                        yield name, given.get("edits")


def test_every_form_that_shows_stored_values_is_checked_and_tried_here():
    found = list(forms_drawn_from_values())
    assert [name for name, edits in found if edits is None] == [], "say edits=true, or false"
    checked = Counter(name for name, edits in found if getattr(edits, "value", True))
    assert checked == Counter(case.template for case in CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: next(iter(case.newer)))
async def test_a_stale_save_is_refused_and_the_next_keeps_both_changes(owner, things, case):
    page, having, button = case.page.format(**things), next(iter(case.newer)), case.button or {}
    first, second = [await Tab.open(owner, page, having) for _ in range(2)]
    assert (await first.save(case.newer | button)).status_code == 200

    refused = await second.save(case.typed | button)
    assert refused.status_code == 412
    assert STALE in text_of(refused)
    assert case.said in text_of(refused)
    untouched = await Tab.open(owner, page, having)
    assert all(untouched[name] != value for name, value in case.typed.items())

    assert (await second.save(button)).status_code == 200
    stored, both = await Tab.open(owner, page, having), case.newer | case.typed
    assert {name: stored[name] for name in both} == both


async def test_of_saves_at_the_same_moment_only_one_is_taken(owner):
    tabs = [await Tab.open(owner, EVE, "name") for _ in range(5)]
    pages = await asyncio.gather(*(tab.save({"name": f"Eve {n}"}) for n, tab in enumerate(tabs)))
    assert sorted(page.status_code for page in pages) == [200, 412, 412, 412, 412]


async def test_a_mistake_does_not_make_a_stale_form_current(owner):
    first, second = [await Tab.open(owner, EVE, "name") for _ in range(2)]
    await first.save({"status": "INACTIVE"})
    assert (await second.save({"phone": "12"})).status_code == 422
    assert (await second.save({"phone": ""})).status_code == 412


async def test_a_role_that_was_withdrawn_is_not_granted_again(owner, desk):
    tab = await Tab.open(owner, f"{ADMIN}/people/person?id=hana", "name")
    ok(await desk.call("omar", "PUT", "/people/hana", {"roles": []}))
    assert "Role: Before: HR manager → Now: None" in text_of(await tab.save({"name": "Hanna"}))
    await tab.save()
    hana = ok(await desk.call("omar", "GET", "/people/hana"))
    assert (hana["name"], hana["roles"]) == ("Hanna", [])


async def test_an_erased_person_does_not_come_back(owner, desk):
    tab = await Tab.open(owner, EVE, "name")
    ok(await desk.call("omar", "PUT", "/people/eve", {"status": "INACTIVE"}))
    ok(await desk.call("omar", "POST", "/people/eve/erase"))
    page = await tab.save({"location": "Goa"})
    assert page.status_code == 404
    assert "so nothing was saved. This is what you typed: Goa" in text_of(page)
    assert "Eve" not in text_of(page)
    assert (await owner.submit(EVE, {"name": "Eve"})).status_code == 404
    assert (await desk.call("omar", "GET", "/people/eve")).status_code == 404


async def test_what_changed_unseen_is_not_deleted_and_what_was_deleted_stays_so(owner, things):
    page = f"{ADMIN}/settings/calendars?location=Pune"
    first, second, third = [await Tab.open(owner, page, "holidays") for _ in range(3)]
    await first.save({"holidays": "2031-01-26"})
    assert (await second.save({"_delete": ""})).status_code == 412
    assert (await second.save({"_delete": ""})).status_code == 200
    assert (await third.save({"country": "IN"})).status_code == 404
    assert (await owner.get(page)).status_code == 404


async def test_a_delegation_that_was_ended_says_so(owner, things):
    tab = await Tab.open(owner, "/console/delegations", "delegate")
    await owner.submit(f"/console/delegations/{things['delegation']}/revoke")
    assert "ended after you opened it" in text_of(await tab.save({"ends_on": DAYS[2]}))


async def test_a_new_draft_takes_in_the_steps_that_were_published_meanwhile(owner, desk):
    tab = await Tab.open(owner, f"{ADMIN}/chains/attendance/design", "on_behalf_mode")
    await desk.chain(MANAGER, HR | {"name": "People"}, key="attendance")
    assert (await tab.save({"_do": "save"})).status_code == 412
    assert tab["steps.1.name"] == "People"


async def test_a_draft_that_changed_after_its_review_is_not_published(owner, things, desk):
    page = f"{ADMIN}/chains/leave/versions/2"
    reviewed = re.search(r'name="_reviewed" value="(.*?)"', (await owner.get(page)).text)[1]
    ok(await desk.call("omar", "PUT", "/workflows/leave/versions/2", {"steps": [HR]}))
    for action in ("publish", "delete"):
        answer = await owner.submit(f"{page}/{action}", {"_reviewed": unescape(reviewed)})
        assert "the draft changed after you opened it" in text_of(answer)
    assert ok(await desk.call("omar", "GET", "/workflows/leave"))["drafts"] == [2]


async def test_an_edit_that_is_posted_twice_makes_one_revision(surf, desk):
    eve, leave = await surf("eve"), await desk.start()
    tab = await Tab.open(eve, f"/console/requests/{leave['id']}/edit", "context.days")
    posted = tab.fields | {"context.days": "4"}
    assert [(await eve.post(tab["_form"], data=posted)).status_code for _ in range(2)] == [200, 200]
    assert (await desk.get(leave))["revision"] == 2


async def test_a_field_that_a_newer_revision_added_is_not_lost(surf, desk):
    eve, leave = await surf("eve"), await desk.start()
    tab = await Tab.open(eve, f"/console/requests/{leave['id']}/edit", "context.days")
    newer = {"context": {"days": 2, "cover": "Pia"}}
    ok(await desk.call("eve", "POST", f"/instances/{leave['id']}/edit", newer))
    assert "Revision: Before: 1 → Now: 2" in text_of(await tab.save({"context.days": "3"}))
    await tab.save()
    assert (await desk.get(leave))["context"] == {"days": 3, "cover": "Pia"}


async def test_a_secret_that_was_typed_is_asked_for_again(owner, things, desk, provider):
    tab = await Tab.open(owner, f"{ADMIN}/settings/sign-in", "client_id")
    etag = {"If-Match": (await desk.call("omar", "GET", "/settings/oidc")).headers["ETag"]}
    newer = test_oidc.settings(provider, label="Okta")
    answers = [await desk.call("omar", "PUT", "/settings/oidc", newer, headers=etag) for _ in "ab"]
    assert [answer.status_code for answer in answers] == [200, 412]
    page = await tab.save({"client_secret": "hunter2"})
    assert "Type it again" in text_of(page)
    assert "hunter2" not in page.text


async def test_a_change_to_nothing_but_a_secret_is_noticed(owner, things, desk):
    account = f"{ADMIN}/channels/EMAIL/providers/smtp?name=smtp"
    for page, field, path in [
        (account, f"{ACCOUNT}password", "/channels/EMAIL"),
        (f"{ADMIN}/settings/sign-in", "client_secret", "/settings/oidc"),
    ]:
        login = {f"{ACCOUNT}username": "hr"} if page == account else {}
        await (await Tab.open(owner, page, field)).save(login | {field: "first"})
        one, other = [await Tab.open(owner, page, field) for _ in range(2)]
        etag = (await desk.call("omar", "GET", path)).headers["ETag"]
        await one.save({field: "second"})
        assert (await desk.call("omar", "GET", path)).headers["ETag"] != etag
        assert "Version of the stored secrets: Before" in text_of(await other.save({field: "old"}))
        assert "Saved." in text_of(await other.save({field: "third"}))


async def test_an_account_that_was_moved_keeps_its_form(owner, things, desk):
    page = f"{ADMIN}/channels/EMAIL/providers/smtp"
    tab = await Tab.open(owner, f"{page}?name=smtp", f"{ACCOUNT}host")
    spare = {"providers.0.name": "spare", f"{ACCOUNT}port": "2600"}
    await owner.submit(page, {n: v for n, v in tab.fields.items() if n[0] != "_"} | spare)
    await owner.submit(f"{page}?name=spare", {"_promote": ""})

    assert 'aria-invalid="true"' in (await tab.save({f"{ACCOUNT}port": "many"})).text
    assert tab[f"{ACCOUNT}port"] == "many"
    await tab.save({f"{ACCOUNT}port": "2700"})
    accounts = ok(await desk.call("omar", "GET", "/channels/EMAIL"))["providers"]
    ports = [(account["name"], account["settings"]["port"]) for account in accounts]
    assert ports == [("spare", 2600), ("smtp", 2700)]


async def test_two_tabs_in_a_browser(browse, desk):
    first, second = await browse("ada"), await browse("ada", phone=True)
    for page in (first, second):
        await page.goto(EVE)
    await first.get_by_label("Status").select_option("Inactive")
    await first.get_by_label("Name").fill("Evelyn")
    await first.get_by_role("button", name="Save").click()
    await expect(first.get_by_role("status")).to_contain_text("Saved.")

    await second.get_by_label("Name").fill("Evie")
    await second.get_by_role("button", name="Save").click()
    await expect(second.get_by_role("alert")).to_contain_text("Saving again replaces this")
    await check(second, "stale-save")
    await second.get_by_role("button", name="Save").click()
    await expect(second.get_by_role("status")).to_contain_text("Saved.")
    eve = ok(await desk.call("ada", "GET", "/people/eve"))
    assert (eve["name"], eve["status"]) == ("Evie", "INACTIVE")

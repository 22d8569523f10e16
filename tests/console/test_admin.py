"""The HR admin: people, wording, channels, settings and history."""

import re
import uuid

import pytest
from playwright.async_api import expect

from api.console import admin
from ntf.channels.provider import Channel, Dead
from ntf.channels.recipients import suppressions
from ntf.outbox.tables import outbox
from tests.console.support import check, mail_to, text_of
from tests.support.desk import named, ok
from tests.support.waiting import eventually

ADMIN = "/console/admin"
WORDING = f"{ADMIN}/notices/types/ntf.task_assigned"
PARAMETERS = {
    "key": "leave",
    "number": "1",
    "kind": "projects",
    "channel": "EMAIL",
    "provider": "smtp",
}


@pytest.fixture
async def ada(surf):
    return await surf("ada")


@pytest.fixture
def read(desk):
    async def get(path):
        return ok(await desk.call("ada", "GET", path))

    return get


def addresses(method):
    for route in (route for router in admin.ROUTERS for route in router.routes):
        if method in route.methods:
            path = route.path.replace("types/{key}", "types/ntf.task_assigned")
            path = path.replace("{channel}/manifest", "SLACK/manifest")
            yield "/console" + re.sub(
                r"{(\w+)}", lambda name: PARAMETERS.get(name[1], str(uuid.uuid4())), path
            )


async def test_no_admin_screen_opens_for_an_hr_manager_and_none_changes_anything(desk, surf, read):
    hana, before = await surf("hana"), await read("/audit")
    for path in addresses("GET"):
        assert (await hana.get(path)).status_code == 403, path
    for path in addresses("POST"):
        assert (await hana.submit(path)).status_code in (403, 404), path
    assert await read("/audit") == before


async def test_every_screen_opens_and_takes_a_form_of_nonsense_without_a_fault(desk, surf):
    roles = {"roles": [{"role": "hr_admin"}, {"role": "org_owner"}]}
    ok(await desk.call("omar", "PUT", "/people/ada", roles))
    ada = await surf("ada")
    for path in addresses("GET"):
        expected = 404 if re.search(r"[0-9a-f-]{36}", path) else 200
        assert (await ada.get(path)).status_code == expected, path
    nonsense = {"steps.0.x.y": "\0", "roles": "x", "recipients.0": "x", "providers.0.name": "\0"}
    for path in addresses("POST"):
        assert (await ada.submit(path, nonsense)).status_code < 500, path


async def test_an_import_is_previewed_before_it_changes_anything(browse, read):
    async def choose(text):
        file = {"name": "staff.csv", "mimeType": "text/csv", "buffer": text.encode()}
        await page.get_by_label("File", exact=True).set_input_files(file)

    page = await browse("ada")
    await page.goto(f"{ADMIN}/people/import")
    await choose("Badge;Name;Reports To\n007;<b>Zoe</b>;max\neve;Eve;pia\n")
    await expect(page.locator("#preview")).to_contain_text("No column was recognised as “Id”. Give")
    await page.get_by_text("Columns and options", exact=True).click()
    await page.get_by_label("Id", exact=True).fill("Badge")
    await page.keyboard.press("Tab")
    await expect(page.locator("#preview")).to_contain_text("<b>Zoe</b>")
    await check(page, "import-preview")
    assert (await read("/people/eve"))["manager_id"] == "max"

    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_text("Imported: 1 new, 1 updated, 0 deactivated.")).to_be_visible()
    assert (await read("/people/eve"))["manager_id"] == "pia"


async def test_a_person_is_added_given_a_role_and_audited(ada, read):
    zoe = {"id": "EMP/7?", "name": "Zoe", "status": "ACTIVE", "location": "Goa"}
    role = {"roles.0.role": "hr_manager", "roles.0.location": "Goa", "roles.1.location": "x"}

    taken = await ada.submit(f"{ADMIN}/people/person", zoe | {"id": "eve"})
    added = await ada.submit(f"{ADMIN}/people/person", zoe | role)
    assert "Someone already has this id" in text_of(taken)
    assert (await read("/people/EMP/7%3F"))["roles"][0]["location"] == "Goa"

    await ada.submit(added.url.raw_path.decode(), {"name": "Zoe", "status": "ACTIVE"})
    person = await read("/people/EMP/7%3F")
    assert (person["roles"], person["location"]) == ([], None)
    assert "Ada changed the roles of Zoe" in text_of(await ada.get(f"{ADMIN}/audit?action=roles"))


async def test_a_leaver_is_erased_once_their_id_is_typed_and_their_requests_are_over(desk, ada):
    page, erase = f"{ADMIN}/people/person?id=eve", f"{ADMIN}/people/person/erase?id=eve"
    leave = await desk.start()
    assert "Erase" not in text_of(await ada.get(page))
    assert "Only a leaver" in text_of(await ada.submit(erase, {"confirmation": "eve"}))
    ok(await desk.call("ada", "PUT", "/people/eve", {"status": "INACTIVE"}))
    assert f'action="{erase}"' in (await ada.get(page)).text

    unfinished = await ada.submit(erase, {"confirmation": "eve"})
    assert "requests that are open" in text_of(unfinished) and f'action="{page}"' in unfinished.text
    assert f'href="/console/requests/{leave["id"]}"' in unfinished.text
    assert "What other people wrote about them stays" in text_of(unfinished)
    await desk.decide("max", leave)
    assert "This is not their id" in text_of(await ada.submit(erase, {"confirmation": "max"}))
    assert (await desk.get(leave))["requester"] == "eve"

    done = text_of(await ada.submit(erase, {"confirmation": "eve"}))
    pseudonym = (await desk.get(leave))["requester"]
    assert f"under {pseudonym}." in done
    assert (await ada.get(page)).status_code == 404
    left = text_of(await ada.get(f"{ADMIN}/people/person?id={pseudonym}"))
    assert "This person was erased" in left and "Save" not in left and "Erase this" not in left


async def test_a_department_gets_a_head_and_is_deleted(ada, read):
    path = f"{ADMIN}/people/units/departments"
    await ada.submit(path, {"key": "office", "head_id": "cleo"})
    deleted = await ada.submit(f"{path}?key=eng", {"_delete": ""})

    assert "Deleted." in text_of(deleted)
    assert [(d["key"], d["head_id"]) for d in (await read("/departments"))["items"]] == [
        ("office", "cleo")
    ]


async def test_adding_never_overwrites_what_has_that_key(ada, read):
    calendar = {"location": "Pune", "timezone": "Asia/Kolkata", "working_week[]": ["MON"]}
    await ada.submit(f"{ADMIN}/settings/calendars", calendar)
    before = [await read(path) for path in ("/calendars/Pune", "/departments/eng")]

    for path, typed in [
        ("settings/calendars", calendar | {"timezone": "UTC"}),
        ("people/units/departments", {"key": "eng", "name": "Other"}),
    ]:
        assert "already in the list" in text_of(await ada.submit(f"{ADMIN}/{path}", typed))
    assert [await read(path) for path in ("/calendars/Pune", "/departments/eng")] == before


async def test_wording_is_previewed_as_it_is_typed_and_then_reaches_people(desk, browse):
    page = await browse("ada")
    await page.goto(WORDING)
    title, preview = page.get_by_label("Title", exact=True), page.locator("#preview")
    await title.fill("Look: {{ data.lable }}")
    await expect(preview).to_contain_text("lable")
    await title.fill("<i>Look</i>: {{ data.label }}")
    await expect(preview).to_contain_text("<i>Look</i>: Leave")
    # A notice that arrives now must move the badge, and leave the form alone.
    await desk.chain(named("ada"), key="device")
    await desk.start("eve", "device")
    await expect(page.locator("[data-unread]")).to_have_text("1 unread")
    await check(page, "wording")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved.")).to_be_visible()

    async def notices():
        return ok(await desk.call("max", "GET", "/notifications"))["items"]

    await desk.start()
    assert (await eventually(notices))[0]["title"] == "<i>Look</i>: Leave"


async def test_a_request_for_a_type_that_was_off_is_replayed_once_it_is_on(desk, ada, read):
    async def requests(outcome):
        path = f"/notification-requests?type=ntf.task_assigned&outcome={outcome}"
        return (await read(path))["items"]

    await ada.submit(f"{WORDING}/enabled", {"enabled": "false"})
    await desk.start()
    [request] = await eventually(lambda: requests("DISABLED"))
    path = f"{ADMIN}/history/requests/{request['id']}"
    assert "Type is off Replay" in text_of(await ada.get(path))

    await ada.submit(f"{WORDING}/enabled", {"enabled": "true"})
    await ada.submit(f"{path}/replay")
    await eventually(lambda: requests("ACCEPTED"))

    assert "Max In the app" in text_of(await ada.get(path))
    listed = (await ada.get(f"{ADMIN}/history?channel=EMAIL&person_id=max")).text
    delivery = await ada.get(re.search(rf"{ADMIN}/history/deliveries/[\w-]+", listed)[0])
    assert "Recipient M Max" in text_of(delivery) and desk.org.email("max") not in delivery.text


async def test_a_subscription_takes_only_the_fields_of_each_chosen_kind(ada, read):
    rule = {"event_type": "ntf.task.created", "notice_type": "ntf.task_assigned"}
    rule |= {"recipients.0.kind": "resolver", "recipients.0.resolver": "SKIP_LEVEL_MANAGER"}
    rule |= {"recipients.0.role": "left_over", "recipients.0.resolver_args.level": "4"}
    rule |= {"recipients.1.kind": "person", "recipients.1.person": "hana"}

    listed = await ada.submit(f"{ADMIN}/notices/subscriptions/new", rule)
    assert "Tell: Their manager's manager, Hana" in text_of(listed)

    path = f"{ADMIN}/notices/subscriptions/{(await read('/subscriptions'))['items'][0]['id']}"
    assert 'value="hana"' in (await ada.get(path)).text
    await ada.submit(path, {"_delete": ""})
    assert (await read("/subscriptions"))["items"] == []


async def test_a_provider_is_set_up_and_sends_a_test(org, stack, ada):
    settings = {"host": "127.0.0.1", "port": stack.smtp_port, "security": "none"}
    fields = {f"providers.0.settings.{name}": value for name, value in settings.items()}
    path = f"{ADMIN}/channels/EMAIL"

    assert (await ada.submit(f"{path}/providers/smtp", fields)).status_code == 422
    fields["providers.0.settings.sender"] = "People team <people@example.com>"
    await ada.submit(f"{path}/providers/smtp", fields)

    assert "smtp accepted the message" in text_of(await ada.submit(f"{path}/test"))
    [mail] = await mail_to(stack, org.email("ada"))
    assert mail["From"]["Name"] == "People team"


async def test_changing_one_account_keeps_the_others_secret_and_never_shows_it(ada, read):
    path = f"{ADMIN}/channels/PUSH/providers/expo"
    local = "http://127.0.0.1:1"
    first = {"providers.0.settings.access_token": "s3cret"}
    await ada.submit(path, first | {"providers.0.settings.endpoint_url": local})
    await ada.submit(
        path, {"providers.1.name": "Spare", "providers.1.settings.endpoint_url": local}
    )
    await ada.submit(f"{path}?name=spare", {"_promote": ""})

    accounts = (await read("/channels/PUSH"))["providers"]
    assert [(a["name"], a["secrets_set"]) for a in accounts] == [
        ("spare", []),
        ("expo", ["access_token"]),
    ]
    assert "s3cret" not in (await ada.get(f"{path}?name=expo")).text
    await ada.submit(f"{path}?name=spare", {"_remove": ""})
    assert len((await read("/channels/PUSH"))["providers"]) == 1


async def test_a_suppression_is_cleared_and_parked_work_replayed(org, ada):
    entry = {"id": uuid.uuid4(), "kind": "event", "status": "PARKED", "error": "KeyError"}
    async with org.tx() as tx:
        await suppressions.stop_using(tx, Channel.EMAIL, "gone@example.com", Dead("bounced"))
        await tx.execute(outbox.insert(), entry | {"body": {"type": "a.b", "data": {}}})

    listed = (await ada.get(f"{ADMIN}/channels/suppressions?address=gone")).text
    cleared = await ada.submit(re.search(r'action="([^"]+/clear)"', listed)[1])
    assert "No suppressed addresses" in text_of(cleared)
    assert "KeyError" in text_of(await ada.get(f"{ADMIN}/history/parked"))
    replayed = text_of(await ada.submit(f"{ADMIN}/history/parked/replay?id={entry['id']}"))
    assert "Queued again: 1." in replayed and "Nothing is parked" in replayed


async def test_settings_and_a_calendar_are_saved(ada, read):
    typed = {"digest.hour": "7", "_quiet": "false", "quiet_hours.start": "22:00"}
    typed |= {"webhooks.retry_seconds": "5, 60", "delegation.bar_reports": "true"}
    refused = await ada.submit(f"{ADMIN}/settings", typed | {"timezone": "Asia/Kolkatta"})
    await ada.submit(f"{ADMIN}/settings", typed)
    calendar = {"location": "Pune", "timezone": "Asia/Kolkata", "working_week[]": ["MON", "TUE"]}
    calendar |= {"working_saturdays[]": ["1", "3"], "holidays": "2027-01-26\r\n2027-08-15"}
    await ada.submit(f"{ADMIN}/settings/calendars", calendar)

    assert "did you mean “Asia/Kolkata”" in text_of(refused) and 'value="7"' in refused.text
    settings, saved = await read("/settings"), await read("/calendars/Pune")
    assert (settings["digest.hour"], settings["quiet_hours"]) == (7, None)
    assert (settings["webhooks.retry_seconds"], settings["delegation.bar_reports"]) == (
        [5, 60],
        True,
    )
    assert (saved["working_saturdays"], len(saved["holidays"])) == ([1, 3], 2)
    assert "2027-08-15" in (await ada.get(f"{ADMIN}/settings/calendars?location=Pune")).text
    assert "Mon Tue Sat (1st, 3rd)" in text_of(await ada.get(f"{ADMIN}/settings/calendars"))


async def test_a_filter_that_is_typed_in_has_room_on_a_phone(browse):
    page = await browse("ada", phone=True)
    await page.goto(f"{ADMIN}/history")
    assert (await page.get_by_role("combobox", name="Recipient").bounding_box())["width"] >= 160

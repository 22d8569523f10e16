"""Adding approvers and watchers in the console."""

from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import HR, MANAGER, holders


async def choose(page, label, name):
    await page.get_by_role("combobox", name=label).fill(name[:2])
    await page.get_by_role("option", name=name).click()


async def test_an_approver_adds_a_colleague_and_a_watcher(browse, desk):
    await desk.chain(MANAGER | {"can_add": True}, HR)
    request = await desk.start()
    page, task = await browse("max"), f"/console/tasks/{request['tasks'][0]['id']}"
    await page.goto(task)
    await page.get_by_role("button", name="Add an approver").click()
    await choose(page, "Who else should approve", "Eve")
    await page.get_by_role("dialog").get_by_label("Reason").fill("Is there cover?")
    await page.get_by_role("button", name="Add the approver").click()
    await expect(page.get_by_text("Eve is the requester").last).to_be_visible()
    await check(page, "add-approver")

    await choose(page, "Who else should approve", "Fay")
    await page.get_by_role("button", name="Add the approver").click()
    await expect(page.get_by_text("Waiting for Fay")).to_be_visible()
    await page.goto(task)
    await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()

    await page.get_by_role("button", name="Add a watcher").click()
    await choose(page, "Who should watch", "Pia")
    await page.get_by_role("button", name="Add the watcher").click()
    await expect(page.get_by_text("Max made Pia a watcher")).to_be_visible()
    await check(page, "watchers")


async def test_the_added_approver_sees_why_and_a_second_tab_is_told_that_it_is_late(surf, desk):
    await desk.chain(MANAGER | {"can_add": True, "notify": [HR]}, HR)
    request = await desk.start()
    max, fay = await surf("max"), await surf("fay")
    action = f"/console/tasks/{request['tasks'][0]['id']}/add-approver"
    form = {"person": "fay", "when": "BEFORE", "comment": "Is there <b>cover</b>?"}
    await max.submit(action, form)
    late = await max.submit(action, form | {"person": "finn"})
    assert "This task waits for Fay to decide first." in text_of(late)
    assert holders(await desk.get(request)) == ["fay", "max"]

    (task,) = await desk.inbox("fay")
    page = text_of(await fay.get(f"/console/tasks/{task['id']}"))
    assert "Max added this approval. Is there <b>cover</b>?" in page
    assert "then back with Max" in page
    await desk.decide("fay", request)
    await desk.decide("max", request)
    hana, path = await surf("hana"), f"/console/requests/{request['id']}"
    assert "Hana was told" in text_of(await hana.get(path))
    await hana.submit(f"{path}/watchers/remove", {"person": "hana"})
    assert "Hana stopped watching" in text_of(await max.get(path))

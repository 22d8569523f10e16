import re

from playwright.async_api import expect

from tests.console.support import check, mail_to, text_of
from tests.console.test_decide_by_link import link
from tests.support.desk import MANAGER, ok
from tests.support.files import PNG
from tests.support.waiting import eventually


async def test_an_approver_asks_and_a_colleague_answers_from_the_email_on_a_phone(
    stack, browse, org, desk
):
    await desk.chain(MANAGER)
    leave = await desk.start(title="Moving house")
    page = await browse("max")
    await page.goto(f"/console/tasks/{leave['tasks'][0]['id']}")
    await page.get_by_label("Add to the conversation").fill("She moved in May too.")
    await page.get_by_label("Private").check()
    await page.get_by_role("button", name="Post").click()
    await page.get_by_text("Ask a question").click()
    await page.get_by_label("Your question").fill("Can your team cover?")
    await page.get_by_role("combobox", name="Whom to ask").fill("Pi")
    await page.get_by_role("option", name="Pia").click()
    await check(page, "asking")
    await page.get_by_role("button", name="Send the question").click()
    await expect(page.get_by_text("Max is waiting for an answer from Pia.")).to_be_visible()

    (mail,) = await eventually(lambda: mail_to(stack, org.email("pia")))
    phone = await browse(phone=True)
    await phone.goto(re.search(r"/console/answer/\S+", mail["Text"])[0])
    await expect(phone.get_by_text("There are private comments.")).to_be_visible()
    assert "in May" not in await phone.content()
    await phone.get_by_label("Your answer").fill("Yes, see the rota.")
    rota = {"name": "rota.png", "mimeType": "image/png", "buffer": PNG}
    await phone.locator("[type=file]").first.set_input_files(rota)
    await check(phone, "answering")
    await phone.get_by_role("button", name="Send the answer").tap()
    await expect(phone.get_by_role("status")).to_contain_text("was answered")

    await page.reload()
    await expect(page.get_by_role("heading", name="Pia answered")).to_be_visible()
    await expect(page.locator(".timeline")).to_contain_text("Yes, see the rota. rota.png")
    await check(page, "answered")


async def test_both_inboxes_show_a_question_and_a_late_answer_is_kept(org, desk, surf):
    await desk.chain(MANAGER)
    leave = await desk.start()
    guest, eve, max_ = await surf(), await surf("eve"), await surf("max")
    by_link = link(org, "max", leave)
    asked = await guest.submit(f"{by_link}/ask", {"text": "Which <b>days</b>?"}, on=by_link)
    question = f"/console/questions/{(await desk.get(leave))['questions'][0]['id']}"

    assert "Max is waiting for an answer from Eve. Which <b>days</b>?" in text_of(asked)
    assert "Waiting for an answer from Eve" in text_of(await max_.get("/console/tasks"))
    assert "Questions for you Max · Leave" in text_of(await eve.get("/console/tasks"))
    assert "A question for you" in text_of(await eve.get("/console/requests"))
    assert "question is withdrawn" in text_of(await max_.submit(f"{question}/withdraw"))
    late = await eve.submit(question, {"text": "Monday"}, on=question)
    assert (late.status_code, "was withdrawn" in text_of(late)) == (409, True)
    assert re.search(r"<textarea[^>]*>\s*Monday", late.text)

    ok(await desk.module.post(f"/instances/{leave['id']}/withdraw", json={}))
    assert "hr-suite (service) withdrew it" in text_of(await eve.get(question))
    task = f"/console/tasks/{leave['tasks'][0]['id']}"
    late = await max_.submit(f"{task}/ask", {"text": "And Friday?"}, on=task)
    assert re.search("What you typed was not sent.*And Friday", text_of(late))

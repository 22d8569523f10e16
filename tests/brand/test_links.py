"""Links into a host's and a module's own pages, and the badge of a push."""

import re
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from ntf.approvals.commands import Command, Start
from ntf.approvals.reading.standing import counts_waiting
from ntf.approvals.writing.engine import Engine
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.provider import Channel
from ntf.chat.cards import task_card
from ntf.errors import Invalid
from ntf.tenant_settings import TenantSettings
from ntf.values.host_links import fill
from tests.support import notices
from tests.support.deliveries import to_the_end
from tests.support.desk import Desk, named, ok
from tests.support.sending import Scripted, use_providers

SUBJECT, ESCAPED = "LV 1/2?a=b#ü", "LV%201%2F2%3Fa%3Db%23%C3%BC"
LINKS = {
    "task": "https://hr.test/#/tasks/{task_id}?of={subject}",
    "request": "https://hr.test/{request_type}/{instance_id}",
}


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("task", "javascript:alert(1)", "whole address"),
        ("task", "hr.test/{task_id}", "whole address"),
        ("task", "https://hr.test/my tasks", "whole address"),
        ("task", "https://hr.test/a\nb", "whole address"),
        ("task", "https://hr.test:port/", "whole address"),
        ("task", "https://{subject}.hr.test/", "its site in full"),
        ("task", "https://hr.test{subject}", "its site in full"),
        ("task", "https://me:secret@hr.test/", "its site in full"),
        ("task", "https://hr.test/{token}", "only these placeholders: {task_id}, "),
        ("task", "https://hr.test/{{task_id}}", "only these placeholders"),
        ("task", "https://hr.test/{task_id", "only these placeholders"),
        ("request", "https://hr.test/{task_id}", "only these placeholders: {instance_id}, "),
        ("inbox", "https://hr.test/{subject}", "no placeholders"),
    ],
)
def test_a_template_that_could_not_work_is_refused(name, typed, cause):
    with pytest.raises(Invalid, match=re.escape(cause)):
        TenantSettings.parse({f"links.{name}": typed})


@pytest.mark.parametrize("subject", [None, "..", "ü" * 600])
def test_a_value_that_would_lead_elsewhere_makes_no_address(subject):
    assert fill("https://hr.test/leave/{subject}/view", {"subject": subject}) is None


class Suite:
    """A tenant whose engine and outbox the test moves, and what it has sent."""

    def __init__(self, org, desk):
        self.org, self.desk, self.notices = org, desk, notices.Desk(org, desk.module)
        self.mail, self.push = Scripted(), Scripted()

    async def run(self, subject, step):
        async with self.org.tx() as tx:
            await step(Engine(tx, "leave", subject))
        await self.notices.relay()
        await to_the_end(self.org)

    async def file(self, subject=SUBJECT, requester="eve"):
        given = {"requester": requester, "context": {"days": 2}}
        start = Start(request_type="leave", subject=subject, **given)
        await self.run(subject, lambda engine: engine.start(start))

    async def approve(self, subject=SUBJECT):
        await self.run(subject, lambda engine: engine.act(Command(command="approve", actor="max")))

    async def newest(self, person):
        return (await self.notices.centre(person))["items"][0]


@pytest.fixture
async def suite(idle_org, monkeypatch):
    made = Suite(idle_org, await Desk.open(idle_org))
    use_providers(monkeypatch, idle_org, made.mail)
    mailing = idle_org.runtime.resource(Accounts).defaults
    use_providers(monkeypatch, idle_org, made.push, channel=Channel.PUSH)
    idle_org.runtime.resource(Accounts).defaults += mailing
    ok(await made.desk.call("ada", "PATCH", "/settings", {"links": LINKS, "quiet_hours": None}))
    ok(await made.desk.call("max", "POST", "/devices", {"token": "phone-of-max"}))
    return made


async def test_every_channel_leads_to_the_host_and_none_hands_it_a_signed_link(suite):
    await suite.desk.register(url="https://leave.test/{subject}", handler_task_queue=None)
    await suite.file()
    [task] = await suite.desk.inbox("max")
    hosted = f"https://hr.test/#/tasks/{task['id']}?of={ESCAPED}"
    in_module = f"https://leave.test/{ESCAPED}"

    notice = await suite.newest("max")
    assert (notice["link"], [one["url"] for one in notice["actions"]]) == (hosted, [in_module])
    assert [message.link for message in suite.push.messages] == [hosted]
    async with suite.org.tx() as tx:
        card = (await task_card(suite.org.runtime, tx, "max", UUID(task["id"]))).card
    assert [action.url for action in card.actions if action.url] == [hosted, in_module]
    first, signed, third = re.findall('href="(.*?)"', suite.mail.messages[0].html)[:3]
    assert (first, third) == (hosted, in_module)
    assert signed.startswith(f"{suite.org.runtime.config.url}/console/decide/")

    await suite.approve()
    assert (await suite.newest("eve"))["link"] == f"https://hr.test/leave/{task['instance_id']}"


async def test_an_alert_leads_to_its_repair_in_the_console(suite):
    await suite.desk.chain(named("eve", use_fallback=False))
    await suite.file()
    alert = await suite.newest("ada")
    assert alert["type"] == "ntf.request_blocked"
    assert "/console/requests/" in alert["link"]


async def test_a_badge_counts_the_tasks_that_are_open_when_it_is_sent(suite):
    await suite.file("a")
    ok(await suite.desk.call("max", "POST", "/notifications/read-all"))
    await suite.file("b")
    await suite.approve("a")
    await suite.approve("b")
    await suite.file("c")
    assert [message.badge for message in suite.push.messages] == [1, 2, 1]


async def test_a_badge_counts_delegated_tasks_too(suite):
    await suite.file()
    today = datetime.now(UTC).date()
    away = {"delegate": "ada", "starts_on": str(today), "ends_on": str(today + timedelta(days=2))}
    ok(await suite.desk.call("max", "POST", "/delegations", away))
    async with suite.org.tx() as tx:
        assert await counts_waiting(tx, ["max", "ada", "eve"]) == {"max": 1, "ada": 1, "eve": 0}


def test_a_placeholder_copied_from_an_address_bar_is_still_one():
    settings = TenantSettings.parse({"links.task": "https://hr.example.com/t/%7Btask_id%7d"})
    assert settings.links_task == "https://hr.example.com/t/{task_id}"

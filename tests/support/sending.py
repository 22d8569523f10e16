"""Notices that are already planned, and a provider that answers as it is told."""

from datetime import timedelta

from ntf.access.permissions import Caller
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.provider import Channel, Provider, ProviderSettings, Sent
from ntf.channels.routes import Account
from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery
from ntf.ids import new_id
from ntf.net.addresses import UNRESTRICTED
from ntf.notices.sending.content import Content
from ntf.notices.tables import notices
from ntf.notices.types import catalog
from ntf.notices.types.definitions import NoticeType


class Scripted(Provider):
    """Gives its answers in turn and repeats the last. An answer may be an exception or a hook."""

    def __init__(self, *answers):
        super().__init__(ProviderSettings(), UNRESTRICTED)
        self.answers = list(answers) or [Sent("ref")]
        self.messages = []

    async def send(self, message):
        self.messages.append(message)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return await answer(message) if callable(answer) else answer


def use_providers(monkeypatch, org, *providers, channel=Channel.EMAIL):
    """They are named p0, p1 and so on, and serve tenants that have not sent anything yet."""
    accounts = [Account(f"p{n}", "fake", channel, p, shared=True) for n, p in enumerate(providers)]
    monkeypatch.setattr(org.runtime.resource(Accounts), "defaults", accounts)


def type_of(org):
    return f"payslip.{org.tenant}"


async def declare(org):
    declared = {
        "key": type_of(org),
        "label": "Payslips",
        "application": "payroll",
        "category": "STATUS",
        "channels": {"supported": ["IN_APP", "EMAIL", "PUSH"]},
        "data_schema": {"type": "object", "properties": {}, "additionalProperties": False},
        "examples": [{}],
        "templates": {"en": {"title": "Payslip", "body": "It is ready."}},
    }
    async with org.runtime.db.tenant("system") as tx:
        await catalog.register(tx, Caller.operator("system"), NoticeType.parse(declared))


async def plan(org, count=1, *, to="eve", channel="EMAIL", in_app=False, content=None, **delivery):
    """Returns the notices' ids."""
    ids = [new_id() for _ in range(count)]
    contents = [{"title": f"Payslip {n}", "body": "Ready."} | (content or {}) for n in range(count)]
    async with org.tx() as tx:
        notice = {
            "request_id": new_id(),
            "type": type_of(org),
            "category": "STATUS",
            "severity": "INFO",
            "recipient": to,
            "title": "Payslip",
            "body": "It is ready.",
            "in_app": in_app,
            "expires_at": tx.now + timedelta(days=7),
        }
        await tx.execute(notices.insert(), [notice | {"id": id} for id in ids])
        shared = {"channel": channel, "type": type_of(org), "person_id": to, **delivery}
        new = [
            NewDelivery(notice_id=id, content=Content(**each).stored(), **shared)
            for id, each in zip(ids, contents, strict=True)
        ]
        await queue.schedule(tx, new)
    return ids

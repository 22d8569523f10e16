"""Compares what the script called for with what PostgreSQL holds and the witnesses saw.

Each check returns its problems. What is expected comes from the script, never from NTF.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from operator import itemgetter

import psycopg
from standardwebhooks import Webhook

from tests.chaos.script import ASKED
from tests.chaos.witnesses import subject_in


@dataclass
class Verdict:
    counted: str
    problems: list[str] = field(default_factory=list)


class Checker:
    def __init__(self, owner_url, requests, load, module, mailboxes, receiver, webhook_secrets):
        self.owner_url = owner_url
        self.requests = requests
        self.load = load
        self.module = module
        self.mailboxes = mailboxes
        self.receiver = receiver
        # An event that reached another tenant's endpoint would bear that tenant's signature.
        self._signers = {r.subject: Webhook(webhook_secrets[r.tenant]) for r in requests}

    async def check(self, only=None):
        checks = {
            "answers": self._answers,
            "decisions": self._decisions,
            "stranded": self._stranded,
            "handlers": self._handlers,
            "inbox": self._inbox,
            "e-mails": self._emails,
            "webhooks": self._webhooks,
        }
        if only in (None, "e-mails"):
            await self.mailboxes.read_again()
        return {name: check() for name, check in checks.items() if only in (None, name)}

    def query(self, sql):
        with psycopg.connect(self.owner_url) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def _answers(self):
        return Verdict(f"{self.load.repeated_calls} calls repeated", self.load.wrong_answers)

    def _decisions(self):
        stored = Counter(
            self.query("""
                SELECT i.subject, t.step, t.actor, t.kind FROM ntf.timeline t
                JOIN ntf.instances i ON (i.tenant, i.id) = (t.tenant, t.instance_id)
                WHERE t.kind IN ('APPROVED', 'REJECTED', 'ASKED', 'ANSWERED')
            """)
        )
        timed = Counter((r.subject, 1, None, "APPROVED") for r in self.requests if not r.decisions)
        counted = f"{self.load.acknowledged.total()} acknowledged, {timed.total()} by a timer"
        return Verdict(counted, _differences(self.load.acknowledged + timed, stored))

    def _stranded(self):
        wanted = Counter((r.tenant, r.subject, r.outcome) for r in self.requests)
        problems = _differences(
            wanted, Counter(self.query("SELECT tenant, subject, status FROM ntf.instances"))
        )
        for what, rows in {
            "instances still need a workflow": "instances WHERE needs_workflow OR handler_failed",
            "tasks are open": "tasks WHERE closed_at IS NULL",
            "questions are open": "questions WHERE closed_at IS NULL",
            "outbox entries are not done": "outbox WHERE status <> 'DONE'",
            "deliveries are unfinished": "deliveries WHERE finished_at IS NULL",
            "deliveries failed": "deliveries WHERE status = 'FAILED'",
        }.items():
            if count := self.query(f"SELECT count(*) FROM ntf.{rows}")[0][0]:
                problems.append(f"{count} {what}")
        return Verdict(f"{len(self.requests)} requests", problems)

    def _handlers(self):
        wanted = {(r.tenant, r.subject, r.outcome, r.paid) for r in self.requests}
        return _at_least_once(wanted, self.module.calls)

    def _told(self):
        """Each approver is asked once, and the requester is told the outcome and any cut once."""
        unhurried = [r for r in self.requests if not r.outage]
        asked = {(r.tenant, r.subject, person) for r in unhurried for person, _ in r.decisions}
        told = Counter(
            {(r.tenant, r.subject, r.requester): 1 + bool(r.paid) for r in self.requests}
        )
        for r in self.requests:
            if r.has_question:  # One hears the question, and the other its answer.
                told.update((r.tenant, r.subject, p) for p in (ASKED, r.decisions[0][0]))
        return Counter(asked) + told

    def _is_optional(self):
        """A task that closes before its notice goes leaves none, so such people are left out."""
        timed = {r.subject: r.requester for r in self.requests if r.outage or not r.decisions}
        return lambda _, subject, person: timed.get(subject, person) != person

    def _inbox(self):
        optional = self._is_optional()
        # Operators may rightly be told, in the system tenant, that e-mail was failing.
        rows = self.query("""
            SELECT tenant, title || body, recipient FROM ntf.notices
            WHERE in_app AND tenant <> 'system'
        """)
        items = [(tenant, subject_in(text), person) for tenant, text, person in rows]
        found = Counter(item for item in items if not optional(*item))
        return Verdict(f"{found.total()} items", _differences(self._told(), found))

    def _emails(self):
        optional = self._is_optional()
        mail = self.mailboxes.mail
        arrived = {key: list(ids.values()) for key, ids in mail.items() if not optional(*key)}
        return _at_least_once(self._told(), arrived)

    def _webhooks(self):
        wanted = set()
        for request in self.requests:
            wanted |= {
                (request.subject, f"ntf.instance.{e}", None) for e in ("started", "completed")
            }
            if request.has_question:
                wanted |= {
                    (request.subject, f"ntf.question.{e}", None) for e in ("asked", "answered")
                }
            if request.paid:
                wanted.add((request.subject, "ntf.instance.adjusted", None))
            for step, approver, _ in [*chain(*request.stages)] or [(1, None, None)]:
                task = step, approver if request.is_claim else None
                wanted |= {(request.subject, f"ntf.task.{e}", task) for e in ("created", "closed")}
        arrived = defaultdict(list)
        for post in self.receiver.requests:
            type, data = itemgetter("type", "data")(post.json)
            if _is_signed(post, self._signers[data["subject"]]):
                holder = data.get("assignee") if data["request_type"] == "expense" else None
                task = (data["step"], holder) if type.startswith("ntf.task.") else None
                arrived[data["subject"], type, task].append(post.headers["webhook-id"])
        return _at_least_once(wanted, arrived)


def _is_signed(post, signer):
    # `verify` would refuse the early ones by their age.
    sent_at = datetime.fromtimestamp(int(post.headers["webhook-timestamp"]), UTC)
    signature = signer.sign(post.headers["webhook-id"], sent_at, post.body.decode())
    return signature in post.headers["webhook-signature"].split()


def _differences(wanted, found):
    return [
        f"{key}: {found[key]} instead of {wanted[key]}"
        for key in wanted | found
        if found[key] != wanted[key]
    ]


def _at_least_once(wanted, arrived):
    """A repeat is allowed only under the first one's id, by which its receiver can drop it."""
    distinct = Counter({key: len(set(ids)) for key, ids in arrived.items()})
    repeats = sum(map(len, arrived.values())) - distinct.total()
    counted = f"{distinct.total()} arrived, and {repeats} repeats"
    return Verdict(counted, _differences(Counter(wanted), distinct))

"""A module and its approvers, who repeat a call with its key until they get an answer."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from functools import partial

import httpx

from tests.chaos.cluster import RETRY_SECONDS
from tests.chaos.script import ABOVE, ASKED, CUT, FINANCE
from tests.chaos.witnesses import MODULE_QUEUE
from tests.support.desk import named
from tests.support.policies import BUDGET, parallel

_HEARD = ("instance", "task", "question")
TIMED_CHAIN = {
    "steps": [
        {
            "name": "Manager",
            "resolver": "REPORTING_MANAGER",
            "remind_after_hours": None,
            "escalate_after_hours": 0.003,
            "max_levels": 0,
            "timeout_action": "APPROVE",
        }
    ]
}
CLAIM_CHAIN = {
    "steps": [
        {
            "resolver": "APPROVAL_LIMIT",
            "resolver_args": {"amount": "sum(items.map(i, i.amount))", "field": "signs_for"},
        },
        parallel(BUDGET, {"resolver": "EXPRESSION", "resolver_args": {"people": "partner"}}),
        named(FINANCE, can_adjust=True),
    ]
}


class WrongAnswer(Exception):
    pass


class Load:
    def __init__(self, cluster, mailboxes, patience):
        self.acknowledged = Counter()  # (subject, step, actor, kind)
        self.wrong_answers = []
        self.repeated_calls = 0
        self.in_flight = 0
        self.seconds = defaultdict(list)  # of each successful call, by outage
        self._tokens = cluster.tokens
        self._urls = itertools.cycle([f"{api.url}/v1/ntf" for api in cluster.apis])
        # A call to a frozen API process is repeated on the other one, and later wakes as its twin.
        self._http = httpx.AsyncClient(trust_env=False, timeout=8)
        self._mailboxes = mailboxes
        self._patience = patience

    async def set_up(self, tenant, webhook_url):
        """Returns the webhook's secret."""
        call = partial(self._call, tenant)
        retries = {"webhooks.max_attempts": 20, "webhooks.retry_seconds": RETRY_SECONDS}
        await call("ada", "PATCH", "/settings", retries)
        for key in ("leave", "timed"):
            registration = {"handler_task_queue": MODULE_QUEUE}
            await call("module", "PUT", f"/request-types/{key}", registration)
        registration["lines"] = {"field": "items", "amount": "amount", "adjustable": True}
        await call("module", "PUT", "/request-types/expense", registration)
        await call("cleo", "PUT", "/person-fields/signs_for", {"type": "NUMBER"})
        for person in set(ABOVE.values()):
            limit = {"attributes": {"signs_for": 3000.3}}
            await call("cleo", "PUT", f"/people/{person}", limit)
        await call("ada", "PUT", "/workflows/expense", CLAIM_CHAIN)
        draft = await call("ada", "POST", "/workflows/timed/versions", TIMED_CHAIN)
        await call("ada", "POST", f"/workflows/timed/versions/{draft['version']}/publish")
        endpoint = {"url": webhook_url, "event_types": [f"ntf.{of}.*" for of in _HEARD]}
        return (await call("cleo", "POST", "/webhooks", endpoint))["secret"]

    async def play(self, request):
        self.in_flight += 1
        try:
            await self._play(request)
        except WrongAnswer as wrong:
            self.wrong_answers.append(f"{request.subject}: {wrong}")
        finally:
            self.in_flight -= 1

    async def _play(self, request):
        start = {
            "request_type": request.type,
            "subject": request.subject,
            "title": request.subject,
            "requester": request.requester,
            "context": request.context,
        }
        call = partial(self._call, request.tenant, outage=request.outage)
        instance = await call("module", "POST", "/instances", start, key=request.subject)

        if request.has_question:
            await self._ask_and_answer(request, instance["tasks"][0])

        async def decide(step, approver, action):
            # Deciding sooner would rightly cancel the e-mail, and hide one that was lost.
            arrives = self._mailboxes.arrives
            if not (request.outage or await arrives(request, approver, self._patience)):
                raise WrongAnswer(f"{approver} was never asked")
            body = {"comment": "Seen."}
            if (approver, action) == (FINANCE, "approve"):
                body["lines"] = [{"id": 2, "amount": CUT}]
            answer = await call(approver, "POST", f"/tasks/{tasks[step, approver]}/{action}", body)
            kind = "APPROVED" if action == "approve" else "REJECTED"
            self.acknowledged[request.subject, step, approver, kind] += 1
            return answer

        for stage in request.stages:
            waiting = [task for task in instance["tasks"] if not task["closed_at"]]
            tasks = {(task["step"], task["assignee"]): task["id"] for task in waiting}
            if (set(tasks), len(waiting)) != ({one[:2] for one in stage}, len(stage)):
                raise WrongAnswer(f"for {stage} it has the tasks {waiting}")
            answers = await asyncio.gather(*(decide(*one) for one in stage))
            instance = max(answers, key=lambda answer: len(answer["timeline"]))

    async def _ask_and_answer(self, request, task):
        subject, call = request.subject, partial(self._call, request.tenant)

        async def hears(person, count=1):
            if not await self._mailboxes.arrives(request, person, self._patience, count):
                raise WrongAnswer(f"{person} never had e-mail number {count}")

        asker, body = task["assignee"], {"text": "Is it covered?", "to": ASKED}
        await hears(asker)
        question = await call(asker, "POST", f"/tasks/{task['id']}/ask", body)
        self.acknowledged[subject, 1, asker, "ASKED"] += 1
        await hears(ASKED)
        await call(ASKED, "POST", f"/questions/{question['id']}/answer", {"text": "Yes."})
        self.acknowledged[subject, None, ASKED, "ANSWERED"] += 1
        await hears(asker, 2)

    async def _call(self, tenant, caller, method, path, body=None, key=None, outage=None):
        headers = {
            "Authorization": f"Bearer {self._tokens[tenant, caller]}",
            "Idempotency-Key": key or path,
        }
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            try:
                url = next(self._urls) + path
                answer = await self._http.request(method, url, json=body, headers=headers)
            except httpx.TransportError:
                pass
            else:
                if answer.is_success:
                    self.seconds[outage].append(answer.elapsed.total_seconds())
                    return answer.json()
                if outage or answer.status_code not in (429, 503):
                    raise WrongAnswer(f"{method} {path}: {answer.status_code} {answer.text}")
            self.repeated_calls += 1
            await asyncio.sleep(0.3)
        raise WrongAnswer(f"{method} {path}: no answer in {self._patience} s")

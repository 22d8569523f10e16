"""What the outside world saw: the module's handlers, and people's mailboxes."""

import asyncio
import re
import time
from collections import defaultdict
from contextlib import suppress

import httpx
from temporalio.exceptions import ApplicationError

from ntf_client import handlers

MODULE_QUEUE = "chaos-module"


def subject_in(text):
    return (found := re.search(r"chaos-\d+", text)) and found[0]


class Module:
    def __init__(self):
        self.down = False
        self.calls = defaultdict(list)  # callback ids, by tenant, subject, outcome and amount

    def activities(self):
        def handler(outcome):
            async def record(callback):
                if self.down:
                    raise ApplicationError("The module is down.")
                key = callback.tenant, callback.subject, outcome, callback.approved_amount
                self.calls[key].append(callback.callback_id)

            return record

        return handlers(on_approved=handler("APPROVED"), on_rejected=handler("REJECTED"))


class Mailboxes:
    """A copy of what Mailpit holds."""

    def __init__(self, url):
        self.http = httpx.AsyncClient(base_url=f"{url}/api/v1", trust_env=False, timeout=30)
        self.mail = defaultdict(dict)  # (tenant, subject, person) -> {Mailpit's id: Message-ID}
        self._seen = set()

    async def read_new(self, limit=50):
        start = 0
        while True:
            params = {"start": start, "limit": limit}
            page = (await self.http.get("/messages", params=params)).json()
            for message in page["messages"]:
                subject = subject_in(f"{message['Subject']} {message['Snippet']}")
                person, tenant = message["To"][0]["Address"].removesuffix(".example").split("@")
                self.mail[tenant, subject, person][message["ID"]] = message["MessageID"]
                self._seen.add(message["ID"])
            if len(self._seen) >= page["total"] or not page["messages"]:
                return
            start += len(page["messages"])

    async def read_again(self):
        self.mail.clear()
        self._seen.clear()
        await self.read_new(limit=2000)

    async def watch(self):
        while True:
            with suppress(httpx.TransportError):
                await self.read_new(limit=50 + len(self._seen) // 500)
            await asyncio.sleep(
                0.2 + len(self._seen) / 20_000
            )  # Mailpit counts them all each time.

    async def arrives(self, request, person, seconds, count=1):
        deadline, key = time.monotonic() + seconds, (request.tenant, request.subject, person)
        while len(set(self.mail.get(key, {}).values())) < count:
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.1)
        return True

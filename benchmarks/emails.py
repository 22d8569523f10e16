"""E-mails a second to a local SMTP sink: NTF beside Apprise and a bare aiosmtplib loop.

NTF's time runs from the first submitted request, and takes in its inbox item and its record.
The baselines send the same text and HTML, ready laid out, and store nothing.

python -m benchmarks.emails [EMAILS]
"""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage
from email.policy import SMTP
from functools import partial
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import aiosmtplib
import apprise
import uvloop

from benchmarks import sinks
from benchmarks.installation import STAFF, Installation, installed
from ntf.access.permissions import Caller
from ntf.brand.models import Brand
from ntf.notices.sending.content import Content
from ntf.notices.sending.emails import lay_out
from ntf.notices.types import catalog
from ntf.notices.types.definitions import NoticeType

CONNECTIONS = 8  # As many as NTF's SMTP provider opens.
SENDER = "ntf@example.com"
PAYSLIP = {
    "key": "payroll.payslip_ready",
    "application": "payroll",
    "category": "STATUS",
    "destination": "https://hr.example.com/payslips",
    "data_schema": {
        "type": "object",
        "properties": {"month": {"type": "string"}},
        "additionalProperties": False,
    },
    "examples": [{"month": "May"}],
    "templates": {
        "en": {
            "title": "Payslip for {{ data.month }}",
            "body": "{{ recipient.name }}, it is ready.",
        }
    },
}
EMAIL = lay_out(
    [
        Content(
            title="Payslip for May", body="Person 1, it is ready.", link="https://hr.example.com"
        )
    ],
    total=1,
    brand=Brand("acme"),
    centre="",
    preferences="http://127.0.0.1:8000/console/preferences",
    unsubscribe="http://127.0.0.1:8000/unsubscribe/" + "x" * 170,
)


async def set_up(ntf: Installation, tenant: str) -> None:
    await ntf.add_tenant(tenant)
    async with ntf.runtime.db.tenant("system") as tx:
        await catalog.register(tx, Caller.operator("system"), NoticeType.parse(PAYSLIP))


def requests(count: int, audience: int) -> Iterator[dict[str, Any]]:
    for first in range(0, count, audience):
        people = [f"p{n % STAFF}" for n in range(first, min(first + audience, count))]
        yield {
            "type": PAYSLIP["key"],
            "repeat_key": str(uuid4()),
            "audience": {"people": people},
            "data": {"month": "May"},
        }


async def with_ntf(ntf: Installation, audience: int, count: int) -> None:
    await ntf.submit("acme", "notification", requests(count, audience))


def composed(recipient: str) -> bytes:
    message = EmailMessage(SMTP)
    message["From"], message["To"], message["Subject"] = SENDER, recipient, EMAIL.subject
    message.set_content(EMAIL.text)
    message.add_alternative(EMAIL.html, subtype="html")
    return message.as_bytes()


async def with_aiosmtplib(port: int, compose: Callable[[str], bytes], count: int) -> None:
    async def one_connection() -> None:
        async with aiosmtplib.SMTP(hostname="127.0.0.1", port=port, start_tls=False) as smtp:
            for recipient in recipients:
                await smtp.sendmail(SENDER, [recipient], compose(recipient))

    recipients = (f"p{n}@example.com" for n in range(count))
    await asyncio.gather(*(one_connection() for _ in range(CONNECTIONS)))


async def with_apprise(port: int, audience: int, count: int) -> None:
    def send(first: int) -> None:
        to = ",".join(f"p{n}@example.com" for n in range(first, min(first + audience, count)))
        url = f"mailto://127.0.0.1:{port}?from={SENDER}&to={to}&format=html"
        if not apprise.Apprise(url).notify(title=EMAIL.subject, body=EMAIL.html):
            raise RuntimeError("Apprise could not send")

    # Apprise reads the system's certificates for every connection, TLS or not, which would take
    # most of its time. An empty bundle spares it that.
    with patch.dict(os.environ, SSL_CERT_FILE=os.devnull), ThreadPoolExecutor(CONNECTIONS) as pool:
        await asyncio.to_thread(list, pool.map(send, range(0, count, audience)))


async def measure(sink: sinks.Sink, count: int) -> None:
    async def rate(send: Callable[[int], Awaitable[None]], count: int) -> float:
        await sink.rate(send, 50)  # Warms up.
        return await sink.rate(send, count)

    async with installed(smtp_url=f"smtp://127.0.0.1:{sink.port}", mail_from=SENDER) as ntf:
        await set_up(ntf, "acme")
        with ntf.process("worker"):
            ours = {size: await rate(partial(with_ntf, ntf, size), count) for size in (1, 200)}
    ready, fewer = composed("p1@example.com"), count // 5
    composing = await rate(partial(with_aiosmtplib, sink.port, composed), fewer)
    repeating = await rate(partial(with_aiosmtplib, sink.port, lambda _: ready), count)
    for size, ntf_rate in ours.items():
        baselines = {
            "Apprise": await rate(partial(with_apprise, sink.port, size), fewer),
            "aiosmtplib, composing each message": composing,
            "aiosmtplib, repeating one ready message": repeating,
        }
        print(f"With {size} to a request, NTF sends {ntf_rate:,.0f} a second")
        for name, theirs in baselines.items():
            print(f"  {ntf_rate / theirs:5.2f} times {name} ({theirs:,.0f})")


def main(count: int = 10_000) -> None:
    with sinks.running(sinks.smtp) as sink:
        uvloop.run(measure(sink, count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""A small expense module. It files one claim, and pays what is approved of it.

With `ntf dev` running and its `env` file loaded:

    export NTF_TOKEN=$(ntf token --tenant acme --service expenses)
    python examples/expense_module.py acme register
    ntf workflows apply examples/expense_policy.yaml --tenant acme
    python examples/expense_module.py acme claim eve --abroad Engineering=31000.50 Sales=12000

Each argument of a claim is one line: a cost centre and an amount. It needs only `ntf-client`
and `httpx`.
"""

import argparse
import asyncio
import os
import sys
import uuid
from decimal import Decimal

import httpx
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

from ntf_client import Approvals, Callback, Refused, handlers

QUEUE = "expenses"
MONEY = {"type": "number", "format": "money", "minimum": 0}
REQUEST_TYPE = {
    "label": "Expense claim",
    "handler_task_queue": QUEUE,
    "lines": {"field": "items", "id": "id", "amount": "amount", "adjustable": True},
    "context_schema": {
        "type": "object",
        "required": ["items", "total", "abroad"],
        "properties": {
            "items": {
                "type": "array",
                "items": {
                    "type": "object",
                    "required": ["id", "cost_centre", "amount"],
                    "properties": {
                        "id": {"title": "Line", "type": "integer"},
                        "cost_centre": {"type": "string"},
                        "amount": MONEY,
                    },
                },
            },
            "total": MONEY,
            "abroad": {"type": "boolean"},
            "note": {"type": "string"},
        },
    },
}


class Ledger:
    def __init__(self) -> None:
        self._paid: set[str] = set()

    async def pay(self, callback: Callback) -> None:
        if callback.callback_id in self._paid:  # A handler may be called twice.
            return
        self._paid.add(callback.callback_id)
        for line in callback.approved_lines or ():
            if line.approved < line.claimed:
                print(f"Line {line.id} was cut from {line.claimed:.2f} to {line.approved:.2f}")
        # Not the context's total, which stays as it was claimed.
        print(f"Paid {callback.approved_amount:.2f} to {callback.requester}")


def register() -> None:
    httpx.put(
        f"{os.environ['NTF_URL']}/v1/ntf/request-types/expense",
        headers={"Authorization": f"Bearer {os.environ['NTF_TOKEN']}"},
        json=REQUEST_TYPE,
    ).raise_for_status()


async def claim(
    tenant: str, requester: str, lines: list[tuple[str, Decimal]], abroad: bool
) -> None:
    # Amounts travel as JSON numbers. NTF reads their digits, so the sum stays exact.
    items = [
        {"id": number, "cost_centre": centre, "amount": float(amount)}
        for number, (centre, amount) in enumerate(lines, 1)
    ]
    context = {"items": items, "total": float(sum(amount for _, amount in lines)), "abroad": abroad}

    temporal = await Client.connect(**ClientConfig.load_client_connect_config())
    approvals, subject = Approvals(temporal, tenant, "expense"), f"EXP-{uuid.uuid4().hex[:8]}"
    async with Worker(temporal, task_queue=QUEUE, activities=handlers(on_approved=Ledger().pay)):
        await approvals.start(subject, requester=requester, title=subject, context=context)
        print("Filed. Waiting for a decision…")
        print((await approvals.wait(subject)).status)


def line(text: str) -> tuple[str, Decimal]:
    centre, amount = text.rsplit("=", 1)
    return centre, Decimal(str(float(amount)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="File an expense claim, and pay it.")
    parser.add_argument("tenant")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("register")
    filing = commands.add_parser("claim")
    filing.add_argument("requester")
    filing.add_argument("lines", nargs="+", type=line, metavar="CENTRE=AMOUNT")
    filing.add_argument("--abroad", action="store_true")
    given = parser.parse_args()
    try:
        if given.command == "register":
            register()
        else:
            asyncio.run(claim(given.tenant, given.requester, given.lines, given.abroad))
    except* Refused as refused:
        sys.exit(f"Refused: {refused.exceptions[0]}")

"""A small leave module. It files one request, and acts on the decision.

An approved leave also hands the requester's own approvals to a colleague for those days.
With `ntf dev` running and its `env` file loaded:

    export NTF_TOKEN=$(ntf token --tenant acme --service leave --role module --role hr_admin)
    python examples/leave_module.py acme REQUESTER 2027-03-01 2027-03-03 COLLEAGUE

It needs only `ntf-client` and `httpx`. The role `hr_admin` is for creating the delegation.
"""

import argparse
import asyncio
import os
import sys
from datetime import UTC, date, datetime, time

import httpx
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from ntf_client import Approvals, Callback, Refused, handlers

QUEUE = "leave"
DAY = {"type": "string", "format": "date"}
REQUEST_TYPE = {
    "label": "Leave",
    "handler_task_queue": QUEUE,
    "context_schema": {
        "type": "object",
        "required": ["days"],
        "properties": {
            "days": {"title": "Days", "type": "number"},
            "first_day": {"title": "First day", **DAY},
            "last_day": {"title": "Last day", **DAY},
            "cover": {"title": "Covered by", "type": "string"},
        },
    },
}


class Leave:
    def __init__(self, api: httpx.AsyncClient) -> None:
        self._api = api

    async def on_approved(self, callback: Callback) -> None:
        leave = callback.context
        print(f"Approved by {callback.actor}: booking {leave['days']} days")
        if "cover" not in leave:
            return
        answer = await self._api.post(
            "/delegations",
            json={
                "delegator": callback.requester,
                "delegate": leave["cover"],
                "starts_on": leave["first_day"],
                "ends_on": leave["last_day"],
            },
            # A handler may be called twice. With this key, the delegation is made once.
            headers={"Idempotency-Key": callback.callback_id},
        )
        if answer.status_code in (403, 422):
            # Trying again cannot help, so show it on the request for an admin.
            raise ApplicationError(answer.json()["detail"], non_retryable=True)
        answer.raise_for_status()
        print(f"{leave['cover']} approves for {callback.requester} on those days")

    async def on_rejected(self, callback: Callback) -> None:
        print(f"Rejected by {callback.actor}: {callback.comment}")


async def main(tenant: str, requester: str, first: date, last: date, cover: str | None) -> None:
    temporal = await Client.connect(**ClientConfig.load_client_connect_config())
    async with httpx.AsyncClient(
        base_url=f"{os.environ['NTF_URL']}/v1/ntf",
        headers={"Authorization": f"Bearer {os.environ['NTF_TOKEN']}"},
    ) as api:
        (await api.put("/request-types/leave", json=REQUEST_TYPE)).raise_for_status()

        leave, approvals = Leave(api), Approvals(temporal, tenant, "leave")
        activities = handlers(on_approved=leave.on_approved, on_rejected=leave.on_rejected)
        async with Worker(temporal, task_queue=QUEUE, activities=activities):
            subject = f"{requester}-{first}"
            context = {"days": (last - first).days + 1, "first_day": first, "last_day": last}
            await approvals.start(
                subject,
                requester=requester,
                title=f"Leave from {first:%d %B}",
                context=context | ({"cover": cover} if cover else {}),
                cancellable_until=datetime.combine(first, time(), UTC),
            )
            print("Filed. Waiting for a decision…")
            print((await approvals.wait(subject)).status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="File a leave request and wait for its decision.")
    parser.add_argument("tenant")
    parser.add_argument("requester")
    parser.add_argument("first", type=date.fromisoformat)
    parser.add_argument("last", type=date.fromisoformat)
    parser.add_argument("cover", nargs="?")
    try:
        asyncio.run(main(**vars(parser.parse_args())))
    except* Refused as refused:
        sys.exit(f"Refused: {refused.exceptions[0]}")

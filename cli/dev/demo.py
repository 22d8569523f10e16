"""What `ntf demo` does: play a leave module and its approvers against the real service."""

import asyncio
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from rich.table import Table
from temporalio.worker import Worker

import worker
from api.app import PREFIX, create_app
from cli.common import load_config
from cli.dev import sample
from cli.dev.environment import variables_for
from cli.dev.errors import StackError
from cli.dev.folder import forget_own_settings
from cli.dev.stack import Stack
from cli.dev.terminal import console, show_progress, until_interrupted
from ntf import temporal
from ntf.access import tokens
from ntf.config import Config
from ntf.db import migrate
from ntf.runtime import Runtime, open_runtime
from ntf_client import Approvals, Callback, handlers

SUBJECT = "leave-1"
MODULE_QUEUE = "leave-module"
PATIENCE_SECONDS = 120


def run() -> None:
    with (
        until_interrupted(),
        TemporaryDirectory(prefix="ntf-demo-") as folder,
        Stack(Path(folder), progress=show_progress) as stack,
    ):
        forget_own_settings()
        os.environ.update(variables_for(stack))
        migrate.upgrade(stack.owner_url)
        try:
            asyncio.run(asyncio.wait_for(_play(load_config(), stack.mailpit_url), PATIENCE_SECONDS))
        except TimeoutError:
            raise StackError(f"The demo did not finish in {PATIENCE_SECONDS} seconds.") from None
        stack.temporal.kill()  # Its data is thrown away, so an orderly stop would only be slower.
        console.print("\nRun `ntf dev` to try it yourself, with the console.")
        return
    raise StackError("The demo was interrupted.")


async def _play(config: Config, mailpit_url: str) -> None:
    async def on_approved(callback: Callback) -> None:
        days = callback.context["days"]
        _tell("Module", f"on_approved runs for {callback.subject}, and books {days} days of leave.")

    client = await temporal.connect()
    module = Worker(client, task_queue=MODULE_QUEUE, activities=handlers(on_approved=on_approved))
    async with open_runtime(config, client) as runtime, worker.running(runtime), module:
        await sample.load_directory(runtime)
        api = _Api(runtime)
        await api.call("PUT", "/request-types/leave", json={"handler_task_queue": MODULE_QUEUE})

        console.print()
        _tell("Module", "Eve asks for 7 days of leave. Above 5 days, HR must agree too.")
        leave = Approvals(client, sample.TENANT, "leave")
        await leave.start(SUBJECT, requester="eve", context={"days": 7}, title="A week in Goa")

        for approver, comment in (("max", "Enjoy it."), ("hana", "The balance allows it.")):
            await _await_mail(mailpit_url, approver)
            [task] = (await api.call("GET", "/tasks", approver))["items"]
            _tell(approver.title(), f'Approves through the API: "{comment}"')
            await api.call("POST", f"/tasks/{task['id']}/approve", approver, {"comment": comment})

        result = await leave.wait(SUBJECT)
        await _await_mail(mailpit_url, "eve")
        _show_timeline(await api.call("GET", f"/instances/{result.instance_id}"))


class _Api:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._transport = httpx.ASGITransport(create_app(runtime))

    async def call(
        self, method: str, path: str, person: str | None = None, json: object = None
    ) -> Any:
        """As that person, or else as the module."""
        async with self._runtime.db.tenant(sample.TENANT) as tx:
            if person:
                token = await tokens.mint(tx, person=person)
            else:
                token = await tokens.mint(tx, service=MODULE_QUEUE, roles=["module"])
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx.AsyncClient(transport=self._transport, headers=headers) as http:
            url = f"{self._runtime.config.url}{PREFIX}{path}"
            # On a busy machine an answer can be late, and the key makes asking again safe.
            call = http.build_request(method, url, json=json, headers={"Idempotency-Key": path})
            while True:
                response = await http.send(call)
                if response.status_code != 503:
                    return response.raise_for_status().json()
                await asyncio.sleep(1)


async def _await_mail(mailpit_url: str, person: str) -> None:
    async with httpx.AsyncClient(base_url=mailpit_url, trust_env=False, timeout=None) as http:
        while True:
            search = await http.get("/api/v1/search", params={"query": f"to:{person}@"})
            if messages := search.json()["messages"]:
                return _tell(person.title(), f'Gets an e-mail: "{messages[0]["Subject"]}"')
            await asyncio.sleep(0.1)


def _tell(who: str, what: str) -> None:
    console.print(f"  {who:<8}", style="bold cyan", end="")
    console.print(what)


def _show_timeline(instance: dict[str, Any]) -> None:
    console.print(f"\nThe timeline of {instance['subject']}: {instance['status']}\n", style="bold")
    table = Table("UTC", "Step", "What", "Who", "Why", box=None, header_style="dim")
    for entry in instance["timeline"]:
        table.add_row(
            entry["at"][11:23],
            str(entry["step"] or ""),
            entry["kind"],
            entry["actor"] or entry["person"],
            entry["comment"] or entry["reason"],
        )
    console.print(table)

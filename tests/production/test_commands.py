from importlib.metadata import version
from uuid import uuid4

import pytest
from temporalio.exceptions import ApplicationError
from typer.testing import CliRunner

from cli.main import app
from ntf.errors import Conflict, Invalid, NotFound
from tests.support.cli import ntf
from tests.support.desk import Desk


def test_the_version_needs_no_setting():
    done = CliRunner().invoke(app, ["--version"])

    assert (done.exit_code, done.stdout) == (0, f"ntf {version('ntf')}\n")


async def test_an_operator_lists_failed_handlers_and_retries_one_then_the_rest(org):
    desk, mended = await Desk.open(org), False

    async def handler(_):
        if not mended:
            raise ApplicationError("No\tbalance", non_retryable=True)

    async def reaches(request, status):
        return await desk.until(request, lambda found: found["handler"]["status"] == status)

    async def handlers(*words):
        return (await ntf(org.runtime, "handlers", *words, "--tenant", org.tenant)).stdout

    await desk.register()
    async with desk.module_running(handler):
        first, second = [await desk.decide("max", await desk.start()) for _ in range(2)]
        await reaches(first, "FAILED")
        await reaches(second, "FAILED")
        rows = [line.split("\t") for line in (await handlers("list")).splitlines()]
        assert [row[0] for row in rows] == [second["id"], first["id"]]
        assert rows[0][4:] == ["on_approved", "FAILED", r'"No\tbalance"']

        mended = True
        assert await handlers("retry", "--all", "--type", "other") == "Retried 0.\n"
        assert await handlers("retry", first["id"], "--comment", "Mended") == "Retried 1.\n"
        assert "Mended" in [
            entry["comment"] for entry in (await reaches(first, "DONE"))["timeline"]
        ]
        assert await handlers("retry", "--all") == "Retried 1.\n"
        await reaches(second, "DONE")

    for words, refusal in (([first["id"]], Conflict), ([uuid4()], NotFound), ([], Invalid)):
        with pytest.raises(refusal):
            await handlers("retry", *words)

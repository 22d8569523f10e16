"""What the stand-in adds to the contract, for a unit test's convenience."""

import subprocess
import sys

import pytest
from temporalio import activity

from ntf_client import handlers
from ntf_client.testing import InMemoryApprovals
from tests.support import docs


async def started(**handler):
    leave = InMemoryApprovals("acme", "leave", steps=["max"], handlers=handlers(**handler))
    await leave.start("1", requester="eve")
    return leave


async def test_the_manuals_example_passes():
    [example] = docs.examples("how-to/testing.md", "python")
    await docs.defined_by(example)["test_approved_leave_is_booked_once"]()


async def test_a_handlers_error_reaches_the_test_and_the_call_is_made_again():
    ids = []

    async def book(callback):
        activity.heartbeat()
        ids.append(callback.callback_id)
        if len(ids) == 1:
            raise ConnectionError

    leave = await started(on_approved=book)
    with pytest.raises(ConnectionError):
        await leave.approve("1", actor="max")

    assert (await leave.wait("1")).status == "APPROVED"
    await leave.repeat_callback("1")
    assert ids == [ids[0]] * 3


async def test_a_handler_may_send_a_command_whose_own_handler_runs_after_it():
    seen = []

    async def give_up(callback):
        await leave.withdraw("1", actor="eve")
        seen.append("sent back")

    async def note(callback):
        seen.append("cancelled")

    leave = await started(on_sent_back=give_up, on_cancelled=note)
    await leave.send_back("1", actor="max", comment="Dates?")

    assert seen == ["sent back", "cancelled"]


async def test_a_plain_function_may_be_a_handler():
    seen = []
    leave = await started(on_approved=seen.append)

    await leave.approve("1", actor="max")
    await leave.wait("1")

    assert [callback.subject for callback in seen] == ["1"]


async def test_mistakes_in_setting_it_up_are_named():
    async def book(callback): ...

    for steps in ("max", [1042]):
        with pytest.raises(TypeError, match="steps is a list"):
            InMemoryApprovals("acme", "leave", steps=steps)
    for given in ([book], book, {"on_approved": book}):
        with pytest.raises(TypeError, match=r"Pass handlers=.*book"):
            InMemoryApprovals("acme", "leave", steps=["max"], handlers=given)
    with pytest.raises(LookupError, match="No handler has been called"):
        await (await started()).repeat_callback("1")


def test_it_imports_nothing_but_what_the_client_needs():
    program = (
        "import sys, pydantic.main, temporalio.testing; before = set(sys.modules)\n"
        "import ntf_client.testing\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    pydantic = {"pydantic", "pydantic_core", "annotated_types", "typing_inspection"}
    public = {name for name in imported if name[0] != "_"}
    assert public - sys.stdlib_module_names - pydantic == {"ntf_client"}

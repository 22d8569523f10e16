"""In whose name a command is made, and under which id."""

import hashlib
from typing import Any

from ntf.access.permissions import Caller, Permission
from ntf.approvals.commands import Command
from ntf.approvals.rules.commands.apply import check_complete
from ntf.errors import Forbidden
from ntf.ids import new_id


def require_writer(caller: Caller) -> None:
    """What a person may do is for the rules to say."""
    if caller.person is None:
        caller.require(Permission.INSTANCE_WRITE)


def actor_of(caller: Caller, named: str | None) -> str | None:
    if caller.person and named not in (None, caller.person):
        raise Forbidden("A person cannot name someone else as the actor.")
    return caller.person or named


def command_of(caller: Caller, key: str | None, **fields: Any) -> Command:
    service = None if caller.person else caller.service or "operator"
    command_id = command_id_of(caller, key) or new_id().hex
    who = {"actor": caller.person, "service": service, "command_id": command_id}
    command = Command.parse(who | fields)
    check_complete(command)
    return command


def command_id_of(caller: Caller, key: str | None) -> str | None:
    """Two callers may pick the same key."""
    return key and hashlib.sha256(f"{caller.name}\0{key}".encode()).hexdigest()

"""`ETag` on reads and `If-Match` on writes, so that a caller never undoes what it has not seen."""

import hashlib
import json
import re
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Response
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ntf.access.permissions import Caller
from ntf.approvals.delegations.models import DelegationInput, DelegationView
from ntf.approvals.models import InstanceView
from ntf.channels.models import AccountView, ChannelView, Phone
from ntf.db import Tx
from ntf.editables import Editable
from ntf.errors import Stale
from ntf.notices.types.overrides import Override, SavedOverride
from ntf.webhooks.models import Endpoint, EndpointChange

T = TypeVar("T")

HEADER = "If-Match"

# These also hold what moves by itself, such as health and usage, which must not fail an edit.
_EDITED: dict[type, set[str]] = {
    AccountView: {"name", "provider", "settings", "secrets_set", "secrets_version", "pace"},
    ChannelView: {"enabled", "providers", "monthly_cap"},
    DelegationView: set(DelegationInput.model_fields),
    Endpoint: set(EndpointChange.model_fields),
    InstanceView: {"revision", "status"},
    Phone: {"number", "whatsapp_opt_in"},
    SavedOverride: set(Override.model_fields),
}


def etag_of(stored: object) -> str:
    content = json.dumps(to_jsonable_python(_edited(stored)), sort_keys=True)
    return f'"{hashlib.sha256(content.encode()).hexdigest()[:32]}"'


def _edited(value: Any) -> Any:
    if isinstance(value, list):
        return [_edited(item) for item in value]
    if isinstance(value, BaseModel) and type(value) in _EDITED:
        return {name: _edited(getattr(value, name)) for name in _EDITED[type(value)]}
    return value


class Tagging:
    def __init__(self, response: Response) -> None:
        self._response = response

    def sent_with(self, stored: T) -> T:
        self._response.headers["ETag"] = etag_of(stored)
        return stored


class Precondition(Tagging):
    def __init__(
        self,
        response: Response,
        offered: Annotated[
            list[str] | None,
            Header(
                alias=HEADER,
                description="The ETag of an earlier answer. If it has changed since, the call "
                "gets 412 and changes nothing. `*` asks only that it exists.",
            ),
        ] = None,
    ) -> None:
        super().__init__(response)
        # A proxy that compresses marks a tag as weak, and some clients drop its quotes.
        self._tags = None if offered is None else re.findall(r'[^\s,"]+', ",".join(offered))

    @property
    def given(self) -> bool:
        return self._tags is not None

    async def check(self, tx: Tx, caller: Caller, editable: Editable[Any]) -> None:
        """Write in the same transaction, which holds the thing still until it ends."""
        if self._tags is None:
            return
        stored = await editable.hold(tx, caller)
        if stored is None:
            raise Stale(f"It does not exist now, so {HEADER} fails. Nothing was changed.")
        if {"*", etag_of(stored).strip('"')}.isdisjoint(self._tags):
            raise Stale(
                f"It has changed since the ETag in {HEADER} was read. Nothing was changed: "
                "read it again, and repeat the call with the new ETag."
            )


ETag = Annotated[Tagging, Depends()]
IfMatch = Annotated[Precondition, Depends()]

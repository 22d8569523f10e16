"""What needs a second admin. Each holds all that is needed to make the change later."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, TypeAdapter, field_serializer

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Chain
from ntf.approvals.changing import moving
from ntf.approvals.setup import request_types, versions
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.setup.schedule import IfScheduled
from ntf.approvals.setup.versions import Definition
from ntf.db import Tx
from ntf.directory.settings import patch_settings
from ntf.errors import NotFound
from ntf.phrases import Phrase
from ntf.tenant_settings import SECOND_ADMIN
from ntf.values import Key, Model


class Publish(Model):
    kind: Literal["PUBLISH"] = "PUBLISH"
    request_type: Key
    chain: Chain
    version: int | None = Field(default=None, description="The draft that `chain` is a copy of.")
    type: RequestTypeInput | None = Field(default=None, description="To save with the chain.")
    scheduled: IfScheduled | None = None

    @classmethod
    def of(cls, definition: Definition, scheduled: IfScheduled | None = None) -> "Publish":
        key, chain, type = definition.key, definition.chain, definition.type
        return cls(request_type=key, chain=chain, type=type, scheduled=scheduled)

    @classmethod
    async def of_version(
        cls, tx: Tx, caller: Caller, key: str, number: int, scheduled: IfScheduled | None = None
    ) -> "Publish":
        caller.require(Permission.WORKFLOW_MANAGE)
        await request_types.lock(tx, key)
        chain = (await versions.get_version(tx, caller, key, number)).chain
        return cls(request_type=key, chain=chain, version=number, scheduled=scheduled)

    @field_serializer("type")
    def _only_what_was_given(self, type: RequestTypeInput | None) -> dict[str, Any] | None:
        return type.model_dump(mode="json", exclude_unset=True) if type else None

    def said(self, label: str) -> Phrase:
        return Phrase("Publish a chain for %(label)s", label=label)

    async def make(self, tx: Tx, caller: Caller) -> int:
        """A draft that has been edited since stays a draft, and `chain` gets a new number."""
        key, number = self.request_type, self.version
        if number and await self._is_still(tx, caller, number):
            return (await versions.publish(tx, caller, key, number, self.scheduled)).version
        definition = Definition(key=key, type=self.type, chain=self.chain)
        return (await versions.apply_definition(tx, caller, definition, self.scheduled)).version

    async def _is_still(self, tx: Tx, caller: Caller, number: int) -> bool:
        try:
            draft = await versions.get_version(tx, caller, self.request_type, number)
        except NotFound:
            return False
        return draft.chain.stored() == self.chain.stored()


class Cancel(Model):
    kind: Literal["CANCEL"] = "CANCEL"
    request_type: Key
    version: int

    def said(self, label: str) -> Phrase:
        return Phrase(
            "Cancel the scheduled version %(number)s of %(label)s", number=self.version, label=label
        )

    async def make(self, tx: Tx, caller: Caller) -> None:
        await versions.cancel_version(tx, caller, self.request_type, self.version)


class Retire(Model):
    kind: Literal["RETIRE"] = "RETIRE"
    request_type: Key

    def said(self, label: str) -> Phrase:
        return Phrase("Retire %(label)s", label=label)

    async def make(self, tx: Tx, caller: Caller) -> None:
        await versions.retire_workflow(tx, caller, self.request_type)


class Move(Model):
    kind: Literal["MOVE"] = "MOVE"
    request_type: Key
    version: int
    instance_ids: list[UUID] | None = Field(description="In a proposal they are always listed.")
    actor: str  # Beside the comment, so that erasing them erases it.
    comment: str | None

    def said(self, label: str) -> Phrase:
        return Phrase(
            "Move open requests of %(label)s to version %(number)s",
            label=label,
            number=self.version,
        )

    async def make(self, tx: Tx, caller: Caller) -> None:
        """Only checks. The requests move afterwards, in transactions of their own."""
        caller.require(Permission.WORKFLOW_MANAGE)
        await moving.destination(tx, caller, self.request_type, self.version)

    def as_input(self, *, dry_run: bool = False) -> moving.MoveInput:
        """Unchecked, since "every open request" may have listed more than a caller can."""
        return moving.MoveInput.model_construct(
            comment=self.comment or "", instance_ids=self.instance_ids, dry_run=dry_run
        )


class TurnOff(Model):
    kind: Literal["TURN_OFF"] = "TURN_OFF"
    request_type: None = None

    def said(self, label: str) -> Phrase:
        return Phrase("Stop asking a second admin")

    async def make(self, tx: Tx, caller: Caller) -> None:
        await patch_settings(tx, caller, {SECOND_ADMIN: False})


Proposed = Annotated[Publish | Cancel | Retire | Move | TurnOff, Field(discriminator="kind")]

CHANGES: TypeAdapter[list[Proposed]] = TypeAdapter(list[Proposed])

"""What the stand-in is sent, held to the same limits as in NTF."""

import json
from decimal import Decimal
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, StrictInt, ValidationError

from ntf_client.calls import Refused

M = TypeVar("M", bound=BaseModel)


def refusal(status: int, code: str, detail: str) -> Refused:
    return Refused({"status": status, "code": code, "detail": detail})


def parse(model: type[M], payload: dict[str, Any]) -> M:
    try:
        return model.model_validate(payload)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise refusal(422, "invalid", "; ".join(problems)) from None


def _subject(text: str) -> str:
    if len(text.encode()) > 200:
        raise ValueError("is over the limit of 200 bytes")
    return text


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _context(value: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if len(text.encode()) > 32 * 1024 or _depth(value) > 16:
        raise ValueError("is over the limit of 32 KB, or of 16 levels deep")
    return value


Name = Annotated[str, Field(min_length=1, max_length=200)]
Context = Annotated[dict[str, Any], AfterValidator(_context)]


class Lines(BaseModel, extra="forbid"):
    field: str
    id: str | None = None
    amount: str
    adjustable: bool = False


class Start(BaseModel):
    tenant: str
    request_type: str
    subject: Annotated[str, Field(min_length=1), AfterValidator(_subject)]
    requester: Name
    initiator: Name | None = None
    context: Context = {}
    title: Name | None = None
    cancellable_until: AwareDatetime | None = None
    command_id: Name | None = None

    @property
    def parties(self) -> tuple[str, str]:
        return self.requester, self.initiator or self.requester

    def repeats(self, first: "Start") -> bool:
        def content(start: Start) -> object:
            # Numbers are boxed, or Python would take true for 1.
            context = json.loads(json.dumps(start.context), parse_int=boxed, parse_float=boxed)
            return start.parties, context, start.title, start.cancellable_until

        def boxed(number: str) -> tuple[Decimal]:
            return (Decimal(number),)

        return content(self) == content(first)


class Cut(BaseModel):
    id: Name | StrictInt
    amount: Decimal = Field(ge=0)


class Command(BaseModel):
    command: str
    actor: Name
    comment: str | None = Field(default=None, max_length=4000)
    context: Context | None = None
    title: str | None = Field(default=None, max_length=200)
    lines: list[Cut] = []
    task_id: UUID | None = None
    command_id: Name | None = None

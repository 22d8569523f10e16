"""A file of route tests, as it is written."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from ntf.approvals.chains import Chain
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.testing.directory import Directory, Written, listed
from ntf.values import Data, Key, Name, PersonId, Text


def _kind(value: Any) -> str:
    return "groups" if isinstance(value, dict) else "people"


People = Annotated[list[Text], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
Asked = Annotated[
    Annotated[People, Tag("people")] | Annotated[dict[Text, People], Tag("groups")],
    Discriminator(_kind),
]
# Each item has the steps that run side by side, by their ids.
Route = list[dict[Text, Asked]]


class Case(Written):
    name: Name
    requester: PersonId
    initiator: PersonId | None = None
    context: Data = Field(default_factory=dict)
    route: Route | None = Field(
        default=None, description="Every step that applies, in order, with its people or BLOCKED."
    )
    refused: Name | None = Field(
        default=None, description="The code of the refusal, or a part of its message."
    )

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        if (self.route is None) == (self.refused is None):
            raise ValueError("needs either route or refused; route: [] says that no step applies")
        if self.refused is not None and not self.refused.strip():
            raise ValueError("refused needs a code, or a part of the message")
        return self


class RouteTests(Directory):
    """A chain, a small organisation, and where some requests should go."""

    chain_file: Name | None = Field(default=None, description="Its path, from this file's folder.")
    request_type: Key | None = Field(default=None, description="Which, if that file has several.")
    chain: Chain | None = Field(default=None, description="In place of chain_file.")
    type: RequestTypeInput | None = Field(
        default=None, description="What the module registers, such as its schema and lines."
    )
    cases: list[Case] = Field(default_factory=list, max_length=1000)

    @model_validator(mode="after")
    def _has_something_to_test(self) -> Self:
        if (self.chain is None) == (self.chain_file is None):
            raise ValueError("needs either chain_file or chain")
        if not self.cases:
            raise ValueError("has no cases, so it would test nothing")
        return self

"""A request type's word on where its lines are."""

from pydantic import Field

from ntf.values import Model, Name

MAX_GROUPS = 50


class Lines(Model):
    field: Name = Field(description="The list in the context.")
    id: Name | None = Field(default=None, description="Without one, lines count from 1.")
    amount: Name
    adjustable: bool = Field(default=False, description="Whether an approver may cut a line.")

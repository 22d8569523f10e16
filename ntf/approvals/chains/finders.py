"""The ways to find an approver."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from ntf.conditions import Condition
from ntf.phrases import Phrase
from ntf.values import Key, Model, Name, PersonId, RoleKey
from ntf.values.amounts import Amount

MAX_SEATS = 200


def optional(default: Any = None, **constraints: Any) -> Any:
    """A key that is written only where it is used, since the first release would refuse it."""
    return Field(default=default, exclude_if=lambda value: value == default, **constraints)


class Resolver(StrEnum):
    REPORTING_MANAGER = "REPORTING_MANAGER"
    SKIP_LEVEL_MANAGER = "SKIP_LEVEL_MANAGER"
    MANAGER_AT_LEVEL = "MANAGER_AT_LEVEL"
    DEPARTMENT_HEAD = "DEPARTMENT_HEAD"
    ROLE_IN_SCOPE = "ROLE_IN_SCOPE"
    SPECIFIC_USER = "SPECIFIC_USER"
    PROJECT_MANAGER = "PROJECT_MANAGER"
    COUNTERPART = "COUNTERPART"
    APPROVAL_LIMIT = "APPROVAL_LIMIT"
    EXPRESSION = "EXPRESSION"


# What each resolver or escalation target takes. It needs all but those of `_OPTIONAL`.
ARGUMENTS: dict[str, tuple[str, ...]] = {
    "MANAGER_AT_LEVEL": ("level",),
    "DEPARTMENT_HEAD": ("department",),
    "ROLE_IN_SCOPE": ("role", "scope"),
    "ROLE": ("role", "scope"),
    "SPECIFIC_USER": ("people",),
    "PROJECT_MANAGER": ("project",),
    "APPROVAL_LIMIT": ("amount", "field", "limits", "ask"),
    "EXPRESSION": ("people",),
}
_OPTIONAL = ("scope", "department", "project", "limits", "ask")

_Named = Annotated[tuple[PersonId, ...], Field(min_length=1, max_length=MAX_SEATS)]
_NAMED: TypeAdapter[Any] = TypeAdapter(_Named, config={"coerce_numbers_to_str": True})
_EXPRESSION: TypeAdapter[Any] = TypeAdapter(Condition)


def _named_or_expression(value: Any) -> Any:
    """Chooses here, since a union would report the faults of both."""
    if value is None:
        return None
    return (_EXPRESSION if isinstance(value, str) else _NAMED).validate_python(value)


class Arguments(Model):
    """Of a resolver or an escalation target. A role's scope is LOCATION unless given."""

    model_config = Model.model_config | {"coerce_numbers_to_str": True}

    level: int | None = Field(default=None, ge=1, le=50)
    role: RoleKey | None = None
    scope: Literal["LOCATION", "DEPARTMENT", "ORG"] | None = None
    people: Annotated[_Named | Condition | None, BeforeValidator(_named_or_expression)] = Field(
        default=None, description="People's ids; for EXPRESSION, an expression that gives them."
    )
    department: Condition | None = optional(description="An expression; else the requester's.")
    project: Condition | None = optional(description="An expression; else `context.project`.")
    amount: Condition | None = optional(description="An expression: what a limit must cover.")
    field: Key | None = optional(description="The person field that sets someone's limit.")
    limits: dict[Name, Amount] | None = optional(
        min_length=1, max_length=500, description="By that field's value; else it is the limit."
    )
    ask: Literal["EVERY_LEVEL", "FIRST_QUALIFIED"] | None = optional()

    @property
    def named(self) -> tuple[str, ...]:
        """The people who are named outright."""
        return self.people if isinstance(self.people, tuple) else ()

    def expressions(self) -> Iterator[tuple[str, str]]:
        """Each with its argument's name."""
        for name in ("people", "department", "project", "amount"):
            if isinstance(source := getattr(self, name), str):
                yield name, source

    def check_for(self, target: str, field: str) -> None:
        allowed = ARGUMENTS.get(target, ())
        for name in allowed:
            if getattr(self, name) is None and name not in _OPTIONAL:
                problem = Phrase("%(own_field)s is required", own_field=f"{field}.{name}")
                raise ValueError(problem.in_api(f"{target} needs {field}.{name}"))
        for name, value in self:
            if value is not None and name not in allowed:
                problem = Phrase("%(own_field)s must be empty", own_field=f"{field}.{name}")
                raise ValueError(problem.in_api(f"{target} takes no {field}.{name}"))
        if self.people and (target == Resolver.EXPRESSION) == bool(self.named):
            raise ValueError(
                Phrase("%(own_field)s must be an expression", own_field=f"{field}.people")
                if self.named
                else Phrase("%(own_field)s must be a list of people", own_field=f"{field}.people")
            )


class Finder(Model):
    """A resolver with its arguments."""

    resolver: Resolver
    resolver_args: Arguments = Arguments()

    @model_validator(mode="after")
    def _arguments_fit(self) -> Self:
        self.resolver_args.check_for(self.resolver, "resolver_args")
        return self

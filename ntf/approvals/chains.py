"""A chain, as HR writes it."""

from collections.abc import Mapping
from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ntf import conditions
from ntf.conditions import Condition, check_condition
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.values import Key, Model, Name, PersonId, RoleKey

MAX_SEATS = 200

Hours = Annotated[float, Field(gt=0, le=8760, allow_inf_nan=False)]


class Resolver(StrEnum):
    REPORTING_MANAGER = "REPORTING_MANAGER"
    SKIP_LEVEL_MANAGER = "SKIP_LEVEL_MANAGER"
    MANAGER_AT_LEVEL = "MANAGER_AT_LEVEL"
    DEPARTMENT_HEAD = "DEPARTMENT_HEAD"
    ROLE_IN_SCOPE = "ROLE_IN_SCOPE"
    SPECIFIC_USER = "SPECIFIC_USER"
    PROJECT_MANAGER = "PROJECT_MANAGER"
    COUNTERPART = "COUNTERPART"


class Arguments(Model):
    """Of a resolver or an escalation target. A role's scope is LOCATION unless given."""

    model_config = Model.model_config | {"coerce_numbers_to_str": True}

    level: int | None = Field(default=None, ge=1, le=50)
    role: RoleKey | None = None
    scope: Literal["LOCATION", "DEPARTMENT", "ORG"] | None = None
    people: tuple[PersonId, ...] | None = Field(default=None, min_length=1, max_length=MAX_SEATS)

    def check_for(self, target: str, field: str) -> None:
        allowed = ARGUMENTS.get(target, ())
        if allowed and getattr(self, allowed[0]) is None:
            missing = f"{field}.{allowed[0]}"
            problem = Phrase("%(own_field)s is required", own_field=missing)
            raise ValueError(problem.in_api(f"{target} needs {missing}"))
        for name, value in self:
            if value is not None and name not in allowed:
                problem = Phrase("%(own_field)s must be empty", own_field=f"{field}.{name}")
                raise ValueError(problem.in_api(f"{target} takes no {field}.{name}"))


# The first of each is required.
ARGUMENTS = {
    "MANAGER_AT_LEVEL": ("level",),
    "ROLE_IN_SCOPE": ("role", "scope"),
    "ROLE": ("role", "scope"),
    "SPECIFIC_USER": ("people",),
}


class Finder(Model):
    """A resolver with its arguments."""

    resolver: Resolver
    resolver_args: Arguments = Arguments()

    @model_validator(mode="after")
    def _arguments_fit(self) -> Self:
        self.resolver_args.check_for(self.resolver, "resolver_args")
        return self


class Step(Finder):
    name: Name | None = None
    condition: Condition | None = None
    mode: Literal["ANY", "ALL", "QUORUM"] = "ANY"
    quorum: int | None = Field(default=None, ge=1, le=MAX_SEATS)
    alternates: tuple[Finder, ...] = Field(default=(), max_length=10)
    use_fallback: bool = True
    same_approver: Literal["ASK_AGAIN", "CARRY_OVER", "DIFFERENT_PERSON"] = "ASK_AGAIN"
    never_auto: bool = False

    clock: Literal["ELAPSED", "WORKING"] = "ELAPSED"
    remind_after_hours: Hours | None = 24
    escalate_after_hours: Hours | None = 48
    escalate_to: Literal["NEXT_MANAGER", "ROLE", "SPECIFIC_USER"] = "NEXT_MANAGER"
    escalate_args: Arguments = Arguments()
    max_levels: int = Field(default=3, ge=0, le=10)
    timeout_action: Literal["NONE", "APPROVE", "REJECT"] = "NONE"

    @model_validator(mode="before")
    @classmethod
    def _remind_halfway(cls, value: Any) -> Any:
        """Shortening the escalation alone must not trip over the default reminder."""
        hours = value.get("escalate_after_hours") if isinstance(value, dict) else None
        if isinstance(hours, int | float) and 0 < hours <= 24:
            return {"remind_after_hours": hours / 2, **value}
        return value

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self.escalate_args.check_for(self.escalate_to, "escalate_args")
        if (self.mode == "QUORUM") != (self.quorum is not None):
            problem = Phrase(
                "%(own_field)s goes with a step that needs some of its approvers",
                own_field="quorum",
            )
            raise ValueError(problem.in_api("mode QUORUM and quorum go together"))
        remind, escalate = self.remind_after_hours, self.escalate_after_hours
        if remind and escalate and remind >= escalate:
            raise ValueError(
                Phrase(
                    "%(own_field)s (%(own)s) must be less than %(field)s (%(other)s)",
                    own_field="remind_after_hours",
                    own=f"{remind:g}",
                    field="escalate_after_hours",
                    other=f"{escalate:g}",
                )
            )
        if self.timeout_action != "NONE" and not escalate:
            raise ValueError(
                Phrase(
                    "%(field)s needs %(own_field)s",
                    field="timeout_action",
                    own_field="escalate_after_hours",
                )
            )
        return self

    @property
    def label(self) -> str:
        return self.name or self.resolver.replace("_", " ").capitalize()


class Chain(Model):
    request_type: Key | None = None
    on_behalf_mode: Literal["NONE", "UP_TO_ACTOR_LEVEL", "FULL"] = "UP_TO_ACTOR_LEVEL"
    effective_from: date | None = None
    steps: tuple[Step, ...] = Field(min_length=1, max_length=50)

    def check_conditions(self, schema: Mapping[str, Any] | None) -> None:
        """Refuses a condition that is wrong whatever the request, given its type's schema."""
        with budget.limit(conditions.SECONDS):
            for index, step in enumerate(self.steps):
                if step.condition:
                    check_condition(step.condition, f"steps.{index}.condition", schema)

    def arguments(self) -> list[Arguments]:
        """Everything that names a person or a role, anywhere in the chain."""
        return [
            arguments
            for step in self.steps
            for arguments in (
                step.resolver_args,
                step.escalate_args,
                *(alternate.resolver_args for alternate in step.alternates),
            )
        ]


# Version 0 of every request type: what applies until a chain is published.
DEFAULT_CHAIN = Chain(steps=(Step(name="Manager", resolver=Resolver.REPORTING_MANAGER),))

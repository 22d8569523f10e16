"""One step of a chain."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ntf.approvals.chains.finders import MAX_SEATS, Arguments, Finder, Resolver, optional
from ntf.conditions import Condition
from ntf.phrases import Phrase
from ntf.values import Model, Name, storable

Hours = Annotated[float, Field(gt=0, le=8760, allow_inf_nan=False)]

# Of a step with no name. Its id comes from the English, so that never changes.
_LABELS = {
    Resolver.REPORTING_MANAGER: Phrase("Reporting manager"),
    Resolver.SKIP_LEVEL_MANAGER: Phrase("Skip level manager"),
    Resolver.MANAGER_AT_LEVEL: Phrase("Manager at level"),
    Resolver.DEPARTMENT_HEAD: Phrase("Department head"),
    Resolver.ROLE_IN_SCOPE: Phrase("Role in scope"),
    Resolver.SPECIFIC_USER: Phrase("Specific user"),
    Resolver.PROJECT_MANAGER: Phrase("Project manager"),
    Resolver.COUNTERPART: Phrase("Counterpart"),
    Resolver.APPROVAL_LIMIT: Phrase("Approval limit"),
    Resolver.EXPRESSION: Phrase("Expression"),
}


def _one_word(id: str) -> str:
    if storable(id).split() != [id]:
        raise ValueError(Phrase("must have no spaces"))
    return id


StepId = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_one_word)]


class KeepApproval(Model):
    """The edits that an approval outlives. `lines.amount` is that field of every line."""

    ignore: tuple[Name, ...] = Field(default=(), max_length=100)
    lower: tuple[Name, ...] = Field(default=(), max_length=100)


class Step(Finder):
    id: StepId | None = optional(description="The same in every version; else from the name.")
    name: Name | None = None
    condition: Condition | None = None
    mode: Literal["ANY", "ALL", "QUORUM"] = "ANY"
    quorum: int | None = Field(default=None, ge=1, le=MAX_SEATS)
    alternates: tuple[Finder, ...] = Field(default=(), max_length=10)
    use_fallback: bool = True
    same_approver: Literal["ASK_AGAIN", "CARRY_OVER", "DIFFERENT_PERSON"] = "ASK_AGAIN"
    never_auto: bool = False
    per: Name | None = optional(description="A field of the lines; the step runs for each value.")
    can_adjust: bool = optional(False, description="Whether its approvers may cut lines.")
    keep_approval: KeepApproval | None = optional()
    can_add: bool = optional(False, description="Whether its approvers may add approvers.")
    notify: tuple[Finder, ...] = optional(
        (), max_length=10, description="Told once it is approved."
    )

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

    @model_validator(mode="after")
    def _limit_binds(self) -> Self:
        name = self.title
        if any(other.resolver is Resolver.APPROVAL_LIMIT for other in self.alternates):
            problem = Phrase("in the step %(name)r, an alternate cannot go by limits", name=name)
        elif any(other.resolver is Resolver.APPROVAL_LIMIT for other in self.notify):
            problem = Phrase("in the step %(name)r, limits cannot say who is told", name=name)
        elif self.limited and self.mode != "ANY":
            problem = Phrase(
                "the step %(name)r goes by limits, so it asks one person at a time", name=name
            )
        elif self.limited and self.timeout_action == "APPROVE":
            problem = Phrase(
                "the step %(name)r goes by limits, so it cannot approve by timeout", name=name
            )
        else:
            return self
        raise ValueError(problem)

    @property
    def label(self) -> str:
        return self.name or _LABELS[self.resolver]

    @property
    def title(self) -> str:
        """What its author knows it by."""
        return self.name or self.id or self.label

    @property
    def limited(self) -> bool:
        return self.resolver is Resolver.APPROVAL_LIMIT

    @property
    def plain(self) -> bool:
        """Whether the first release could route it."""
        worked_out = any(any(arguments.expressions()) for _, arguments in self.arguments())
        later = (self.per, self.can_adjust, self.keep_approval, self.can_add, self.notify)
        return not (worked_out or any(later))

    def arguments(self) -> Iterator[tuple[str, Arguments]]:
        """Each with its place in the step."""
        yield "resolver_args", self.resolver_args
        for at, alternate in enumerate(self.alternates):
            yield f"alternates.{at}.resolver_args", alternate.resolver_args
        for at, told in enumerate(self.notify):
            yield f"notify.{at}.resolver_args", told.resolver_args
        yield "escalate_args", self.escalate_args

    def expressions(self) -> Iterator[tuple[str, str]]:
        """Each with its place in the step."""
        if self.condition:
            yield "condition", self.condition
        for part, arguments in self.arguments():
            yield from ((f"{part}.{name}", source) for name, source in arguments.expressions())

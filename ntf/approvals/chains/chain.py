"""A whole chain: the order of its steps, their ids, and its stored form."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator

from ntf import conditions
from ntf.approvals.chains.finders import Arguments, Resolver, optional
from ntf.approvals.chains.lines import Lines
from ntf.approvals.chains.steps import Step
from ntf.conditions import check_condition
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.values import Key, Model, suggest

MAX_STEPS = 50


def _not_nested(value: Any) -> Any:
    if isinstance(value, dict) and "parallel" in value:
        raise ValueError(Phrase("a branch cannot have parallel branches of its own"))
    return value


class Branch(Model):
    steps: tuple[Annotated[Step, BeforeValidator(_not_nested)], ...] = Field(
        min_length=1, max_length=MAX_STEPS
    )


class Parallel(Model):
    """Branches that run at the same time. The chain goes on when all have ended."""

    parallel: tuple[Branch, ...] = Field(min_length=2, max_length=10)


def _step_or_parallel(value: Any) -> Any:
    """Chooses here, since a union would report the faults of both."""
    branched = isinstance(value, Parallel) or (isinstance(value, dict) and "parallel" in value)
    return (Parallel if branched else Step).model_validate(value)


class Chain(Model):
    request_type: Key | None = None
    on_behalf_mode: Literal["NONE", "UP_TO_ACTOR_LEVEL", "FULL"] = "UP_TO_ACTOR_LEVEL"
    effective_from: date | None = None
    steps: tuple[Annotated[Step | Parallel, BeforeValidator(_step_or_parallel)], ...] = Field(
        min_length=1, max_length=MAX_STEPS
    )
    requester_means: Literal["PERSON", "FIELD"] | None = optional(
        description="In expressions: the person, or the context's field called `requester`."
    )

    @field_validator("steps")
    @classmethod
    def _with_ids(cls, entries: tuple[Step | Parallel, ...]) -> tuple[Step | Parallel, ...]:
        steps = [step for _, step in _placed(entries)]
        if len(steps) > MAX_STEPS:
            raise ValueError(Phrase("is over the limit of %(most)s steps", most=MAX_STEPS))
        given = [step.id for step in steps if step.id]
        if twice := next((id for id in given if given.count(id) > 1), None):
            raise ValueError(Phrase("two steps have the id %(name)r", name=twice))
        derived = _ids_from_names((step for step in steps if not step.id), set(given))

        def identified(step: Step) -> Step:
            return step if step.id else step.model_copy(update={"id": next(derived)})

        def branch(given: Branch) -> Branch:
            return Branch(steps=tuple(map(identified, given.steps)))

        return tuple(
            identified(entry)
            if isinstance(entry, Step)
            else Parallel(parallel=tuple(map(branch, entry.parallel)))
            for entry in entries
        )

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """A version that does not say what `requester` means is from before it was the person."""
        chain = cls.model_validate(stored)
        if chain.requester_means is None and chain.reads_requester:
            return cls.model_validate({**stored, "requester_means": "FIELD"})
        return chain

    def stored(self) -> dict[str, Any]:
        """With every default written out, so that a later default cannot move it."""
        form = self.model_dump(mode="json", include=set(Chain.model_fields))
        if form.pop("requester_means", None) != "FIELD" and self.reads_requester:
            form["requester_means"] = "PERSON"
        if self._plain_ids:
            for step in form["steps"]:
                del step["id"]
        return form

    @cached_property
    def flat(self) -> tuple[Step, ...]:
        """In reading order, through the branches. That order numbers them, from 1."""
        return tuple(step for _, step in _placed(self.steps))

    @cached_property
    def places(self) -> tuple[str, ...]:
        """Where each of `flat` is written, as errors name it."""
        return tuple(place for place, _ in _placed(self.steps))

    def step(self, number: int) -> Step:
        return self.flat[number - 1]

    @cached_property
    def waits_for(self) -> dict[int, frozenset[int]]:
        """By step, all those that end before it opens."""
        found: dict[int, frozenset[int]] = {}
        for entry in self.steps:
            earlier = frozenset(found)
            lengths = [1] if isinstance(entry, Step) else [len(b.steps) for b in entry.parallel]
            for length in lengths:
                first = len(found) + 1
                for number in range(first, first + length):
                    found[number] = earlier.union(range(first, number))
        return found

    def side_by_side(self, one: int, other: int) -> bool:
        """Whether two steps are in different branches of the same `parallel`."""
        return one != other and min(one, other) not in self.waits_for[max(one, other)]

    @cached_property
    def reads_requester(self) -> bool:
        sources = (source for step in self.flat for _, source in step.expressions())
        return any(conditions.reads(source, "requester") for source in sources)

    def requester_is_field(self, schema: Mapping[str, Any] | None) -> bool:
        """Whether `requester` is the context's own field, given its type's schema."""
        return self.requester_means == "FIELD" or "requester" in (schema or {}).get(
            "properties", ()
        )

    @property
    def sees_requester(self) -> bool:
        return self.reads_requester and self.requester_means != "FIELD"

    @cached_property
    def plain(self) -> bool:
        """Whether the first release could route it."""
        return self._plain_ids and not self.sees_requester and all(step.plain for step in self.flat)

    @cached_property
    def _plain_ids(self) -> bool:
        linear = all(isinstance(entry, Step) for entry in self.steps)
        return linear and [step.id for step in self.flat] == list(_ids_from_names(self.flat, set()))

    def check_conditions(self, schema: Mapping[str, Any] | None) -> None:
        """Refuses an expression that is wrong whatever the request, given its type's schema."""
        with budget.limit(conditions.SECONDS):
            for place, step in zip(self.places, self.flat, strict=True):
                for part, source in step.expressions():
                    check_condition(source, f"{place}.{part}", schema)

    def check_lines(self, lines: Lines | None) -> None:
        """Refuses a step that needs lines which the request type does not declare."""
        for place, step in zip(self.places, self.flat, strict=True):
            if step.per and lines is None:
                problem = Phrase(
                    "the step %(name)r groups lines, and the request type has none", name=step.title
                )
                raise Invalid.field(f"{place}.per", problem, code="no_lines")

    def check_limits(self, fields: Mapping[str, str]) -> None:
        """Refuses a limit that would be 0 for everyone. `fields` are the person fields' types."""
        for place, step in zip(self.places, self.flat, strict=True):
            if (field := step.resolver_args.field) is None:
                continue
            if field not in fields:
                problem = Phrase(
                    "the step %(step_name)r reads %(name)r, which is not a person field%(hint)s",
                    step_name=step.title,
                    name=field,
                    hint=suggest(field, fields),
                )
            elif fields[field] != "NUMBER" and step.resolver_args.limits is None:
                problem = Phrase(
                    "the step %(step_name)r needs a table of limits, as %(name)r is not a number",
                    step_name=step.title,
                    name=field,
                )
            else:
                continue
            raise Invalid.field(f"{place}.resolver_args.field", problem, code="invalid_limit")

    def arguments(self) -> list[Arguments]:
        """Everything that names a person or a role, anywhere in the chain."""
        return [arguments for step in self.flat for _, arguments in step.arguments()]


def _placed(entries: Iterable[Step | Parallel]) -> Iterator[tuple[str, Step]]:
    for index, entry in enumerate(entries):
        if isinstance(entry, Step):
            yield f"steps.{index}", entry
            continue
        for side, branch in enumerate(entry.parallel):
            for at, step in enumerate(branch.steps):
                yield f"steps.{index}.parallel.{side}.steps.{at}", step


def _ids_from_names(steps: Iterable[Step], taken: set[str]) -> Iterator[str]:
    """`Finance head` is `finance_head`, and then `finance_head_2`. Stored versions rely on this."""
    for step in steps:
        kept = (c if unicodedata.category(c)[0] in "LMN" else "_" for c in step.label.lower())
        id = base = re.sub("_+", "_", "".join(kept)).strip("_")[:60] or "step"
        count = 1
        while id in taken:
            count += 1
            id = f"{base}_{count}"
        taken.add(id)
        yield id


# Version 0 of every request type: what applies until a chain is published.
DEFAULT_CHAIN = Chain(steps=(Step(name="Manager", resolver=Resolver.REPORTING_MANAGER),))

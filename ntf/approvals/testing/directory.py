"""The small organisation that a file of route tests describes."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from ntf.approvals.rules.facts import Facts, Holding, Person
from ntf.directory.fields import attributes
from ntf.directory.fields.attributes import FieldKey, FieldType, PersonField
from ntf.directory.models import Role, Status
from ntf.directory.rules import describe_loop, find_loops
from ntf.directory.spelling.spellings import Spellings
from ntf.errors import Invalid
from ntf.tenant_settings import TenantSettings
from ntf.values import Data, Model, Name, PersonId, suggest


class Written(Model):
    """In YAML, where an id such as 1042 comes as a number."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def plain(data: dict[str, Any]) -> dict[str, Any]:
    """As it would arrive over HTTP."""
    parsed: dict[str, Any] = json.loads(json.dumps(data))
    return parsed


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class Grant(Written, Role):
    """A role, and where it is held."""


def _grant(value: Any) -> Any:
    return {"role": value} if isinstance(value, str) else value


_Held = Annotated[Grant, BeforeValidator(_grant, json_schema_input_type=Grant | str)]


class Member(Written):
    manager_id: PersonId | None = None
    department: Name | None = None
    location: Name | None = None
    status: Status = "ACTIVE"
    roles: Annotated[
        tuple[_Held, ...], BeforeValidator(listed, json_schema_input_type=list[_Held] | _Held)
    ] = ()
    attributes: Data = Field(default_factory=dict, description="Values of the person fields.")


def _member(value: Any) -> Any:
    return {} if value is None else value  # `max:`, with nothing after it.


_Entry = Annotated[Member, BeforeValidator(_member, json_schema_input_type=Member | None)]


class Department(Written):
    head_id: PersonId | None = None


class Project(Written):
    manager_id: PersonId | None = None


class Directory(Written):
    settings: TenantSettings = Field(default_factory=TenantSettings)
    person_fields: dict[FieldKey, FieldType] = Field(default_factory=dict)
    people: dict[PersonId, _Entry] = Field(min_length=1, max_length=1000)
    departments: dict[Name, Department] = Field(default_factory=dict)
    projects: dict[Name, Project] = Field(default_factory=dict)

    def facts(self) -> Facts:
        """Refuses what a real directory could not hold, and settles spellings as it would."""
        self._check_people()
        members = self.people.values()
        departments = Spellings(member.department for member in members if member.department)
        locations = Spellings(member.location for member in members if member.location)

        def places(of: Member | Grant) -> dict[str, Any]:
            return {
                "department": departments.usual(of.department or ""),
                "location": locations.usual(of.location or ""),
            }

        return Facts(
            self.settings,
            [
                Person(
                    id,
                    member.status,
                    member.manager_id,
                    **{key: name or None for key, name in places(member).items()},
                    attributes=self._attributes(id),
                )
                for id, member in self.people.items()
            ],
            {
                Holding(id, grant.role, **places(grant))
                for id, member in self.people.items()
                for grant in member.roles
            },
            {departments.usual(key): unit.head_id for key, unit in self.departments.items()},
            {key: unit.manager_id for key, unit in self.projects.items()},
        )

    def check_known(self, place: str, person: str) -> None:
        if person not in self.people:
            problem = f"there is no person {person!r}{suggest(person, self.people)}"
            raise Invalid.field(place, problem)

    def _check_people(self) -> None:
        for place, person in self._references():
            if person is not None:
                self.check_known(place, person)
        managers = {id: member.manager_id for id, member in self.people.items()}
        if loops := find_loops(managers, managers):
            raise Invalid.field("people", f"has a reporting loop: {describe_loop(loops[0])}")

    def _references(self) -> Iterator[tuple[str, Any]]:
        for id, member in self.people.items():
            yield f"people.{id}.manager_id", member.manager_id
            for key, value in self._attributes(id).items():
                if self.person_fields[key] == "PERSON":
                    yield f"people.{id}.attributes.{key}", value
        yield from ((f"departments.{k}.head_id", d.head_id) for k, d in self.departments.items())
        yield from ((f"projects.{k}.manager_id", p.manager_id) for k, p in self.projects.items())

    def _attributes(self, id: str) -> attributes.Attributes:
        fields = {k: PersonField(key=k, label=k, type=t) for k, t in self.person_fields.items()}
        try:
            values = attributes.read(fields, plain(self.people[id].attributes))
        except Invalid as error:
            raise Invalid(f"people.{id}.{error.message}") from None
        return attributes.merged(None, values)

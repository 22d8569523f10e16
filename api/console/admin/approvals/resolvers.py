"""Resolvers and their arguments, in forms and in words."""

from collections.abc import Mapping
from typing import Any

from api.console.admin.nesting import part
from api.console.language import N_
from api.console.visits import GuestVisit
from ntf.approvals.chains import ARGUMENTS

RESOLVERS = {
    "REPORTING_MANAGER": N_("The requester's manager"),
    "SKIP_LEVEL_MANAGER": N_("Their manager's manager"),
    "MANAGER_AT_LEVEL": N_("A manager further up"),
    "DEPARTMENT_HEAD": N_("The head of their department"),
    "ROLE_IN_SCOPE": N_("Holders of a role"),
    "SPECIFIC_USER": N_("Named people"),
    "PROJECT_MANAGER": N_("The project's manager"),
    "COUNTERPART": N_("The colleague that the request names"),
}
OF_ALTERNATES = RESOLVERS | {
    "DEPARTMENT_HEAD": N_("The head of a department"),
    "EXPRESSION": N_("Someone named in a field"),
}
OF_STEPS = OF_ALTERNATES | {"APPROVAL_LIMIT": N_("Managers, by their limits")}
# The arguments that can be CEL.
EXPRESSIONS = ("people", "department", "project", "amount")
ESCALATIONS = {
    "NEXT_MANAGER": N_("The approver's manager"),
    "ROLE": RESOLVERS["ROLE_IN_SCOPE"],
    "SPECIFIC_USER": RESOLVERS["SPECIFIC_USER"],
}
_HOLDERS = {
    "LOCATION": N_("%(role)s at the requester's location"),
    "DEPARTMENT": N_("%(role)s in the requester's department"),
    "ORG": N_("%(role)s for the whole organisation"),
}


def arguments_of(row: Mapping[str, Any], choice: str, name: str) -> dict[str, Any]:
    """A form has the fields of every resolver; only those of the chosen one count.

    An expression is posted beneath `chosen`, or beneath `formula` if that says `=`.
    """
    target, given = str(row.get(choice)), dict(part(row, name))
    if target == "EXPRESSION" and not isinstance(given.get("people"), str):
        given.pop("people", None)
    for key, source in part(given, "chosen").items():
        if (key, target) != ("people", "SPECIFIC_USER"):
            # An empty formula is refused, where leaving it out would mean the default.
            given[key] = part(given, "formula").get(key, "") if source == "=" else source
    return {key: value for key, value in given.items() if key in ARGUMENTS.get(target, ())}


def finder_of(row: Mapping[str, Any]) -> dict[str, Any]:
    arguments = arguments_of(row, "resolver", "resolver_args")
    return {"resolver": row.get("resolver"), "resolver_args": arguments}


def people_in(fields: Mapping[str, str]) -> list[str]:
    return [value for name, value in fields.items() if "_args.people." in name]


def in_words(visit: GuestVisit, target: object, arguments: Mapping[str, Any] | None) -> str:
    """It also describes a form that is half filled in."""
    given = arguments or {}
    if role := given.get("role"):
        holders = _HOLDERS.get(str(given.get("scope")), _HOLDERS["LOCATION"])
        return visit.gettext(holders, role=visit.words.code("role", str(role)))
    if level := given.get("level"):
        return visit.gettext("Manager number %(level)s above the requester", level=level)
    if isinstance(people := given.get("people"), list | tuple) and people:
        return ", ".join(visit.name(str(person)) for person in people)
    return visit.translate((OF_STEPS | RESOLVERS | ESCALATIONS).get(str(target), ""))

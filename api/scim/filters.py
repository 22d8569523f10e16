"""Narrows a filter to SQL that every match satisfies. The library then judges what is left."""

from collections.abc import Callable, Mapping

import sqlalchemy as sa
from scim2_models.path.expressions import Comparison, FilterNode, LogicalExpr, ValuePath

from ntf.directory.imports.cells import tidy
from ntf.directory.scim.tables import scim_groups, scim_users

Condition = sa.ColumnElement[bool]
# By an attribute's name in small letters.
Lookups = Mapping[str, Callable[[str], Condition]]

_ADDRESSES = sa.func.lower(scim_users.c.resource["emails"].astext)

USERS: Lookups = {
    "id": lambda value: scim_users.c.id == value,
    "username": lambda value: scim_users.c.user_name == tidy(value).lower(),
    "externalid": lambda value: scim_users.c.external_id == tidy(value),
    "employeenumber": lambda value: scim_users.c.employee_number == tidy(value),
    "emails": lambda value: sa.func.strpos(_ADDRESSES, sa.func.lower(value)) > 0,
}
GROUPS: Lookups = {
    "id": lambda value: scim_groups.c.id == value,
    "displayname": lambda value: sa.func.lower(scim_groups.c.name) == sa.func.lower(value),
    "externalid": lambda value: scim_groups.c.external_id == value,
}


def narrowed(node: FilterNode, lookups: Lookups) -> Condition:
    match node:
        case LogicalExpr(op=op, terms=terms):
            join = sa.and_ if op == "and" else sa.or_
            return join(*(narrowed(term, lookups) for term in terms))
        case ValuePath(attr_path=path, val_filter=inner) if path.attr.lower() in lookups:
            return narrowed(inner, {"value": lookups[path.attr.lower()]})
        case Comparison(attr_path=path, op="eq", value=str(value)) if path.attr.lower() in lookups:
            return lookups[path.attr.lower()](value)
    return sa.true()

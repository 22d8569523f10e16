"""Trying the designer's unsaved chain on a request filled in beside it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from fastapi import Response

from api.console.admin.approvals import dry_runs
from api.console.conditions import MAX_LENGTH
from api.console.context_fields import Field, Schema, fields_of, read_context
from api.console.visits import PersonVisit
from ntf.approvals.chains import Chain
from ntf.approvals.setup import previews
from ntf.conditions.fit import undeclared
from ntf.errors import Invalid

FINDINGS_SHOWN = 25


def fields_to_try(schema: Schema, conditions: Iterable[str]) -> list[Field]:
    """The form's fields, and any more that the conditions expect a module to send."""
    sources = (source for source in conditions if len(source) <= MAX_LENGTH)
    more = {name: own for source in sources for name, own in undeclared(source, schema).items()}
    return fields_of({**schema, "properties": {**schema.get("properties", {}), **more}})


@dataclass
class Trial:
    """What was found, and the people whom that names."""

    visit: PersonVisit
    key: str
    fields: list[Field]
    route: previews.Preview | None = None
    outcome: previews.DryRun | None = None
    people: list[str] = field(default_factory=list)

    async def test(self, chain: Chain) -> None:
        form = self.visit.form
        if not form.get("requester"):
            raise Invalid.field("requester", self.visit.gettext("Choose an employee."))
        parties = {name: form.get(name) or None for name in ("requester", "initiator")}
        given = previews.PreviewInput.parse(parties | self._request(chain))
        self.route = await self.visit.call(previews.preview_route, self.key, given)
        for step in self.route.steps:
            self.people += [*step.approvers, *step.automatic, *step.left_out]

    async def dry_run(self, chain: Chain) -> previews.DryRun:
        given = previews.DryRunInput.parse(self._request(chain))
        self.outcome = await self.visit.call(previews.dry_run, self.key, given)
        self.people += dry_runs.people_named(self.outcome, FINDINGS_SHOWN)
        return self.outcome

    async def export(self, chain: Chain) -> Response:
        return await dry_runs.download(self.visit, self.key, await self.dry_run(chain))

    def _request(self, chain: Chain) -> dict[str, Any]:
        return {"chain": chain, "context": read_context(self.visit, self.fields, {})}

"""Trying the designer's unsaved chain on a request filled in beside it."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import Response

from api.console.admin.approvals import dry_runs
from api.console.admin.approvals.drafts import Draft, steps_in
from api.console.admin.approvals.terms import Terms
from api.console.admin.nesting import flat
from api.console.context_fields import Field, fields_of, read_context
from api.console.visits import PersonVisit
from api.console.wording.conditions import MAX_LENGTH
from ntf.approvals.chains import Chain
from ntf.approvals.setup import previews
from ntf.approvals.setup.misfits import GIVES
from ntf.conditions.fit import undeclared
from ntf.errors import Invalid

FINDINGS_SHOWN = 25


def fields_to_try(terms: Terms, draft: Draft) -> list[Field]:
    """The form's fields, and any more that the chain expects a module to send."""
    schema = terms.schema
    more: dict[str, Any] = {}
    for _, step in steps_in(draft):
        given = ["requester"] * terms.sees_requester + ["group"] * bool(step.get("per"))
        for name, source in flat(step).items():
            argument = name.rpartition(".")[2]
            if argument in GIVES and ".limits." not in name and len(source) <= MAX_LENGTH:
                found = undeclared(source, schema, GIVES[argument])
                more |= {key: own for key, own in found.items() if key not in given}
    return fields_of({**schema, "properties": {**schema.get("properties", {}), **more}})


@dataclass
class TestPanel:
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
            self.people += [*step.approvers, *step.automatic, *step.left_out, *step.notified]
            self.people += (str(one.group.key) for one in step.groups if one.group)

    async def dry_run(self, chain: Chain) -> previews.DryRun:
        given = previews.DryRunInput.parse(self._request(chain))
        self.outcome = await self.visit.call(previews.dry_run, self.key, given)
        self.people += dry_runs.people_named(self.outcome, FINDINGS_SHOWN)
        return self.outcome

    async def export(self, chain: Chain) -> Response:
        return await dry_runs.download(self.visit, self.key, await self.dry_run(chain))

    def _request(self, chain: Chain) -> dict[str, Any]:
        return {"chain": chain, "context": read_context(self.visit, self.fields, {})}

"""Adding an approver to a task, and adding or removing a request's watchers."""

from uuid import UUID

from fastapi import APIRouter, Response
from pydantic import BaseModel

from api.console.pages.approvals import requests, tasks
from api.console.visits import Visit, local_path
from ntf.approvals.commands import When
from ntf.directory import names
from ntf.values import Comment, PersonId

router = APIRouter()


class Chosen(BaseModel):
    person: PersonId


class Addition(Chosen):
    when: When
    comment: Comment


@router.post("/tasks/{id}/add-approver")
async def add_approver(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        person, name = await _chosen(visit)
        asked = visit.form.parse(Addition)
        await visit.actions.add_approver(id, person, asked.when, asked.comment)
        said = (
            visit.gettext("%(name)s decides first. You are told when it is your turn.", name=name)
            if asked.when == "BEFORE"
            else visit.gettext("You approved it, and %(name)s decides next.", name=name)
        )
        return visit.redirect(local_path(visit.request.query_params.get("back")), said)
    return await tasks.show(visit, id)


@router.post("/requests/{id}/watchers")
async def add_watcher(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        person, name = await _chosen(visit)
        await visit.actions.set_watching(id, person, True)
        said = visit.gettext("%(name)s is watching this request.", name=name)
        return visit.redirect(f"/console/requests/{id}", said)
    return await requests.show(visit, id)


@router.post("/requests/{id}/watchers/remove")
async def remove_watcher(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        person, name = await _chosen(visit)
        await visit.actions.set_watching(id, person, False)
        if person == visit.me.id:  # They may no longer be able to read it.
            said = visit.gettext("You no longer watch that request.")
            return visit.redirect("/console/requests?mine=false", said)
        said = visit.gettext("%(name)s no longer watches this request.", name=name)
        return visit.redirect(f"/console/requests/{id}", said)
    return await requests.show(visit, id)


async def _chosen(visit: Visit) -> tuple[str, str]:
    """Their id and name. A refused form shows the name again."""
    person = visit.form.parse(Chosen).person
    async with visit.tx() as tx:
        visit.names |= await names.names_of(tx, [person])
    return person, visit.name(person)

"""The approver's inbox."""

from fastapi import APIRouter, Response

from api.console.visits import Visit

router = APIRouter()


@router.get("/tasks")
async def inbox(visit: Visit) -> Response:
    return await visit.render("tasks/inbox.html")

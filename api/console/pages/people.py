"""What the person picker asks as someone types."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.console.visits import Visit
from ntf.directory import names
from ntf.values import Text

router = APIRouter()


@router.get("/people")
async def search(
    visit: Visit, q: Annotated[Text, Query(max_length=200)] = ""
) -> list[names.Colleague]:
    return (await visit.call(names.search, names.Search(q=q, limit=8))).items

"""A tenant's logo and colour, for anyone. Each address changes with what it serves."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from api.console.visits import Guest
from ntf.brand import colours, logos
from ntf.values import Key

router = APIRouter(prefix="/brand")

_KEPT = {"Cache-Control": "public, max-age=31536000, immutable"}


@router.get("/logos/{tenant}")
async def logo(visit: Guest, tenant: Key) -> Response:
    async with visit.runtime.db.tenant(tenant) as tx:
        return Response(await logos.png_of(tx), headers=_KEPT, media_type="image/png")


@router.get("/colours/{code}.css")
async def colour(_: Guest, code: Annotated[str, Path(pattern=r"^[0-9a-f]{6}$")]) -> Response:
    """A sheet of its own, since the content security policy allows no styles in a page."""
    light, dark = colours.palette(f"#{code}")
    sheet = (
        f":root {{ --accent: light-dark({light.accent}, {dark.accent}); "
        f"--accent-soft: light-dark({light.soft}, {dark.soft}); }}\n"
    )
    return Response(sheet, headers=_KEPT, media_type="text/css")

"""A web origin, kept exactly as a browser sends it, so that comparing text is enough."""

from typing import Annotated

from pydantic import AfterValidator, AnyHttpUrl, Field, ValidationError

from ntf.phrases import Phrase
from ntf.values import storable


def _origin(typed: str) -> str:
    try:
        url = AnyHttpUrl(storable(typed))
    except ValidationError:
        raise ValueError(
            Phrase("%(text)r is not a site's address, such as https://hr.example.com", text=typed)
        ) from None
    if "*" in typed:
        raise ValueError(Phrase("%(text)r has a wildcard; list each site by itself", text=typed))
    usual_port = url.port == {"http": 80, "https": 443}[url.scheme]
    origin = f"{url.scheme}://{url.host}" + ("" if usual_port else f":{url.port}")
    if str(url) != f"{origin}/":
        raise ValueError(
            Phrase("%(text)r is part of a site; list all of %(site)s", text=typed, site=origin)
        )
    return origin


Origin = Annotated[str, Field(max_length=300), AfterValidator(_origin)]

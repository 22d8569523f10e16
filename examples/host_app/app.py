"""A small HR portal that shows NTF's inbox and bell in its own page.

With `ntf dev` running and its `env` file loaded:

    export NTF_TOKEN=$(ntf token --tenant acme --service portal --role identity)
    python examples/host_app/app.py max

Then open http://127.0.0.1:8100, which the sample tenant lists in `embed.origins`.

The portal has no sign-in of its own: whoever opens it is the person named on the command line.
A real one takes the person from its session, and never from anything that the page sends.
"""

import html
import os
import sys
from pathlib import Path

import httpx
import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import HTMLResponse

PAGE = Path(__file__).with_name("index.html").read_text("utf-8")


def create_portal(ntf_url: str, identity_key: str, person: str) -> FastAPI:
    portal = FastAPI(openapi_url=None)

    @portal.get("/")
    async def page() -> HTMLResponse:
        return HTMLResponse(PAGE.replace("NTF_URL", html.escape(ntf_url)))

    @portal.post("/ntf-token")
    async def token() -> dict[str, str]:
        """The `identity` key can act as anyone, so it never leaves this server."""
        try:
            async with httpx.AsyncClient(trust_env=False) as client:
                answer = await client.post(
                    f"{ntf_url}/v1/ntf/tokens",
                    json={"person": person, "expires_in_hours": 1},
                    headers={"Authorization": f"Bearer {identity_key}"},
                )
        except httpx.TransportError:
            raise HTTPException(502, f"NTF does not answer at {ntf_url}.") from None
        if answer.is_error:
            raise HTTPException(502, answer.json()["detail"])
        return {"token": answer.json()["token"]}

    return portal


if __name__ == "__main__":
    if len(sys.argv) != 2 or not {"NTF_URL", "NTF_TOKEN"} <= set(os.environ):
        sys.exit(__doc__)
    app = create_portal(os.environ["NTF_URL"], os.environ["NTF_TOKEN"], sys.argv[1])
    uvicorn.run(app, host="127.0.0.1", port=8100)

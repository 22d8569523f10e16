"""Where providers report on messages, and on clicks. Each provider checks its own signature."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from api.console.wording.words import said_to
from api.deps import AppRuntime
from api.routing import Router
from api.v1.notices.channels import ChannelName
from ntf.channels import registry, reports
from ntf.channels.provider import Callback
from ntf.chat import clicks

router = Router(prefix="/callbacks/{tenant}/{channel}/{name}", tags=["callbacks"])


@router.get("", response_class=PlainTextResponse)
async def answer_handshake(
    runtime: AppRuntime, request: Request, tenant: str, channel: ChannelName, name: str
) -> str:
    return await reports.answer_handshake(runtime, tenant, channel, name, request.query_params)


@router.post("", response_class=PlainTextResponse)
async def receive_callback(
    runtime: AppRuntime, request: Request, tenant: str, channel: ChannelName, name: str
) -> Response:
    callback = Callback(await request.body(), request.headers)
    if channel in registry.chat_providers():
        body = await clicks.receive(runtime, tenant, channel, name, callback, said_to)
        return PlainTextResponse() if body is None else JSONResponse(body)
    await reports.receive_callback(runtime, tenant, channel, name, callback)
    return PlainTextResponse("ok")  # With 200: Meta repeats a callback that gets any other status.

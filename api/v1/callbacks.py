"""Where providers report on messages. They carry no token: each provider checks its signature."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from api.deps import AppRuntime
from api.v1.channels import ChannelName
from ntf.channels import reports
from ntf.channels.provider import Callback

router = APIRouter(prefix="/callbacks/{tenant}/{channel}/{name}", tags=["callbacks"])


@router.get("", response_class=PlainTextResponse)
async def answer_handshake(
    runtime: AppRuntime, request: Request, tenant: str, channel: ChannelName, name: str
) -> str:
    return await reports.answer_handshake(runtime, tenant, channel, name, request.query_params)


@router.post("", response_class=PlainTextResponse)
async def receive_callback(
    runtime: AppRuntime, request: Request, tenant: str, channel: ChannelName, name: str
) -> str:
    callback = Callback(await request.body(), request.headers)
    await reports.receive_callback(runtime, tenant, channel, name, callback)
    return "ok"  # With 200: Meta repeats a callback that gets any other status.

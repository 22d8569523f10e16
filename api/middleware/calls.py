"""Gives each call its time limit, and ends it when its caller has gone."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ntf.db.admission import serving_call


class Calls:
    """Cancelling rolls the open transaction back, so what a caller gave up is not saved later."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app = app
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        caller_left = asyncio.timeout(None)
        watching: asyncio.Task[None] | None = None

        async def watch() -> None:
            await receive()  # After the body, the only message is that the caller has gone.
            caller_left.reschedule(0)

        async def receiving() -> Message:
            nonlocal watching
            message = await receive()
            if watching is None and not message.get("more_body"):
                watching = asyncio.create_task(watch())
            return message

        async def sending(message: Message) -> None:
            # The work is done, or it is a stream, which watches for itself.
            if watching:
                watching.cancel()
            await send(message)

        try:
            with serving_call(self._seconds):
                async with caller_left:
                    await self._app(scope, receiving, sending)
        except TimeoutError:
            if not caller_left.expired():
                raise
        finally:
            if watching:
                watching.cancel()
        return None

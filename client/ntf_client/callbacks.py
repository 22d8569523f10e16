"""Hearing of decisions."""

import inspect
from collections.abc import Callable
from typing import Any

from temporalio import activity

from ntf_client.payloads import Callback

Handler = Callable[[Callback], object]


def handlers(
    *,
    on_approved: Handler | None = None,
    on_rejected: Handler | None = None,
    on_sent_back: Handler | None = None,
    on_cancelled: Handler | None = None,
) -> list[Callable[..., Any]]:
    """Activities for the module's Temporal worker. Those left out succeed and do nothing.

    A handler that raises is called again. To stop and alert the admins instead, raise
    `ApplicationError(..., non_retryable=True)`.
    """
    return [
        _as_activity("on_approved", on_approved),
        _as_activity("on_rejected", on_rejected),
        _as_activity("on_sent_back", on_sent_back),
        _as_activity("on_cancelled", on_cancelled),
    ]


def _as_activity(name: str, handler: Handler | None) -> Callable[..., Any]:
    # A plain dict, so that it works whichever data converter the module's client has.
    @activity.defn(name=name)
    async def call(payload: dict[str, Any]) -> None:
        # Awaiting what a plain function returns would fail after its work, and so repeat that.
        if handler and inspect.isawaitable(work := handler(Callback.model_validate(payload))):
            await work

    call.__name__ = name  # By which the stand-in finds it.
    return call

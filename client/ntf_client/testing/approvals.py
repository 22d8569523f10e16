"""The client's interface, over requests that are kept in memory."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast, get_args

from pydantic import TypeAdapter, ValidationError
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from ntf_client.approvals import Approvals
from ntf_client.payloads import HandlerName, OpenTask, Result
from ntf_client.testing.inputs import Command, Lines, Start, parse, refusal
from ntf_client.testing.requests import Call, Request


class InMemoryApprovals(Approvals):
    """Takes the place of `Approvals`, with no server.

    `steps` says who approves, in turn: a person, or a list of whom any one may. `handlers` is
    what `ntf_client.handlers` returns, and `lines` is that key of the type's registration.

    A handler runs before the call that caused it returns. Where NTF would retry an error, that
    call raises it; the decision stands, and `wait` or the next command tries the handler again.

    It does not model:

    - chains: conditions, resolvers, limits, branches, fallback, automatic approval;
    - the directory: anyone exists, is active and may file for anyone, and nobody delegates;
    - the request type's schema and cancel window, or the tenant's settings;
    - time: reminders, escalation, timeouts, `OutcomeUnknown`;
    - the HTTP API, admins' repairs, files, events, notices, or `submit`.
    """

    def __init__(
        self,
        tenant: str,
        request_type: str,
        *,
        steps: Sequence[str | Sequence[str]],
        handlers: Iterable[Callable[..., Any]] = (),
        lines: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(cast(Client, None), tenant, request_type)
        self._steps = _approvers(steps)
        self._handlers = _by_name(handlers)
        self._lines = None if lines is None else Lines.model_validate(lines)
        self._requests: dict[str, Request] = {}
        self._calling: set[str] = set()
        self._changed = asyncio.Condition()

    async def wait(self, subject: str) -> Result:
        request = self._find(subject)
        await self._call_handlers(request)
        async with self._changed:
            await self._changed.wait_for(lambda: request.done)
        return request.result()

    async def open_tasks(self, subject: str) -> list[OpenTask]:
        return self._find(subject).open_tasks()

    async def repeat_callback(self, subject: str) -> None:
        """Makes the last call to a handler once more, as NTF may."""
        if not (made := self._find(subject).calls_made):
            raise LookupError(f"No handler has been called for {subject!r}.")
        await self._call(made[-1])

    async def _send(self, subject: str, update: str, payload: dict[str, Any]) -> dict[str, Any]:
        if update == "start":
            request = self._start(parse(Start, payload))
        else:
            command, request = parse(Command, payload), self._find(subject)
            request.act(command)
        result = request.result()
        await self._call_handlers(request)
        return result.model_dump()

    def _start(self, start: Start) -> Request:
        if start.subject not in self._requests:
            self._requests[start.subject] = Request(start, self._steps, self._lines)
        elif not start.repeats(self._requests[start.subject].start):
            message = f"The subject {start.subject!r} was already started with other content."
            raise refusal(409, "subject_taken", message)
        return self._requests[start.subject]

    def _find(self, subject: str) -> Request:
        if subject not in self._requests:
            message = f"There is no {self._request_type} request about {subject!r}."
            raise refusal(404, "not_found", message)
        return self._requests[subject]

    async def _call_handlers(self, request: Request) -> None:
        """One at a time and in order, even if a handler sends a command of its own."""
        subject = request.start.subject
        if subject in self._calling:
            return
        self._calling.add(subject)
        try:
            while request.calls_owed and request.handler_error is None:
                await self._call(request.calls_owed[0])
                request.calls_made.append(request.calls_owed.pop(0))
        except ApplicationError as error:
            if not error.non_retryable:
                raise
            request.handler_error = error.message
        finally:
            self._calling.remove(subject)
            async with self._changed:
                self._changed.notify_all()

    async def _call(self, call: Call) -> None:
        if handler := self._handlers.get(call.handler):
            await ActivityEnvironment().run(handler, call.callback.model_dump())


def _approvers(steps: object) -> list[list[str]]:
    try:
        given = TypeAdapter(list[str | list[str]]).validate_python(steps)
    except ValidationError:
        raise TypeError(f"steps is a list of ids as text, like ['max'], not {steps!r}.") from None
    return [[step] if isinstance(step, str) else step for step in given]


def _by_name(handlers: Iterable[Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    given = handlers if isinstance(handlers, Iterable) else [handlers]
    named = {getattr(handler, "__name__", repr(handlers)): handler for handler in given}
    if unknown := named.keys() - get_args(HandlerName):
        raise TypeError(f"Pass handlers=handlers(on_approved=...), and not {min(unknown)}.")
    return named

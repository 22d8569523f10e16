"""Answers a platform's callback within its deadline, whatever the database is doing.

The work runs by itself. If it ends in time, the answer carries its result. If not, the answer says
that it goes on, and the message's update or a note to the person says how it ended.
"""

import asyncio
from contextlib import suppress
from hashlib import sha256
from typing import Any

from ntf.channels import registry
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.chat import ChatProvider, Click, Reply
from ntf.channels.provider import Callback, Channel, ForgedCallback, Retry
from ntf.channels.reports import find_account, refusals
from ntf.chat.background import Background
from ntf.chat.deciding import ChatDecision, Translate, recognise
from ntf.errors import NtfError, RateLimited, Suspended, Unavailable
from ntf.runtime import Runtime

# Shares of the platform's deadline. The rest is left for the network.
_PROMPT_BY = 0.33
_ANSWER_BY = 0.66
_TELLING_GAPS = (1, 2, 5, 15)


async def receive(
    runtime: Runtime,
    tenant: str,
    channel: Channel,
    account: str,
    callback: Callback,
    translate: Translate,
) -> dict[str, Any] | None:
    """The body of the answer, if it has one."""
    return await _Exchange(runtime, tenant, channel, account, callback, translate).answer()


class _Exchange:
    def __init__(
        self,
        runtime: Runtime,
        tenant: str,
        channel: Channel,
        account: str,
        callback: Callback,
        translate: Translate,
    ) -> None:
        self._runtime = runtime
        self._tenant = tenant
        self._channel = channel
        self._account = account
        self._callback = callback
        self._translate = translate
        self._kind = registry.chat_provider(channel)
        self._background = runtime.resource(Background)
        self._verified: ChatProvider[Any] | None = None
        self._prompting: asyncio.Task[bool] | None = None

    async def answer(self) -> dict[str, Any] | None:
        work, deadline = self._background.start(self._settle()), self._kind.deadline_seconds
        said = False
        try:
            await asyncio.wait([work], timeout=deadline * _PROMPT_BY)
            if not work.done():
                self._background.start(self._prompt_early())
                await asyncio.wait([work], timeout=deadline * (_ANSWER_BY - _PROMPT_BY))
            if not work.done():
                with refusals():
                    decision = self._read()
                    pending = Reply("pending", decision.words["pending"]) if decision else None
                    return self._kind.response(self._callback, pending)
            body = self._kind.response(self._callback, work.result())
            said = body is not None
            return body
        finally:
            if not said:
                self._background.start(self._tell(work))

    async def _settle(self) -> Reply | None:
        try:
            with refusals():
                found = await find_account(
                    self._runtime, self._tenant, self._channel, self._account
                )
        except (Unavailable, RateLimited):
            provider = await self._verify_as_last_known()
            if provider is None or (decision := self._read()) is None:
                raise
            self._verified = provider
            return Reply("try_again", decision.words["unavailable"])
        with refusals():
            if not isinstance(found.provider, ChatProvider):
                raise ForgedCallback  # Its settings cannot be read.
            provider = found.provider
            await provider.verify(self._callback)
            self._verified = provider
            if (click := self._kind.read(self._callback)) and click.action is None:
                return await self._refresh(click)
            decision = self._read()
        return await self._decide(provider, decision) if decision else None

    async def _refresh(self, click: Click) -> Reply | None:
        found = None
        with suppress(Suspended, Unavailable):  # They pressed nothing, so they are told nothing.
            async with self._runtime.db.tenant(self._tenant) as tx:
                found = await recognise(self._runtime, tx, self._channel, self._account, click)
        return Reply("done", "", found[1].card) if found else None

    async def _decide(self, provider: ChatProvider[Any], decision: ChatDecision) -> Reply | None:
        try:
            admitted = await decision.admit()
            if isinstance(admitted, Reply):
                return admitted
            if not decision.needs_prompt:
                return await decision.decide(admitted)
        except Suspended:
            return Reply("try_again", decision.words["suspended"])
        except NtfError:
            return Reply("try_again", decision.words["unavailable"])
        if await self._prompt(provider, decision):
            return None
        return Reply("try_again", decision.words["no_prompt"])

    def _read(self) -> ChatDecision | None:
        if (click := self._kind.read(self._callback)) is None or click.action is None:
            return None
        key = sha256(self._callback.body).hexdigest()
        return ChatDecision(
            self._runtime, self._tenant, self._channel, self._account, click, key, self._translate
        )

    def _prompt(self, provider: ChatProvider[Any], decision: ChatDecision) -> asyncio.Task[bool]:
        if self._prompting is None:
            self._prompting = self._background.start(provider.ask(decision.click, decision.action))
        return self._prompting

    async def _prompt_early(self) -> None:
        """The chance to open a form soon passes. It shows nothing, and its answer is checked."""
        with suppress(ValueError):
            if not ((decision := self._read()) and decision.needs_prompt):
                return
            if provider := self._verified or await self._verify_as_last_known():
                self._prompt(provider, decision)

    async def _verify_as_last_known(self) -> ChatProvider[Any] | None:
        """The secret may have been changed since, so this is never enough to decide."""
        accounts = self._runtime.resource(Accounts)
        known = accounts.last_known(self._tenant, self._channel, self._account)
        with suppress(ForgedCallback, ConnectionError, ValueError):
            if known and isinstance(known.provider, ChatProvider):
                await known.provider.verify(self._callback)
                return known.provider
        return None

    async def _tell(self, work: asyncio.Task[Reply | None]) -> None:
        await asyncio.wait([work])
        reply = None if work.cancelled() or work.exception() else work.result()
        if reply is None or reply.outcome == "done":
            return
        decision, provider = self._read(), self._verified
        assert decision and provider
        if reply.outcome == "try_again" and self._prompting and await self._prompting:
            return  # The form is open, and its answer is the next try.
        for gap in _TELLING_GAPS:
            answer = await provider.tell(decision.click, reply.text)
            if not (isinstance(answer, Retry) and (answer.throttled or answer.unreached)):
                return
            await asyncio.sleep(gap)

"""E-mail over a small pool of kept-alive SMTP connections."""

import asyncio
import socket
import ssl
import time
from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from aiosmtplib import SMTP, SMTPException, SMTPRecipientRefused, SMTPSenderRefused

from ntf.channels.provider import (
    Answer,
    Channel,
    Message,
    Misconfigured,
    Pace,
    Permanent,
    Provider,
    Retry,
    Sent,
)
from ntf.channels.providers import smtp_replies
from ntf.channels.providers.mime import Composer, InvalidAddress, ascii_address
from ntf.channels.providers.oauth import NoToken
from ntf.channels.providers.smtp_settings import ServerSettings, SmtpSettings
from ntf.net.addresses import AddressError, AddressGuard

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_REST_SECONDS = 60  # How long the pool stays smaller once the server has refused it a connection.
_IDLE_SECONDS = 120  # After longer, a firewall may have dropped the connection without a word.
_FAILURES = (SMTPException, OSError, AddressError, NoToken)
# Where a mailbox signs in. A connector's `mail.protection.outlook.com` has no such limits.
_MICROSOFT_HOSTS = (".office365.com", ".office365.us", "smtp-mail.outlook.com")
_MICROSOFT_PACE = Pace(connections=3, per_minute=30, per_day=10_000)

ServerSettingsT = TypeVar("ServerSettingsT", bound=ServerSettings)


class SmtpSender(Provider[ServerSettingsT]):
    channel = Channel.EMAIL

    def __init__(self, settings: ServerSettingsT, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._composer = Composer(settings.sender, settings.reply_to)
        self._slots = asyncio.Semaphore(settings.connections)
        self._idle: list[tuple[float, SMTP]] = []  # With the time, oldest first.
        self._busy = 0
        self._connecting = asyncio.Lock()
        self._refusal: tuple[float, Answer] | None = None

    @abstractmethod
    async def log_in(self, smtp: SMTP) -> None: ...

    def default_pace(self) -> Pace:
        microsofts = self.settings.host.lower().rstrip(".").endswith(_MICROSOFT_HOSTS)
        return _MICROSOFT_PACE if microsofts else Pace()

    async def send(self, message: Message) -> Answer:
        try:
            recipient = ascii_address(message.address)
        except InvalidAddress:
            return Permanent("invalid_address")
        content = self._composer.compose(message, recipient)
        while True:
            taken = await self._take()
            if not isinstance(taken, tuple):
                return taken
            smtp, reused = taken
            begun = reusable = False
            try:
                await _name(smtp, b"MAIL FROM", self._composer.sender, SMTPSenderRefused)
                begun = True
                await _name(smtp, b"RCPT TO", recipient, SMTPRecipientRefused)
                await smtp.data(content)
                reusable = True
                return Sent(self._composer.message_id(message))
            except _FAILURES as error:
                # Servers drop idle or much-used connections, and a login lapses with its token.
                # Nothing was sent: take another.
                logged_out = getattr(error, "code", None) in smtp_replies.NEEDS_LOGIN
                if reused and not begun and (logged_out or not smtp.is_connected):
                    continue
                with suppress(*_FAILURES):
                    await smtp.rset()
                    reusable = True
                return smtp_replies.of_sending(error)
            finally:
                self._give_back(smtp, reusable)

    async def try_connecting(self) -> str | None:
        """Connects and logs in without sending. Returns the reason if that fails."""
        try:
            (await self.connect()).close()
        except _FAILURES as error:
            return _refusal(error).reason
        return None

    async def close(self) -> None:
        await self.close_idle()

    async def close_idle(self) -> None:
        idle, self._idle = [smtp for _, smtp in self._idle], []
        await asyncio.gather(*(smtp.quit(timeout=1) for smtp in idle), return_exceptions=True)
        for smtp in idle:
            smtp.close()

    async def _take(self) -> tuple[SMTP, bool] | Answer:
        """A connection and whether it has been used before, or why there is none."""
        asked_at = time.monotonic()
        while True:
            await self._slots.acquire()
            while self._idle and self._idle[0][0] < asked_at - _IDLE_SECONDS:
                self._idle.pop(0)[1].close()
            try:
                reused = bool(self._idle)
                opened = self._idle.pop()[1] if reused else await self._open(asked_at)
            except BaseException:
                self._slots.release()
                raise
            if isinstance(opened, SMTP):
                self._busy += 1
                return opened, reused
            if not self._busy and not self._idle:
                self._slots.release()
                return opened
            # The server limits connections, so wait for one of those that it did allow.
            asyncio.get_running_loop().call_later(_REST_SECONDS, self._slots.release)

    def _give_back(self, smtp: SMTP, reusable: bool) -> None:
        if reusable:
            self._idle.append((time.monotonic(), smtp))
        else:
            smtp.close()
        self._busy -= 1
        self._slots.release()

    async def _open(self, asked_at: float) -> SMTP | Answer:
        # One at a time, and those who were waiting share a refusal: a whole batch costs one
        # timeout, or one failed login, which keeps the account from being locked.
        async with self._connecting:
            if self._refusal and self._refusal[0] >= asked_at:
                return self._refusal[1]
            try:
                return await self.connect()
            except _FAILURES as error:
                self._refusal = time.monotonic(), _refusal(error)
                return self._refusal[1]

    async def connect(self) -> SMTP:
        settings = self.settings
        smtp = SMTP(
            hostname=settings.host,  # Only for checking the certificate.
            sock=await self._checked_socket(),
            local_hostname=self._composer.sender.rpartition("@")[2],
            use_tls=settings.security == "tls",
            start_tls=settings.security == "starttls",
            tls_context=None if settings.security == "none" else self._tls,
            timeout=settings.timeout_seconds,
        )
        try:
            await smtp.connect()
            await self.log_in(smtp)
            await smtp.noop()  # Says EHLO, if logging in has not.
        except BaseException:
            smtp.close()
            raise
        return smtp

    async def _checked_socket(self) -> socket.socket:
        port = self.settings.port or _PORTS[self.settings.security]
        *preferred, last = await self.guard.resolve_all(self.settings.host)
        for address in preferred:
            with suppress(OSError):
                return await _dial(address, port, self.settings.timeout_seconds / len(preferred))
        return await _dial(last, port, self.settings.timeout_seconds)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.settings.ca_certificate or None)


class SmtpProvider(SmtpSender[SmtpSettings]):
    label = "SMTP"
    settings_model = SmtpSettings

    async def log_in(self, smtp: SMTP) -> None:
        if username := self.settings.username:
            password = self.settings.password
            await smtp.login(username, password.get_secret_value() if password else "")


def _refusal(error: Exception) -> Misconfigured | Retry:
    answer = error.answer if isinstance(error, NoToken) else smtp_replies.of_connecting(error)
    return replace(answer, unreached=True) if isinstance(answer, Retry) else answer


async def _name(
    smtp: SMTP,
    command: bytes,
    address: str,
    refused: type[SMTPSenderRefused | SMTPRecipientRefused],
) -> None:
    """`SMTP.mail` and `SMTP.rcpt` would parse the checked address again, which is slow."""
    reply = await smtp.execute_command(b"%s:<%s>" % (command, address.encode()))
    if not 200 <= reply.code < 300:
        raise refused(reply.code, reply.message, address)


async def _dial(address: str, port: int, seconds: float) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    sock = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    sock.setblocking(False)
    try:
        async with asyncio.timeout(seconds):
            await asyncio.get_running_loop().sock_connect(sock, (address, port))
    except BaseException:
        sock.close()
        raise
    return sock

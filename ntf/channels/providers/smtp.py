"""E-mail over a small pool of kept-alive SMTP connections."""

import asyncio
import re
import socket
import ssl
import time
from contextlib import suppress
from functools import cached_property
from typing import Literal, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from aiosmtplib import (
    SMTP,
    SMTPException,
    SMTPRecipientRefused,
    SMTPResponseException,
    SMTPSenderRefused,
)
from pydantic import Field, SecretStr, field_validator

from ntf.channels.addresses import AddressError, AddressGuard, ForbiddenAddress
from ntf.channels.provider import (
    Answer,
    Channel,
    Dead,
    Message,
    Misconfigured,
    Permanent,
    Provider,
    ProviderSettings,
    Retry,
    Sent,
)
from ntf.channels.providers.mime import Composer, InvalidAddress, Mailbox, ascii_address

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_NO_SUCH_MAILBOX = re.compile(r"\b5\.1\.(1|10)\b")
_NO_RELAYING = re.compile(r"\brelay", re.IGNORECASE)
_NEEDS_LOGIN = {530, 534, 535, 538}
_REST_SECONDS = 60  # How long the pool stays smaller once the server has refused it a connection.
_IDLE_SECONDS = 120  # After longer, a firewall may have dropped the connection without a word.
_FAILURES = (SMTPException, OSError, AddressError)


class SmtpSettings(ProviderSettings):
    host: str = Field(pattern=r"^[\w.:-]+$", max_length=253)
    port: int | None = Field(None, ge=1, le=65535, description="587, 465 or 25, by security")
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = Field(None, max_length=320)
    password: SecretStr | None = Field(None, max_length=2000)
    sender: Mailbox = Field(description="Such as HR <hr@example.com>")
    reply_to: Mailbox | None = None
    ca_certificate: str | None = Field(
        None,
        title="CA certificate",
        description="In PEM form, for a server whose certificate a private authority signed",
        json_schema_extra={"format": "multiline"},
    )
    connections: int = Field(8, ge=1, le=32, description="For each worker")
    timeout_seconds: float = Field(20, gt=0, le=30)

    @field_validator("ca_certificate")
    @classmethod
    def _is_pem(cls, text: str | None) -> str | None:
        try:
            if text:
                ssl.create_default_context(cadata=text)
        except (ssl.SSLError, TypeError):
            raise ValueError("this is not a certificate in PEM form") from None
        return text

    @classmethod
    def from_url(cls, url: str, sender: str) -> Self:
        """`smtps://` is implicit TLS. `smtp://` insists on STARTTLS if it carries a login."""
        parts = urlsplit(url)
        if parts.scheme not in ("smtp", "smtps"):
            raise ValueError("an SMTP URL starts with smtp:// or smtps://")
        try:
            port = parts.port
        except ValueError:  # Its text may quote part of the password.
            raise ValueError("the port is not a number; percent-encode the password") from None
        plain = "starttls" if parts.username else "none"
        return cls.model_validate(
            {
                "host": parts.hostname,
                "port": port,
                "security": "tls" if parts.scheme == "smtps" else plain,
                "username": parts.username and unquote(parts.username),
                "password": parts.password and unquote(parts.password),
                "sender": sender,
                **dict(parse_qsl(parts.query)),
            }
        )

    def hosts(self) -> list[str]:
        return [self.host]


class SmtpProvider(Provider[SmtpSettings]):
    channel = Channel.EMAIL
    label = "SMTP"
    settings_model = SmtpSettings

    def __init__(self, settings: SmtpSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._composer = Composer(settings.sender, settings.reply_to)
        self._slots = asyncio.Semaphore(settings.connections)
        self._idle: list[tuple[float, SMTP]] = []  # With the time, oldest first.
        self._busy = 0
        self._connecting = asyncio.Lock()
        self._refusal: tuple[float, Answer] | None = None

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
                # Servers drop idle or much-used connections. Nothing was sent: take another.
                if reused and not begun and not smtp.is_connected:
                    continue
                with suppress(*_FAILURES):
                    await smtp.rset()
                    reusable = True
                return _classify(error)
            finally:
                self._give_back(smtp, reusable)

    async def try_connecting(self) -> str | None:
        """Connects and logs in without sending. Returns the reason if that fails."""
        try:
            (await self._connect()).close()
        except _FAILURES as error:
            return _classify_connecting(error).reason
        return None

    async def close(self) -> None:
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
                return await self._connect()
            except _FAILURES as error:
                self._refusal = time.monotonic(), _classify_connecting(error)
                return self._refusal[1]

    async def _connect(self) -> SMTP:
        settings = self.settings
        smtp = SMTP(
            hostname=settings.host,  # Only for checking the certificate.
            sock=await self._checked_socket(),
            local_hostname=self._composer.sender.rpartition("@")[2],
            use_tls=settings.security == "tls",
            start_tls=settings.security == "starttls",
            tls_context=None if settings.security == "none" else self._tls,
            username=settings.username or None,
            password=settings.password.get_secret_value() if settings.password else None,
            timeout=settings.timeout_seconds,
        )
        try:
            await smtp.connect()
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


def _classify_connecting(error: Exception) -> Misconfigured | Retry:
    if isinstance(error, AddressError):
        return (Misconfigured if isinstance(error, ForbiddenAddress) else Retry)(error.reason)
    for cause in (error, error.__cause__):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Misconfigured("smtp_certificate_not_trusted")
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return Misconfigured("smtp_tls_failed")
    if isinstance(error, SMTPResponseException):
        return (Misconfigured if error.code >= 500 else Retry)(f"smtp_{error.code}")
    if isinstance(error, OSError):
        return Retry("smtp_timeout" if isinstance(error, TimeoutError) else "smtp_unreachable")
    return Misconfigured("smtp_starttls_or_login_not_offered")


def _classify(error: Exception) -> Answer:
    if not isinstance(error, SMTPResponseException):
        return Retry("smtp_timeout" if isinstance(error, TimeoutError) else "smtp_disconnected")
    reason = f"smtp_{error.code}"
    if error.code < 500:
        return Retry(reason)
    if error.code in _NEEDS_LOGIN:
        return Misconfigured(reason)
    if isinstance(error, SMTPSenderRefused):
        return Misconfigured("smtp_sender_refused")
    if isinstance(error, SMTPRecipientRefused):
        if _NO_SUCH_MAILBOX.search(error.message):
            return Dead("no_such_mailbox")
        if _NO_RELAYING.search(error.message):
            return Misconfigured("smtp_relaying_denied")
    return Permanent(reason)

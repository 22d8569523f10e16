"""A real SMTP server on loopback, which answers as it is told."""

import asyncio
import ssl
from base64 import b64decode

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

CA = trustme.CA()
TRUSTED = {"ca_certificate": CA.cert_pem.bytes().decode()}


async def to_loopback(host):
    return ["127.0.0.1"]


class Server:
    """`replies[stage]` is given once. `tokens` are those that XOAUTH2 accepts."""

    def __init__(self):
        self.received, self.sessions, self.replies = [], [], {}
        self.logins, self.most_connections = 0, 100
        self.tokens, self.bearers = {"short-lived"}, []
        self.most_at_once, self.seconds_per_message = 0, 0

    async def listen(self, offers="none", *, needs_login=False, port=0):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        CA.issue_cert("mail.example.com", "127.0.0.1").configure_cert(tls)

        def session():
            if len(self.sessions) >= self.most_connections:
                return Refuser()
            self.sessions.append(
                SMTP(
                    self,
                    hostname="mail.example.com",
                    tls_context=tls if offers == "starttls" else None,
                    authenticator=self.authenticate,
                    auth_required=needs_login,
                    auth_require_tls=False,
                )
            )
            return self.sessions[-1]

        self.listener = await asyncio.get_running_loop().create_server(
            session, "127.0.0.1", port, ssl=tls if offers == "tls" else None
        )
        self.port = self.listener.sockets[0].getsockname()[1]
        return self

    def stop(self):
        self.listener.close()
        for session in self.connected():
            session.transport.close()

    def connected(self):
        return [s for s in self.sessions if s.transport and not s.transport.is_closing()]

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.most_at_once = max(self.most_at_once, len(self.connected()))
        envelope.mail_from = address
        return self.replies.pop("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.replies.pop("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        await asyncio.sleep(self.seconds_per_message)
        if "DATA" not in self.replies:
            self.received.append(envelope)
        return self.replies.pop("DATA", "250 OK")

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins += mechanism == "PLAIN"
        return AuthResult(success=login.password == b"right", handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\x01")
        self.bearers.append((user.removeprefix("user="), bearer.removeprefix("auth=Bearer ")))
        accepted = self.bearers[-1][1] in self.tokens
        if not accepted:
            await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=accepted, handled=False)


class Refuser(asyncio.Protocol):
    def connection_made(self, transport):
        transport.write(b"421 Too many connections\r\n")
        transport.close()

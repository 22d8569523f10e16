"""Writes the bytes of an e-mail, for SMTP and SES alike.

`EmailMessage` parses and refolds every header, which costs more than sending the message does.
Ours all have one shape, so the standard library is used only to encode the pieces.
"""

import re
from base64 import encodebytes
from binascii import b2a_qp
from email.header import Header
from email.utils import formataddr, formatdate, parseaddr
from typing import Annotated

from pydantic import AfterValidator, Field

from ntf.channels.provider import InlineImage, Message
from ntf.net.addresses import ascii_host
from ntf.phrases import Phrase

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_HEADER_NAME = re.compile(r"[A-Za-z0-9-]+")
_LONGEST_LINE = 998


class InvalidAddress(ValueError):
    def __init__(self) -> None:
        super().__init__(Phrase("write an address such as hr@example.com or HR <hr@example.com>"))


def ascii_address(address: str) -> str:
    """The address as it goes on the wire, with its domain in Punycode."""
    if not address.isascii():
        local, _, domain = address.rpartition("@")
        try:
            address = f"{local}@{ascii_host(domain)}"
        except UnicodeError:
            raise InvalidAddress from None
    if len(address) > 254 or not _ADDRESS.fullmatch(address):
        raise InvalidAddress
    return address


def _check_mailbox(text: str) -> str:
    ascii_address(parseaddr(text)[1])
    return text


Mailbox = Annotated[str, Field(max_length=200), AfterValidator(_check_mailbox)]


class Composer:
    def __init__(self, sender: str, reply_to: str | None = None) -> None:
        self.sender = ascii_address(parseaddr(sender)[1])
        self._domain = self.sender.rpartition("@")[2]
        self.mailbox = _mailbox(sender)
        self._fixed = (
            f"From: {self.mailbox}\r\n"
            + (f"Reply-To: {_mailbox(reply_to)}\r\n" if reply_to else "")
            + "MIME-Version: 1.0\r\n"
            + "Auto-Submitted: auto-generated\r\n"
            + "X-Auto-Response-Suppress: OOF, AutoReply\r\n"
        )

    def message_id(self, message: Message) -> str:
        return f"<{message.id}@{self._domain}>"

    def compose(self, message: Message, recipient: str) -> bytes:
        head = (
            f"{self._fixed}To: {recipient}\r\nDate: {formatdate(usegmt=True)}\r\n"
            + _header("Message-ID", self.message_id(message))
            + _header("Subject", message.title)
            + "".join(_header(name, value) for name, value in message.headers.items())
        )
        text = _part("plain", message.body)
        if message.html is None:
            return f"{head}{text}".encode()
        html = _part("html", message.html)
        if message.logo:
            html = _multipart("related", html, _image(message.logo), extra='; type="text/html"')
        return f"{head}{_multipart('alternative', text, html)}".encode()


def _mailbox(text: str) -> str:
    name, address = parseaddr(text)
    return formataddr((_BREAKS.sub(" ", name), ascii_address(address)))


def _header(name: str, value: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("not a header name")
    value = _BREAKS.sub(" ", value).strip()
    # Text that looks like an encoded word is encoded too, or the reader would decode it.
    if not value.isascii() or "=?" in value or len(name) + 2 + len(value) > _LONGEST_LINE:
        value = Header(value, "utf-8", header_name=name).encode(linesep="\r\n")
    return f"{name}: {value}\r\n"


def _multipart(subtype: str, *parts: str, extra: str = "") -> str:
    boundary = f"=_{subtype}"  # Neither quoted-printable nor base64 ever holds "=_".
    body = "".join(f"--{boundary}\r\n{part}\r\n" for part in parts)
    head = f'Content-Type: multipart/{subtype}; boundary="{boundary}"{extra}'
    return f"{head}\r\n\r\n{body}--{boundary}--\r\n"


def _image(image: InlineImage) -> str:
    encoded = encodebytes(image.png).decode().replace("\n", "\r\n")
    return (
        f"Content-Type: image/png\r\nContent-ID: <{image.content_id}>\r\n"
        'Content-Disposition: inline; filename="logo.png"\r\n'
        f"Content-Transfer-Encoding: base64\r\n\r\n{encoded}"
    )


def _part(subtype: str, text: str) -> str:
    lines = text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    encoded = b2a_qp(lines).decode().replace("\n", "\r\n")
    return (
        f"Content-Type: text/{subtype}; charset=utf-8\r\n"
        f"Content-Transfer-Encoding: quoted-printable\r\n\r\n{encoded}"
    )

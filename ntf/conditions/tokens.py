"""The words of a CEL expression, and the values of its constants."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ntf.phrases import Phrase

# The kind of any other token is its own text.
NAME, CONSTANT, END = "a name", "a constant", "the end"

_WORDS = {"true": True, "false": False, "null": None}
_RAW = r"""(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\r\n]*"|'[^'\r\n]*')"""
_QUOTED = "|".join(
    rf"{q}{{3}}(?:\\.|[^\\])*?{q}{{3}}|{q}(?:\\.|[^\\{q}\r\n])*{q}" for q in ('"', "'")
)
_TOKEN = re.compile(
    rf"(?P<gap>\s+|//[^\n]*)"
    rf"|(?P<constant>[bB]?(?:[rR]{_RAW}|{_QUOTED})|(?:{'|'.join(_WORDS)})\b"
    r"|0x[0-9a-fA-F]+[uU]?|\d*\.\d+(?:[eE][+-]?\d+)?|\d+(?:[eE][+-]?\d+|[uU])?)"
    r"|(?P<name>(?!in\b)[A-Za-z_]\w*|(?<=\.)`[\w./ -]+`)"
    r"|in|[<>=!]=|&&|\|\||.",
    re.ASCII | re.DOTALL,
)
_TEXT = re.compile(r"""([bB]?)([rR]?)("{3}|'{3}|"|')(.*)\3""", re.DOTALL)
_ESCAPE = re.compile(
    r"\\([xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.)", re.S
)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))


class Token(NamedTuple):
    kind: str
    text: str
    at: int


def split(source: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(source):
        if found.lastgroup != "gap":
            kind = NAME if found["name"] else CONSTANT if found["constant"] else found[0]
            yield Token(kind, found[0], found.start())
    yield Token(END, "", len(source))


def value(token: Token) -> bool | int | float | str | bytes | None:
    if token.text in _WORDS:
        return _WORDS[token.text]
    if not (text := _TEXT.fullmatch(token.text)):
        return number(token)
    as_bytes, raw, _, body = text.groups()
    parts = [body] if raw else _ESCAPE.split(body)
    try:
        data = b"".join(
            _unescaped(part, bool(as_bytes)) if n % 2 else part.encode()
            for n, part in enumerate(parts)
        )
    except (KeyError, ValueError):
        raise invalid(token, Phrase(r"has an unknown escape (write \\ for a backslash)")) from None
    return data if as_bytes else data.decode()


def number(token: Token, *, negative: bool = False) -> int | float:
    text = ("-" if negative else "") + token.text.rstrip("uU")
    if "x" not in text and not text.lstrip("-").isdigit():
        return float(text)
    whole = int(text, 16 if "x" in text else 10)
    if whole not in (range(2**64) if token.text[-1] in "uU" else range(-(2**63), 2**63)):
        raise invalid(token, Phrase("is too large a number"))
    return whole


def invalid(token: Token, problem: str) -> ValueError:
    text, at = token.text[:40], token.at + 1
    said = Phrase("%(text)r %(problem)s at character %(at)s", text=text, problem=problem, at=at)
    return ValueError(said.in_api(f"is not valid CEL: {text} {problem} at character {at}"))


def _unescaped(escape: str, as_bytes: bool) -> bytes:
    if len(escape) == 1:
        return _ESCAPED[escape].encode()
    code = int(escape, 8) if escape[0].isdigit() else int(escape[1:], 16)
    return bytes([code]) if as_bytes and escape[0] not in "uU" else chr(code).encode()

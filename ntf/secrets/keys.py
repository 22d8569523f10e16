"""Encryption at rest, signed links and keyed hashes, all derived from the operator's secret."""

import base64
import hmac
from datetime import datetime
from typing import Any

import jwt
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from ntf.errors import Unauthenticated


class Secrets:
    """Makes everything with `secret`, and accepts what `other` made too, during a rotation."""

    def __init__(self, secret: str, other: str | None = None) -> None:
        self._secrets = [held.encode() for held in (secret, other) if held]
        fernets = [Fernet(base64.urlsafe_b64encode(key)) for key in self._keys("at rest")]
        self._own, self._any = fernets[0], MultiFernet(fernets)
        # They tell secrets apart, and are safe to store.
        self.fingerprint, *others = (key.hex() for key in self._keys("fingerprint"))
        self.other_fingerprint = others[0] if others else None

    def _keys(self, purpose: str) -> list[bytes]:
        """A key of its own for each purpose, so one kind of link never passes for another."""
        return [hmac.digest(secret, purpose.encode(), "sha256") for secret in self._secrets]

    def encrypt(self, text: str) -> str:
        return self._own.encrypt(text.encode()).decode()

    def decrypt(self, sealed: str) -> str:
        return self._any.decrypt(sealed).decode()

    def opens(self, sealed: str) -> bool:
        return _opens(self._any, sealed)

    def needs_other(self, sealed: str) -> bool:
        return not _opens(self._own, sealed) and self.opens(sealed)

    def resealed(self, sealed: str) -> str:
        """The same text if it is under this secret already, or if neither secret opens it."""
        return self.encrypt(self.decrypt(sealed)) if self.needs_other(sealed) else sealed

    def digests(self, purpose: str, text: str) -> list[bytes]:
        """Keyed hashes: store the first, and look for any."""
        return [hmac.digest(key, text.encode(), "sha256") for key in self._keys(purpose)]

    def sign(self, purpose: str, claims: dict[str, Any], expires_at: datetime | None) -> str:
        expiry = {"exp": expires_at} if expires_at else {}
        return jwt.encode(claims | expiry, self._keys(purpose)[0], "HS256")

    def verify(self, purpose: str, token: str) -> dict[str, Any]:
        for key in self._keys(purpose):
            try:
                return jwt.decode(token, key, ["HS256"])
            except jwt.ExpiredSignatureError:
                raise Unauthenticated("This link has expired.", code="link_expired") from None
            except jwt.InvalidTokenError:
                continue
        raise Unauthenticated("This link is not valid.", code="link_invalid")


def _opens(fernet: Fernet | MultiFernet, sealed: str) -> bool:
    try:
        fernet.decrypt(sealed)
    except InvalidToken:
        return False
    return True

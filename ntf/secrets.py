"""Encryption at rest and signed links, both keyed by the operator's one secret."""

import base64
import hmac
from datetime import datetime
from typing import Any

import jwt
from cryptography.fernet import Fernet, InvalidToken

from ntf.errors import Unauthenticated


class Secrets:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.key("at rest")))

    def key(self, purpose: str) -> bytes:
        """A key of its own for each purpose, so one kind of link never passes for another."""
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, sealed: str) -> str:
        return self._fernet.decrypt(sealed).decode()

    def opens(self, sealed: str) -> bool:
        try:
            self.decrypt(sealed)
        except InvalidToken:
            return False
        return True

    def sign(self, purpose: str, claims: dict[str, Any], expires_at: datetime | None) -> str:
        expiry = {"exp": expires_at} if expires_at else {}
        return jwt.encode(claims | expiry, self.key(purpose), "HS256")

    def verify(self, purpose: str, token: str) -> dict[str, Any]:
        try:
            return jwt.decode(token, self.key(purpose), ["HS256"])
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("This link has expired.", code="link_expired") from None
        except jwt.InvalidTokenError:
            raise Unauthenticated("This link is not valid.", code="link_invalid") from None

"""Checks that an HTTP post comes from one SNS topic."""

import re
from base64 import b64decode
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

import httpx
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from pydantic import TypeAdapter, ValidationError

from ntf.channels.provider import CALLBACK_LIFETIME, ForgedCallback

TOPIC_ARN = r"^arn:aws(-us-gov)?:sns:[a-z]{2}(-[a-z]+){1,2}-[0-9]:[0-9]{12}:[A-Za-z0-9_-]{1,256}$"

_SIGNED = (
    *("Message", "MessageId", "Subject", "SubscribeURL"),
    *("Timestamp", "Token", "TopicArn", "Type"),
)
_DIGESTS = {"1": hashes.SHA1(), "2": hashes.SHA256()}
_ENVELOPE = TypeAdapter(dict[str, object])


async def fetch_from_amazon(url: str) -> bytes:
    try:
        async with httpx.AsyncClient(timeout=5) as client:
            response = await client.get(url)
    except httpx.HTTPError:
        raise ConnectionError("SNS could not be reached") from None
    if response.is_client_error and response.status_code != 429:
        raise ForgedCallback
    if not response.is_success:
        raise ConnectionError("SNS could not answer")
    return response.content


class Topic:
    def __init__(self, arn: str | None) -> None:
        self._arn = arn
        self._keys: dict[str, rsa.RSAPublicKey] = {}
        self.fetch: Callable[[str], Awaitable[bytes]] = fetch_from_amazon

    async def open(self, body: bytes) -> str:
        """The text that was published; empty for SNS's own messages, such as a new subscription."""
        try:
            fields = {k: v for k, v in _ENVELOPE.validate_json(body).items() if isinstance(v, str)}
        except ValidationError:
            raise ForgedCallback from None
        # Anyone can have Amazon sign a message on a topic of their own.
        if self._arn is None or fields.get("TopicArn") != self._arn:
            raise ForgedCallback
        origin = f"https://sns.{self._arn.split(':')[3]}.amazonaws.com/"
        await self._verify(fields, origin)
        if datetime.fromisoformat(fields["Timestamp"]) < datetime.now(UTC) - CALLBACK_LIFETIME:
            return ""
        if fields["Type"] == "SubscriptionConfirmation":
            query = {"Action": "ConfirmSubscription", "TopicArn": self._arn}
            await self.fetch(f"{origin}?{urlencode(query | {'Token': fields['Token']})}")
        return fields["Message"] if fields["Type"] == "Notification" else ""

    async def _verify(self, fields: dict[str, str], origin: str) -> None:
        url = fields.get("SigningCertURL", "")
        if not re.fullmatch(rf"{re.escape(origin)}[A-Za-z0-9_-]{{1,200}}\.pem", url):
            raise ForgedCallback
        signed = "".join(f"{name}\n{fields[name]}\n" for name in _SIGNED if name in fields)
        try:
            signature, digest = b64decode(fields["Signature"]), _DIGESTS[fields["SignatureVersion"]]
            (await self._key(url)).verify(signature, signed.encode(), padding.PKCS1v15(), digest)
        except (InvalidSignature, KeyError, ValueError):
            raise ForgedCallback from None

    async def _key(self, url: str) -> rsa.RSAPublicKey:
        if url not in self._keys:
            key = x509.load_pem_x509_certificate(await self.fetch(url)).public_key()
            if not isinstance(key, rsa.RSAPublicKey):
                raise ForgedCallback
            self._keys[url] = key
        return self._keys[url]

"""Encrypts payloads before they reach Temporal. Needs the `codec` extra.

A module connects with the same keys as the service's `NTF_PAYLOAD_KEYS`:

    await Client.connect(address, data_converter=encrypted(pydantic_data_converter, keys))
"""

import dataclasses
import hashlib
import os
from collections.abc import Sequence

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
)

__all__ = ["EncryptionCodec", "UnknownPayloadKey", "encrypted"]

MIN_KEY_LENGTH = 32

_ENCODING = b"binary/encrypted"
_KEY_ID = "encryption-key-id"
_NONCE_BYTES = 12


class UnknownPayloadKey(Exception):
    def __init__(self, key_id: bytes) -> None:
        super().__init__(
            f"A payload is encrypted with the key whose id is {key_id.decode(errors='replace')}, "
            "which this process lacks. Add that key to its payload keys."
        )


class EncryptionCodec(PayloadCodec):
    """AES-256-GCM. The first key encrypts and any of them decrypts, so that keys can rotate.

    Plain payloads pass through, so older histories and the `temporal` CLI keep working.
    """

    def __init__(self, keys: Sequence[str]) -> None:
        if not keys or any(len(key) < MIN_KEY_LENGTH for key in keys):
            raise ValueError(
                f"Give a list of keys, each {MIN_KEY_LENGTH} random characters or more."
            )
        digests = [hashlib.sha256(key.encode()).digest() for key in keys]
        self._ciphers = {
            hashlib.sha256(digest).hexdigest()[:8].encode(): AESGCM(digest) for digest in digests
        }
        self._current = next(iter(self._ciphers))

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._encrypt(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._decrypt(payload) for payload in payloads]

    def _encrypt(self, payload: Payload) -> Payload:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._ciphers[self._current].encrypt(nonce, payload.SerializeToString(), None)
        return Payload(
            metadata={"encoding": _ENCODING, _KEY_ID: self._current}, data=nonce + sealed
        )

    def _decrypt(self, payload: Payload) -> Payload:
        if payload.metadata.get("encoding") != _ENCODING:
            return payload
        key_id = payload.metadata.get(_KEY_ID, b"")
        if key_id not in self._ciphers:
            raise UnknownPayloadKey(key_id)
        nonce, sealed = payload.data[:_NONCE_BYTES], payload.data[_NONCE_BYTES:]
        return Payload.FromString(self._ciphers[key_id].decrypt(nonce, sealed, None))


def encrypted(converter: DataConverter, keys: Sequence[str]) -> DataConverter:
    """The same converter, but encrypting payloads and the messages of failures."""
    return dataclasses.replace(
        converter,
        payload_codec=EncryptionCodec(keys),
        failure_converter_class=DefaultFailureConverterWithEncodedAttributes,
    )

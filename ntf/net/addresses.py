"""Keeps hosts that tenants type from reaching the operator's own network."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

import idna

from ntf.config import Config
from ntf.phrases import Phrase

Resolver = Callable[[str], Awaitable[Sequence[str]]]

_LOOPBACK = (IPv4Network("127.0.0.0/8"), IPv6Network("::1/128"))
_NAT64 = IPv6Network("64:ff9b::/96")
# Some Python releases call these global: IETF protocol assignments, 6to4, site-local addresses,
# and the address at which Azure's hosts serve their guests.
_NOT_PUBLIC = [
    ip_network(n) for n in ("192.0.0.0/24", "2002::/16", "fec0::/10", "168.63.129.16/32")
]


class AddressError(Exception):
    """`reason` is a code that is safe to store; the message names the host, for its author."""

    reason: str


class UnresolvedHost(AddressError):
    reason = "host_not_found"

    def __init__(self, host: str) -> None:
        super().__init__(Phrase("The host %(host)r was not found.", host=host))


class ForbiddenAddress(AddressError):
    reason = "address_not_public"

    def __init__(self, host: str) -> None:
        super().__init__(
            Phrase(
                "The host %(host)r is not on the public internet. "
                "Use a public host, or ask the operator to allow its network.",
                host=host,
            )
        )


def ascii_host(host: str) -> str:
    """By IDNA 2008. Python's own codec would turn `straße` into `strasse`, another domain."""
    return host if host.isascii() else idna.encode(host, uts46=True).decode()


async def system_resolver(host: str) -> list[str]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(ascii_host(host), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@dataclass(frozen=True)
class AddressGuard:
    """Passes public addresses, and those in the networks that the operator has `allowed`."""

    allowed: Sequence[IPv4Network | IPv6Network] = ()
    resolver: Resolver = system_resolver

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.allowed_networks + (_LOOPBACK if config.dev else ()))

    async def resolve(self, host: str) -> str:
        """The IP address to connect to. A second look-up could answer differently, so use this."""
        return (await self.resolve_all(host))[0]

    async def resolve_all(self, host: str) -> list[str]:
        """Every address of the host, best first. A single forbidden one refuses the host."""
        addresses = await self._look_up(host)
        if not all(self._permits(address) for address in addresses):
            raise ForbiddenAddress(host)
        return [str(address) for address in addresses]

    async def _look_up(self, host: str) -> list[IPv4Address | IPv6Address]:
        try:
            return [ip_address(host)]
        except ValueError:
            pass
        try:
            async with asyncio.timeout(10):
                found = await self.resolver(host)
        except (OSError, ValueError):  # A name that IDNA cannot encode is a ValueError.
            found = []
        if not found:
            raise UnresolvedHost(host)
        return [ip_address(address) for address in found]

    def _permits(self, address: IPv4Address | IPv6Address) -> bool:
        if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        if any(address in network for network in self.allowed):
            return True
        return (
            address.is_global
            and not (address.is_multicast or address.is_reserved)
            and not any(address in network for network in _NOT_PUBLIC)
        )


# For hosts that the operator names, who may use any network.
UNRESTRICTED = AddressGuard(allowed=(IPv4Network("0.0.0.0/0"), IPv6Network("::/0")))

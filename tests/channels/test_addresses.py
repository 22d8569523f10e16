"""The address check, with a stub resolver: nothing here looks a name up or connects."""

from ipaddress import ip_network

import pytest

from ntf.net.addresses import AddressGuard, ForbiddenAddress, UnresolvedHost

PUBLIC = "93.184.215.14"


def guard(*answers, allowed=()):
    async def resolver(host):
        return answers

    return AddressGuard([ip_network(network) for network in allowed], resolver)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.9", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
async def test_an_address_that_is_not_public_is_refused_however_it_is_named(address):
    with pytest.raises(ForbiddenAddress):
        await guard(address).resolve("mail.example.com")
    with pytest.raises(ForbiddenAddress):
        await guard(PUBLIC).resolve(address)


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
async def test_the_checked_address_is_the_one_to_connect_to(address):
    assert await guard(address).resolve("mail.example.com") == address


async def test_one_private_address_among_public_ones_refuses_the_host():
    with pytest.raises(ForbiddenAddress):
        await guard(PUBLIC, "10.0.0.1").resolve("mail.example.com")


async def test_the_operator_opens_only_the_networks_named():
    assert await guard("10.1.0.5", allowed=["10.1.0.0/16"]).resolve("relay") == "10.1.0.5"
    with pytest.raises(ForbiddenAddress):
        await guard("10.2.0.5", allowed=["10.1.0.0/16"]).resolve("relay")


async def test_a_name_with_no_address_is_told_apart_from_a_forbidden_one():
    with pytest.raises(UnresolvedHost):
        await guard().resolve("nowhere.example.com")

"""The console's rate limits, which apply before a form is read or a connection is used.

Nothing is counted by the person or tenant that a guest names, so a stranger cannot use up another's
allowance. Whoever is signed in is counted by session, so an office's people do not share one.
"""

import logging
import time
from contextlib import suppress
from functools import cache
from ipaddress import IPv6Address, IPv6Network

from fastapi import Request

from api.console.language import N_
from api.console.visits import GuestVisit, credentials
from ntf.config import Config
from ntf.limits.rates import Rate

log = logging.getLogger(__name__)

BROWSER_ATTEMPTS_A_MINUTE = 20
# Following a link, or coming back from the provider, finishes an attempt that has been counted.
_ATTEMPTS = {"/console/sign-in/link", "/console/sign-in/token", "/console/sign-in/oidc"}

_TOO_FAST = N_(
    "That was too much at once, so nothing was done. Wait a moment, then reload this page."
)
_TOO_MANY = N_("There have been too many attempts to sign in. Wait a minute, then try again.")


class RateLimits:
    """A dependency of every route."""

    def __init__(self, config: Config) -> None:
        self._calls = Rate(config.rate_limit, 1, _TOO_FAST)
        self._by_address = Rate(config.sign_in_limit, 60, _TOO_MANY)
        self._by_browser = Rate(config.sign_in_limit and BROWSER_ATTEMPTS_A_MINUTE, 60, _TOO_MANY)

    async def __call__(self, request: Request) -> None:
        visit, now = GuestVisit(request), time.monotonic()
        # A cookie that this installation did not seal has no token, and so gains nothing.
        self._calls.spend(credentials(visit).token or _address(request), now)
        if request.url.path in _ATTEMPTS:
            # First, so that one browser that keeps trying leaves its office's allowance alone.
            if browser := visit.cookie("browser"):
                self._by_browser.spend(browser, now)
            self._by_address.spend(_address(request), now)


def _address(request: Request) -> str:
    host = request.client.host if request.client else ""
    forwarded = request.headers.getlist("x-forwarded-for")
    if forwarded and host not in ",".join(forwarded):
        _warn_of_proxy()
    with suppress(ValueError):
        address = IPv6Address(host)
        # One subscriber has a whole /64.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host


@cache
def _warn_of_proxy() -> None:
    log.warning("A proxy is not in FORWARDED_ALLOW_IPS, so all its guests share one rate limit")

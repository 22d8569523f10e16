"""Channels: their providers in order of failover, test messages, usage and suppressions."""

from functools import partial
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.admin.nesting import flat, part
from api.console.visits import PersonVisit, Visit
from ntf.channels import setup, suppressions, trials
from ntf.channels.models import ChannelInput, ChannelView, SuppressionFilter, Trial, TrialResult
from ntf.channels.provider import Channel
from ntf.errors import NotFound

router = APIRouter(prefix="/admin/channels")

PAGE = "/console/admin/channels"


async def _get(visit: PersonVisit, channel: Channel) -> ChannelView:
    return await visit.call(partial(setup.get_channel, visit.runtime), channel)


async def _put(visit: PersonVisit, channel: Channel, change: dict[str, Any]) -> Response:
    wanted = ChannelInput.parse(change)
    await visit.call(partial(setup.put_channel, visit.runtime), channel, wanted)
    return visit.redirect(f"{PAGE}/{channel}", visit.gettext("Saved."))


def _own_accounts(view: ChannelView) -> list[dict[str, Any]]:
    """As they must be sent back to stay as they are: a secret that is left out is kept."""
    own = [] if view.uses_defaults else view.providers
    return [account.model_dump(include={"name", "provider", "settings", "pace"}) for account in own]


@router.get("")
async def index(visit: Visit) -> Response:
    return await visit.render(
        "admin/channels/list.html",
        channels=await visit.call(partial(setup.list_channels, visit.runtime)),
        usage=await visit.call(setup.list_usage),
    )


@router.get("/suppressions")
async def show_suppressions(visit: Visit) -> Response:
    page = await visit.call(suppressions.list_suppressions, visit.query(SuppressionFilter))
    return await visit.render("admin/channels/suppressions.html", page=page)


@router.post("/suppressions/{id}/clear")
async def clear(visit: Visit, id: UUID) -> Response:
    await visit.call(suppressions.clear_suppression, id)
    return visit.redirect(f"{PAGE}/suppressions", visit.gettext("The address is in use again."))


async def _page(
    visit: PersonVisit, channel: Channel, results: list[TrialResult] | None = None
) -> Response:
    view = await _get(visit, channel)
    kinds = {kind.provider: kind for kind in setup.provider_kinds() if kind.channel == channel}
    return await visit.render(
        "admin/channels/channel.html", view=view, kinds=kinds, results=results
    )


@router.get("/{channel}")
async def show(visit: Visit, channel: Channel) -> Response:
    return await _page(visit, channel)


@router.post("/{channel}")
async def save(visit: Visit, channel: Channel) -> Response:
    with visit.form.catching():
        cap = visit.form.get("monthly_cap") or None
        return await _put(
            visit, channel, {"enabled": visit.form.get("enabled"), "monthly_cap": cap}
        )
    return await _page(visit, channel)


@router.post("/{channel}/test")
async def test(visit: Visit, channel: Channel) -> Response:
    results = None
    with visit.form.catching():
        trial = visit.form.parse(Trial)
        results = await trials.send_test(visit.runtime, visit.caller, channel, trial)
    return await _page(visit, channel, results)


@router.api_route("/{channel}/providers/{provider}", methods=["GET", "POST"])
async def edit_account(
    visit: Visit, channel: Channel, provider: str, name: str | None = None
) -> Response:
    """Adds an account, or with `name` changes, promotes or removes that one."""
    view, form = await _get(visit, channel), visit.form
    accounts = _own_accounts(view)
    kind = next((kind for kind in setup.provider_kinds() if kind.provider == provider), None)
    at = next((n for n, account in enumerate(accounts) if account["name"] == name), len(accounts))
    if kind is None or (name and at == len(accounts)):
        raise NotFound(visit.gettext("This channel has no such provider."))
    initial = flat({"providers": accounts})
    if visit.request.method == "POST":
        with form.catching():
            if "_remove" in form:
                del accounts[at : at + 1]
            elif "_promote" in form:
                accounts = accounts[at : at + 1] + accounts[:at] + accounts[at + 1 :]
            else:
                # Another tab may have moved the account since its fields were numbered.
                posted = part(form.data(), "providers")
                typed = part(posted, next(iter(posted), ""))
                accounts[at : at + 1] = [{"name": name, "pace": {}, **typed, "provider": provider}]
            return await _put(visit, channel, {"providers": accounts})
    return await visit.render(
        "admin/channels/account.html",
        view=view,
        kind=kind,
        account=view.providers[at] if name else None,
        prefix=f"providers.{at}.",
        initial=initial,
    )

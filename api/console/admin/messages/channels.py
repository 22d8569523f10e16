"""Channels: their providers in order of failover, test messages, usage and suppressions."""

from functools import partial
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.admin.nesting import flat, part
from api.console.posting.editing import editing
from api.console.visits import PersonVisit, Visit
from api.downloads import file_download
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.setup import request_types
from ntf.channels.accounts import setup, test_messages
from ntf.channels.models import (
    ChannelInput,
    ChannelView,
    SuppressionFilter,
    TestMessage,
    TestResult,
)
from ntf.channels.provider import Channel
from ntf.channels.recipients import suppressions
from ntf.channels.registry import KnownChannel
from ntf.chat import setup as chat
from ntf.db import Tx
from ntf.deliveries.cures import CURES
from ntf.errors import NotFound

router = APIRouter(prefix="/admin/channels")

PAGE = "/console/admin/channels"
_PREFIX = "providers.0."


async def _get(visit: PersonVisit, channel: Channel) -> ChannelView:
    return await visit.call(partial(setup.get_channel, visit.runtime), channel)


async def _put(visit: PersonVisit, tx: Tx, channel: Channel, change: dict[str, Any]) -> Response:
    wanted = ChannelInput.parse(change)
    await setup.put_channel(visit.runtime, tx, visit.caller, channel, wanted)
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
    visit: PersonVisit, channel: Channel, results: list[TestResult] | None = None
) -> Response:
    view = await _get(visit, channel)
    kinds = {kind.provider: kind for kind in setup.provider_kinds() if kind.channel == channel}
    guide = await visit.call(partial(chat.guide, visit.runtime), channel)
    async with visit.tx() as tx:
        types = await request_types.all_types(tx) if guide else []
    return await visit.render(
        "admin/channels/channel.html",
        view=view,
        kinds=kinds,
        results=results,
        cures=CURES,
        guide=guide,
        types=[type for type in types if type.key != PROPOSAL],
        hidden=(await visit.call(chat.get_fields)).hidden,
    )


@router.get("/{channel}")
async def show(visit: Visit, channel: KnownChannel) -> Response:
    return await _page(visit, channel)


@router.post("/{channel}")
async def save(visit: Visit, channel: KnownChannel) -> Response:
    with visit.form.catching():
        cap = visit.form.get("monthly_cap") or None
        change = {"enabled": visit.form.get("enabled"), "monthly_cap": cap}
        async with editing(visit, editables.channel(visit.runtime, channel)) as tx:
            return await _put(visit, tx, channel, change)
    return await _page(visit, channel)


@router.post("/{channel}/test")
async def test(visit: Visit, channel: KnownChannel) -> Response:
    results = None
    with visit.form.catching():
        test = visit.form.parse(TestMessage)
        results = await test_messages.send_test(visit.runtime, visit.caller, channel, test)
    return await _page(visit, channel, results)


@router.get("/{channel}/manifest")
async def download_manifest(visit: Visit, channel: KnownChannel) -> Response:
    return file_download(*await visit.call(partial(chat.get_manifest, visit.runtime), channel))


@router.post("/{channel}/fields/{key}")
async def set_fields(visit: Visit, channel: KnownChannel, key: str) -> Response:
    """The button says what it wants, so one pressed in an older tab never does the opposite."""
    await visit.call(chat.show_fields, key, visit.form.get("show") == "true")
    return visit.redirect(f"{PAGE}/{channel}", visit.gettext("Saved."))


def _place_of(name: str | None, accounts: list[dict[str, Any]]) -> int:
    """Past the end, for an account that is not there."""
    return next((n for n, account in enumerate(accounts) if account["name"] == name), len(accounts))


def _initial(name: str | None, view: ChannelView) -> dict[str, str]:
    """The form numbers its account 0 wherever it stands, since another tab may move it."""
    fields = flat({"providers": [one for one in _own_accounts(view) if one["name"] == name]})
    versions = [account.secrets_version for account in view.providers if account.name == name]
    return fields | ({"secrets_version": str(versions[0])} if versions else {})


@router.api_route("/{channel}/providers/{provider}", methods=["GET", "POST"])
async def edit_account(
    visit: Visit, channel: KnownChannel, provider: str, name: str | None = None
) -> Response:
    """Adds an account, or with `name` changes, promotes or removes that one."""
    visit.caller.require(Permission.TENANT_MANAGE)
    form, stored = visit.form, editables.channel(visit.runtime, channel)
    kind = next((kind for kind in setup.provider_kinds() if kind.provider == provider), None)
    missing = NotFound(visit.gettext("This channel has no such provider."))
    if kind is None:
        raise missing
    if visit.request.method == "POST":
        with form.catching():
            async with editing(visit, stored, partial(_initial, name)) as tx:
                accounts = _own_accounts(await stored.read(tx, visit.caller))
                at = _place_of(name, accounts)
                if name and at == len(accounts):
                    raise missing
                if "_remove" in form:
                    del accounts[at : at + 1]
                elif "_promote" in form:
                    accounts = accounts[at : at + 1] + accounts[:at] + accounts[at + 1 :]
                else:
                    posted = part(form.data(), "providers")
                    row = next(iter(posted), "")
                    typed = {"pace": {}, **part(posted, row)}
                    called = name or form.as_key(f"providers.{row}.name")
                    accounts[at : at + 1] = [typed | {"name": called, "provider": provider}]
                return await _put(visit, tx, channel, {"providers": accounts})
    view = await _get(visit, channel)
    at = _place_of(name, _own_accounts(view))
    if name and at == len(_own_accounts(view)):
        raise missing
    own = f"providers.{at}."
    form.errors = {field.replace(own, _PREFIX): text for field, text in form.errors.items()}
    return await visit.render(
        "admin/channels/account.html",
        view=view,
        kind=kind,
        account=view.providers[at] if name else None,
        prefix=_PREFIX,
        initial=_initial(name, view),
    )

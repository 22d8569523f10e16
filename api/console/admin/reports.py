"""The reports, as charts and tables."""

from collections.abc import Awaitable, Callable
from datetime import date, timedelta
from typing import Any, TypeVar, get_args

from babel import numbers, units
from fastapi import APIRouter, Response

from api.console import request_details
from api.console.admin import charts
from api.console.visits import PersonVisit, Visit
from api.downloads import csv_download
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.reports.ageing import ageing
from ntf.reports.automatic import AutomaticFilter, Cause, auto_approvals
from ntf.reports.decisions import DecisionFilter, Decisions, ExceptionFilter, decisions, exceptions
from ntf.reports.deliveries import delivery_health, webhook_health
from ntf.reports.exports import automatic_csv, decision_totals_csv, decisions_csv, summary_csv
from ntf.reports.periods import Period, RequestPeriod
from ntf.reports.turnaround import turnaround

router = APIRouter(prefix="/admin/reports")

P = TypeVar("P", bound=Period)
D = TypeVar("D", bound=DecisionFilter)

_DEFAULT_DAYS = 30


def _period(visit: PersonVisit, model: type[P]) -> P:
    """The last 30 days, until the viewer sets or clears the dates."""
    if {"starts_on", "ends_on"} & visit.request.query_params.keys():
        return visit.query(model)
    today = visit.formats.now.astimezone(visit.settings.zone).date()
    return visit.query(model, starts_on=today - timedelta(_DEFAULT_DAYS - 1), ends_on=today)


def _wants_csv(visit: PersonVisit) -> bool:
    return visit.request.query_params.get("format") == "csv"


async def _page(visit: PersonVisit, name: str, period: Period, **values: Any) -> Response:
    locale = visit.formats.locale

    def length(hours: float | None) -> str:
        if hours is None:
            return "—"
        unit, per_hour = (
            ("minute", 60) if hours < 1 else ("hour", 1) if hours < 48 else ("day", 1 / 24)
        )
        return units.format_unit(hours * per_hour, f"duration-{unit}", "short", "#,##0.#", locale)

    def percent(rate: float | None) -> str:
        return "—" if rate is None else numbers.format_percent(rate, "#,##0.#%", locale)

    async with visit.tx() as tx:
        types = {key: type.label for key, type in (await request_details.all_types(tx)).items()}
    values |= {"period": period, "types": types, "length": length, "percent": percent}
    return await visit.render(f"admin/reports/{name}.html", current=name, **values)


def _chart(period: Period, days: dict[Any, tuple[float, ...]]) -> charts.DayChart | None:
    dated = {date.fromisoformat(str(day)): values for day, values in days.items()}
    return charts.by_day(dated, period.starts_on, period.ends_on)


@router.get("")
async def show_turnaround(visit: Visit) -> Response:
    period = _period(visit, RequestPeriod)
    report = await visit.call(turnaround, period)
    if _wants_csv(visit):
        return csv_download("turnaround", summary_csv(report))
    chart = _chart(period, {day.key: (day.median_hours or 0,) for day in report.by_day})
    return await _page(visit, "turnaround", period, report=report, chart=chart)


@router.get("/ageing")
async def show_ageing(visit: Visit) -> Response:
    period = visit.query(RequestPeriod)  # A default period would hide the oldest tasks.
    report = await visit.call(ageing, period)
    if _wants_csv(visit):
        return csv_download("ageing", summary_csv(report))
    return await _page(visit, "ageing", period, report=report)


@router.get("/decisions")
async def show_decisions(visit: Visit) -> Response:
    return await _decisions(visit, "decisions", decisions, _period(visit, DecisionFilter))


@router.get("/exceptions")
async def show_exceptions(visit: Visit) -> Response:
    return await _decisions(visit, "exceptions", exceptions, _period(visit, ExceptionFilter))


async def _decisions(
    visit: PersonVisit, name: str, read: Callable[[Tx, Caller, D], Awaitable[Decisions]], where: D
) -> Response:
    if _wants_csv(visit):
        return csv_download(name, decisions_csv(visit.runtime.db, visit.caller, read, where))
    report = await visit.call(read, where)
    people = [where.requester, where.actor]
    people += [id for d in report.items for id in (d.requester, d.actor, d.acting_for)]
    return await _page(visit, "decisions", where, report=report, people=people)


@router.get("/auto-approvals")
async def show_automatic(visit: Visit, totals: bool = False) -> Response:
    where = _period(visit, AutomaticFilter)
    if _wants_csv(visit) and not totals:
        return csv_download("auto-approvals", automatic_csv(visit.runtime.db, visit.caller, where))
    report = await visit.call(auto_approvals, where)
    if _wants_csv(visit):
        return csv_download("auto-approval-totals", decision_totals_csv(report))
    days = {
        day: tuple(counts.get(cause, 0) for cause in get_args(Cause))
        for day, counts in report.by_day.items()
    }
    people = [person for d in report.items for person in (d.requester, d.actor, d.approver)]
    chart = _chart(where, dict(days))
    return await _page(visit, "automatic", where, report=report, chart=chart, people=people)


@router.get("/delivery-health")
async def show_delivery_health(visit: Visit) -> Response:
    period = _period(visit, Period)
    report = await visit.call(delivery_health, period)
    if _wants_csv(visit):
        return csv_download("delivery-health", summary_csv(report))
    chart = _chart(period, {day.key: (day.sent, day.pending, day.failed) for day in report.by_day})
    return await _page(visit, "deliveries", period, report=report, chart=chart)


@router.get("/webhooks")
async def show_webhook_health(visit: Visit) -> Response:
    period = _period(visit, Period)
    report = await visit.call(webhook_health, period)
    if _wants_csv(visit):
        return csv_download("webhooks", summary_csv(report))
    chart = _chart(period, {d.key: (d.succeeded, d.pending, d.failed) for d in report.by_day})
    return await _page(visit, "webhooks", period, report=report, chart=chart)

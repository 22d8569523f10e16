"""/reports"""

from typing import Annotated, Literal, TypeVar

from fastapi import Query, Response
from pydantic import BaseModel, Field

from api.deps import AppRuntime, Authenticated, TenantTx
from api.downloads import csv_download
from api.routing import Router
from ntf.reports.ageing import Ageing, ageing
from ntf.reports.automatic import AutomaticDecisions, AutomaticFilter, auto_approvals
from ntf.reports.decisions import DecisionFilter, Decisions, ExceptionFilter, decisions, exceptions
from ntf.reports.deliveries import DeliveryHealth, WebhookHealth, delivery_health, webhook_health
from ntf.reports.exports import (
    Summary,
    automatic_csv,
    decision_totals_csv,
    decisions_csv,
    summary_csv,
)
from ntf.reports.periods import Period, RequestPeriod
from ntf.reports.turnaround import Turnaround, turnaround

router = Router(prefix="/reports", tags=["reports"], responses={200: {"content": {"text/csv": {}}}})

S = TypeVar("S", bound=Summary)


class Format(BaseModel):
    format: Literal["json", "csv"] = "json"

    def answer(self, name: str, report: S) -> S | Response:
        return csv_download(name, summary_csv(report)) if self.format == "csv" else report


class PeriodQuery(Format, Period):
    pass


class RequestQuery(Format, RequestPeriod):
    pass


class AutomaticQuery(Format, AutomaticFilter):
    totals: bool = Field(False, description="With `format=csv`: the counts, not each decision")


class DecisionQuery(Format, DecisionFilter):
    pass


class ExceptionQuery(Format, ExceptionFilter):
    pass


@router.get("/decisions", response_model=Decisions)
async def decisions_report(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    query: Annotated[DecisionQuery, Query()],
) -> Decisions | Response:
    """A row for each decision. `format=csv` exports every match, not one page."""
    if query.format == "csv":
        return csv_download("decisions", decisions_csv(runtime.db, caller, decisions, query))
    return await decisions(tx, caller, query)


@router.get("/exceptions", response_model=Decisions)
async def exceptions_report(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    query: Annotated[ExceptionQuery, Query()],
) -> Decisions | Response:
    """Approvals that did not go the usual way, and one person deciding two steps."""
    if query.format == "csv":
        return csv_download("exceptions", decisions_csv(runtime.db, caller, exceptions, query))
    return await exceptions(tx, caller, query)


@router.get("/turnaround", response_model=Turnaround)
async def turnaround_report(
    tx: TenantTx, caller: Authenticated, query: Annotated[RequestQuery, Query()]
) -> Turnaround | Response:
    """Median and p90 time to a decision, for what was decided in the period."""
    return query.answer("turnaround", await turnaround(tx, caller, query))


@router.get("/ageing", response_model=Ageing)
async def ageing_report(
    tx: TenantTx, caller: Authenticated, query: Annotated[RequestQuery, Query()]
) -> Ageing | Response:
    """Tasks that opened in the period and are still open, by age."""
    return query.answer("ageing", await ageing(tx, caller, query))


@router.get("/auto-approvals", response_model=AutomaticDecisions)
async def auto_approvals_report(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    query: Annotated[AutomaticQuery, Query()],
) -> AutomaticDecisions | Response:
    """Decisions that no person clicked. `format=csv` exports every match, not one page."""
    if query.format == "csv" and query.totals:
        report = await auto_approvals(tx, caller, query)
        return csv_download("auto-approval-totals", decision_totals_csv(report))
    if query.format == "csv":
        return csv_download("auto-approvals", automatic_csv(runtime.db, caller, query))
    return await auto_approvals(tx, caller, query)


@router.get("/delivery-health", response_model=DeliveryHealth)
async def delivery_health_report(
    tx: TenantTx, caller: Authenticated, query: Annotated[PeriodQuery, Query()]
) -> DeliveryHealth | Response:
    """Messages by channel and status, with failure and bounce rates."""
    return query.answer("delivery-health", await delivery_health(tx, caller, query))


@router.get("/webhooks", response_model=WebhookHealth)
async def webhooks_report(
    tx: TenantTx, caller: Authenticated, query: Annotated[PeriodQuery, Query()]
) -> WebhookHealth | Response:
    """Successes, retries and dead letters by endpoint."""
    return query.answer("webhooks", await webhook_health(tx, caller, query))

"""Which rows a report covers."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from ntf.db import Tx
from ntf.phrases import Phrase
from ntf.values import Key

FIRST_DAY, LAST_DAY = date(1970, 1, 1), date(2999, 12, 31)

Day = Annotated[date, Field(ge=FIRST_DAY, le=LAST_DAY)]

# SQL for a report that joins `ntf.instances i`.
OF_TYPE = "(CAST(:request_type AS text) IS NULL OR i.request_type = :request_type)"


class Period(BaseModel):
    """Whole days in the tenant's zone, both ends included. An end that is left out is open."""

    starts_on: Day | None = None
    ends_on: Day | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.starts_on and self.ends_on and self.ends_on < self.starts_on:
            raise ValueError(
                Phrase("%(own_field)s is before %(field)s", own_field="ends_on", field="starts_on")
            )
        return self

    def parameters(self, tx: Tx) -> dict[str, Any]:
        """Its own fields, and what `within` and `day_of` need."""
        zone, day_after = tx.settings.zone, (self.ends_on or LAST_DAY) + timedelta(days=1)
        return dict(self) | {
            "zone": zone.key,
            "since": datetime.combine(self.starts_on or FIRST_DAY, time(), zone),
            "until": datetime.combine(day_after, time(), zone),
        }


class RequestPeriod(Period):
    request_type: Key | None = None


def within(column: str) -> str:
    return f"{column} >= :since AND {column} < :until"


def day_of(column: str) -> str:
    return f"CAST({column} AT TIME ZONE :zone AS date)"

"""Until when a type's approved requests can be cancelled. Pure."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from ntf.errors import Invalid
from ntf.forms import FormField, read_form
from ntf.phrases import Phrase
from ntf.values import Model, Name

MAX_DAYS = 3650


class CancelWindow(Model):
    """Ends with a day in the tenant's zone. A request's own `cancellable_until` overrides it."""

    field: Name | None = Field(
        default=None, description="A date in the context. Null: the day of the approval."
    )
    days: int = Field(
        default=0, ge=-MAX_DAYS, le=MAX_DAYS, description="After that day; -1 is the day before."
    )

    @model_validator(mode="after")
    def _ends_after_approval(self) -> Self:
        if self.field is None and self.days < 0:
            raise ValueError(Phrase("it cannot end before the approval"))
        return self

    def check_against(self, schema: Mapping[str, Any] | None) -> None:
        if self.field and self.field not in [field.key for field in date_fields(schema)]:
            problem = Phrase("the form has no date field %(name)r", name=self.field)
            raise Invalid.field("cancel_window.field", problem)

    def end(
        self, context: Mapping[str, Any], approved_at: datetime | None, zone: ZoneInfo
    ) -> datetime | None:
        """None while there is no day to count from, as when an optional date was left out."""
        try:
            if self.field:
                day = date.fromisoformat(context[self.field])
            elif approved_at:
                day = approved_at.astimezone(zone).date()
            else:
                return None
            last = datetime.combine(day + timedelta(self.days), time(23, 59, 59), zone)
            return last.astimezone(UTC)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None


def date_fields(schema: Mapping[str, Any] | None) -> list[FormField]:
    return [field for field in read_form(schema) if field.kind == "date"]

"""JSON Schemas of the YAML that people write, for editors. They are made from the models."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from ntf.approvals.chains import Chain
from ntf.approvals.testing.cases import RouteTests
from ntf.as_code.documents import FILES, FOLDERS, SETTINGS
from ntf.notices.intake.subscriptions import RECIPIENT_WORDS
from ntf.notices.types.definitions import NoticeType
from ntf.tenant_settings import TenantSettings


class _ForEditors(GenerateJsonSchema):
    def time_schema(self, schema: Any) -> dict[str, Any]:
        """JSON Schema's `time` demands the offset that a local time must not have."""
        return {"type": "string", "pattern": r"^\d\d:\d\d(:\d\d(\.\d+)?)?$"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def json_schemas() -> dict[str, dict[str, Any]]:
    """For each part of a folder, and for the files of `ntf workflows` and `ntf notices`."""
    others: dict[str, TypeAdapter[Any]] = {
        SETTINGS: TypeAdapter(TenantSettings),
        "chain": TypeAdapter(Chain),
        "route-tests": TypeAdapter(RouteTests),
        "notice-types": TypeAdapter(NoticeType | list[NoticeType]),
    }
    return {name: _schema(kind) for name, kind in (FILES | FOLDERS | others).items()}


def _schema(kind: TypeAdapter[Any]) -> dict[str, Any]:
    schema = kind.json_schema(schema_generator=_ForEditors)
    if recipient := schema.get("$defs", {}).get("Recipient"):
        schema["$defs"]["Recipient"] = {"anyOf": [{"enum": list(RECIPIENT_WORDS)}, recipient]}
    return {"$schema": _ForEditors.schema_dialect, **schema}

"""Logs on standard error: one JSON object a line, or text for reading in a terminal."""

import json
import logging
import traceback
from datetime import UTC, datetime

from opentelemetry import trace

from ntf.config import Config
from ntf.errors import NtfError

# Below WARNING these log URLs, headers and bodies, which hold tenants' addresses and secrets.
_INDISCREET = ("boto3", "botocore", "httpcore", "httpx", "psycopg", "sqlalchemy", "urllib3")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonFormatter(logging.Formatter):
    """A record's `extra` values become members of its object."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        extra = {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line["trace_id"] = trace.format_trace_id(span.trace_id)
        if record.exc_info and record.exc_info[1]:
            line["error"] = _describe(record.exc_info[1])
        return json.dumps(line | {k: v for k, v in extra.items() if k not in line}, default=str)


def _describe(error: BaseException, depth: int = 5) -> dict[str, object]:
    """What failed and where. Only our own messages are known to quote nobody's data."""
    described: dict[str, object] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "stack": [
            f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ],
    }
    if isinstance(error, NtfError):
        described["message"] = error.message
    if sqlstate := getattr(error, "sqlstate", None):
        described["sqlstate"] = sqlstate
    if isinstance(error, BaseExceptionGroup):
        cause: BaseException | None = error.exceptions[0]
    else:
        cause = error.__cause__ or error.__context__
    if cause and depth:
        described["cause"] = _describe(cause, depth - 1)
    return described


def configure_logs(config: Config) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)-7s %(name)s: %(message)s")
    handler.setFormatter(JsonFormatter() if config.log_format == "json" else text)
    logging.basicConfig(level=config.log_level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in (*_INDISCREET, "uvicorn"):
        logging.getLogger(name).setLevel(logging.WARNING)

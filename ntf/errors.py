"""What can go wrong, named after the situation. Messages are written for the caller to read."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ntf import mistakes
from ntf.phrases import Phrase, joined


class NtfError(Exception):
    """`code` is public and stable; `details` become extra members of the HTTP problem."""

    status: ClassVar[int] = 500
    code: str = "internal_error"

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message: str = message if isinstance(message, Phrase) else Phrase(message)
        self.code = code or self.code
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"status": self.status, "code": self.code, "detail": self.message, **self.details}


class Unauthenticated(NtfError):
    status, code = 401, "unauthenticated"


class Forbidden(NtfError):
    status, code = 403, "forbidden"


class NotFound(NtfError):
    status, code = 404, "not_found"


class Conflict(NtfError):
    status, code = 409, "conflict"


class Stale(NtfError):
    """What the caller meant to change is no longer as they read it."""

    status, code = 412, "precondition_failed"


class TooLarge(NtfError):
    status, code = 413, "too_large"


class Invalid(NtfError):
    status, code = 422, "invalid"

    @classmethod
    def field(cls, field: str, message: str, *, code: str | None = None) -> "Invalid":
        return cls(about(field, message), code=code, errors=[{"field": field, "message": message}])

    @classmethod
    def from_pydantic(cls, errors: Iterable[Mapping[str, Any]]) -> "Invalid":
        """Names each field, and never repeats the input: it may be private or huge."""
        errors = list(errors)
        # A tuple whose only item is at fault is also called too short, which would mislead.
        inside = {e["loc"][:depth] for e in errors for depth in range(len(e["loc"]))}
        errors = [e for e in errors if e["type"] != "too_short" or e["loc"] not in inside]
        found = [
            {
                "field": ".".join(map(str, error["loc"])).encode(errors="replace").decode()[:200],
                "message": mistakes.of_pydantic(error),
            }
            for error in errors[:20]
        ]
        summary = joined("; ", (about(problem["field"], problem["message"]) for problem in found))
        return cls(summary, errors=found)


class RateLimited(NtfError):
    """Give `retry_after`, in seconds."""

    status, code = 429, "rate_limited"


class Unavailable(NtfError):
    """PostgreSQL or Temporal cannot be reached, or a lock was lost. Trying again is safe."""

    status, code = 503, "unavailable"

    @property
    def with_cause(self) -> str:
        """For operators only, since a driver's words name hosts and roles."""
        said = str(getattr(self.__cause__, "orig", self.__cause__) or "").partition("\n")[0]
        return f"{self.message} The cause: {said}" if said else self.message


class Suspended(Unavailable):
    """The tenant is. Background work treats it as an outage, and so loses nothing."""

    status, code = 403, "tenant_suspended"


def about(field: str, problem: str) -> str:
    return Phrase("%(field)s: %(problem)s", field=field, problem=problem) if field else problem


def from_json(problem: Mapping[str, Any]) -> NtfError:
    """A refusal that was stored or crossed a process, ready to be raised again."""
    details = dict(problem)
    status = details.pop("status")
    kind = next((kind for kind in NtfError.__subclasses__() if kind.status == status), NtfError)
    return kind(details.pop("detail"), **details)

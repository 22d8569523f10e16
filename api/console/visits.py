"""One request from a browser: who is there, what they posted, and how to answer them."""

import hmac
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import count
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from babel import Locale
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel, ValidationError

from api.console import navigation
from api.console.files import Files
from api.console.language import Formats, choose_locale
from api.console.posting import repeats
from api.console.posting.forms import Form, FormView
from api.console.templating import environment
from api.console.wording.words import Labeller, Words
from api.deps import Credentials
from ntf.access.permissions import Caller
from ntf.approvals.commands import Source
from ntf.approvals.conversation.questions import count_questions
from ntf.approvals.reading.standing import count_waiting
from ntf.approvals.writing.actions import Actions
from ntf.brand.models import Brand
from ntf.db import Tx
from ntf.directory import names
from ntf.directory.rules import is_pseudonym
from ntf.errors import Forbidden, Invalid, Unauthenticated
from ntf.notices.centre.items import unread_count
from ntf.runtime import Runtime
from ntf.sign_in import sessions

P = ParamSpec("P")
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Tone = Literal["good", "info", "warn", "bad"]

HOME = "/console/tasks"
_LOCAL_PATH = re.compile(r"/console/[!-\[\]-~]{0,2000}")


def local_path(wanted: str | None, otherwise: str = HOME) -> str:
    """An address that came from the browser is followed only within the console."""
    return wanted if wanted and _LOCAL_PATH.fullmatch(wanted) and "/." not in wanted else otherwise


class GuestVisit:
    """Anyone's request. Templates have it as `visit`."""

    signed_in = False

    def __init__(self, request: Request) -> None:
        self.request = request
        self.runtime: Runtime = request.app.state.runtime
        self.form = Form()
        self.brand = Brand()  # NTF's own, until the tenant is known.
        self.formats = Formats(self._locale(None), ZoneInfo("UTC"), datetime.now(UTC))
        self.names: dict[str, str] = {}
        self.files = Files(self.runtime.secrets, self.signed_in)
        self.labellers: dict[str, Labeller] = {"person": self._mentioned}
        self._unnamed: set[str] = set()
        self._secure = self.runtime.config.url.startswith("https:")
        self._form_numbers = count(1)
        self._csrf_seed = self.cookie("browser") or secrets.token_urlsafe(24)

    def _locale(self, own: str | None) -> Locale:
        return choose_locale(own, self.request.headers.get("accept-language", ""))

    def speak_to(self, tx: Tx, profile: names.Profile) -> None:
        zone = ZoneInfo(profile.timezone) if profile.timezone else tx.settings.zone
        self.formats = Formats(self._locale(profile.locale), zone, tx.now, tx.settings.currency)

    @property
    def words(self) -> Words:
        return Words(self.formats, self.labellers)

    def gettext(self, message: str, **values: object) -> str:
        return self.translate(message) % values

    def translate(self, text: str) -> str:
        """A template needs this only for plain text, or for a phrase that it does not print."""
        return self.words.say(text)

    def link(self, url: str) -> str:
        """An address of this service as a path, which stays right under another host name."""
        own = f"{self.runtime.config.url.rstrip('/')}/console/"
        return f"/console/{url.removeprefix(own)}" if url.startswith(own) else url

    def name(self, person: str | None) -> str:
        id = person or ""
        if is_pseudonym(id):
            return self.gettext("Erased person")
        if id.startswith("service:") and id not in self.names:
            return self.gettext("%(name)s (service)", name=id.removeprefix("service:"))
        return self.names.get(id, id)

    def _mentioned(self, person: str) -> str:
        if person not in self.names:
            self._unnamed.add(person)
        return self.name(person)

    def _cookie_name(self, name: str) -> str:
        # The prefix stops a sibling host from planting the cookie; browsers allow it only on HTTPS.
        return f"__Host-ntf_{name}" if self._secure else f"ntf_{name}"

    def cookie(self, name: str) -> str:
        return self.request.cookies.get(self._cookie_name(name), "")

    def set_cookie(self, response: Response, name: str, value: str, lasts: timedelta) -> None:
        seconds = int(lasts.total_seconds())
        response.set_cookie(
            self._cookie_name(name), value, seconds, secure=self._secure, httponly=True
        )

    def clear_cookie(self, response: Response, name: str) -> None:
        self.set_cookie(response, name, "", timedelta())

    @property
    def csrf_token(self) -> str:
        return self._csrf_tokens()[0]

    def _csrf_tokens(self) -> list[str]:
        return [digest.hex() for digest in self.runtime.secrets.digests("csrf", self._csrf_seed)]

    @asynccontextmanager
    async def reading_form(self) -> AsyncIterator[None]:
        async with self.request.form(max_files=1, max_fields=5000) as posted:
            self.form = Form(posted)
            if self.request.method == "POST":
                self.check_csrf(self.form.get("_csrf"))
            yield

    def check_csrf(self, offered: str) -> None:
        given = offered.encode(errors="replace")
        if not any(hmac.compare_digest(given, token.encode()) for token in self._csrf_tokens()):
            stale = self.gettext("This form is out of date. Reload its page and try again.")
            raise Forbidden(stale, code="csrf")

    def form_view(self, action: str, initial: Mapping[str, Any] | None = None) -> FormView:
        posted = self.form if self.form.get("_form") == action else None
        return FormView(next(self._form_numbers), posted, initial or {}, self.words)

    def query(self, model: type[M], **overrides: Any) -> M:
        """The model's fields from the query string. A filter left empty is left out."""
        given = self.request.query_params.items()
        known = {name: value for name, value in given if value and name in model.model_fields}
        try:
            return model.model_validate(known | overrides)
        except ValidationError as error:
            raise Invalid.from_pydantic(error.errors()) from None

    def here(self, **changes: object) -> str:
        """This page's address with some query values changed; None removes one."""
        query = {k: v for k, v in {**self.request.query_params, **changes}.items() if v}
        return self.request.url.path + (f"?{urlencode(query)}" if query else "")

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        repeats.explain(self.form)
        jinja = environment(self.formats.locale.language)
        shared = {"visit": self, "fmt": self.formats, "flash": self._flash()}
        # An error may mention a field further down, whose label is known once it has been drawn.
        for _ in range(2 if self.form.errors else 1):
            self._form_numbers = count(1)
            html = jinja.get_template(template).render(shared | values)
        response = HTMLResponse(html, self.form.refusal.status if self.form.refusal else status)
        if shared["flash"]:
            self.clear_cookie(response, "flash")
        if not self.signed_in and not self.cookie("browser"):
            self.set_cookie(response, "browser", self._csrf_seed, timedelta(days=365))
        return response

    def redirect(self, to: str, message: str | None = None, tone: Tone = "good") -> Response:
        """`message` is shown once, at the top of the next page."""
        response = RedirectResponse(local_path(to), 303)
        if message:
            # Escaped and encoded, a character can take 16 of a cookie's 4,096 bytes.
            text = self.translate(message)[:230]
            note = self.runtime.secrets.sign("flash", {"text": text, "tone": tone}, None)
            self.set_cookie(response, "flash", note, timedelta(minutes=1))
        return response

    def _flash(self) -> dict[str, Any] | None:
        with suppress(Unauthenticated):
            return self.runtime.secrets.verify("flash", self.cookie("flash"))
        return None


class PersonVisit(GuestVisit):
    """A signed-in person's request."""

    signed_in = True

    def __init__(self, request: Request, tx: Tx, caller: Caller, profile: names.Profile) -> None:
        super().__init__(request)
        self.caller = caller
        self.me = profile
        self.tenant_name = tx.tenant_name
        self.settings = tx.settings
        self.unread = self.waiting = self.asked = 0
        self.daily = navigation.DAILY
        self.sections = navigation.sections_for(caller, request.app.state.sections)
        self.place = navigation.place_of(request.url, self.sections)
        self.speak_to(tx, profile)
        self._csrf_seed = self.cookie("session")

    @cached_property
    def _receipt(self) -> repeats.Receipt:
        return repeats.Receipt(self.runtime.secrets, self.caller, self.here(), self.form)

    @asynccontextmanager
    async def tx(self) -> AsyncIterator[Tx]:
        async with self.runtime.db.tenant(self.caller.tenant) as tx, self._receipt.watching(tx):
            yield tx
        self._receipt.committed(tx)

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[tuple[Tx, Caller]]:
        async with self.runtime.db.tenant(self.caller.tenant) as tx:
            yield tx, self.caller

    @property
    def actions(self) -> Actions:
        """The form's key makes posting it twice harmless."""
        return Actions(self.runtime, self._session, Source.CONSOLE, self.form.key)

    async def call(
        self,
        operation: Callable[Concatenate[Tx, Caller, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Runs an operation as this person, in a transaction of its own."""
        async with self.tx() as tx:
            return await operation(tx, self.caller, *args, **kwargs)

    async def render(
        self, template: str, /, people: Iterable[str | None] = (), **values: Any
    ) -> Response:
        """`people` are the ids that the page names, through `visit.name` or `ui.person`."""
        async with self.tx() as tx:
            self.names |= await names.names_of(tx, people)
            self.unread = await unread_count(tx, self.caller)
            self.waiting = await count_waiting(tx, self.caller)
            self.asked = await count_questions(tx, self.caller)
        response = self.page(template, **values)
        if not self._unnamed:
            return response
        # Whom its phrases mention is known only once the page has been drawn.
        async with self.tx() as tx:
            self.names |= await names.names_of(tx, self._unnamed)
        return self.page(template, **values)


async def _guest(request: Request) -> AsyncIterator[GuestVisit]:
    visit = request.state.visit = GuestVisit(request)
    async with visit.reading_form():
        yield visit


def credentials(visit: GuestVisit) -> Credentials:
    return Credentials(visit.runtime, sessions.token_in(visit.runtime, visit.cookie("session")))


async def _person(request: Request) -> AsyncIterator[PersonVisit]:
    async with credentials(GuestVisit(request)).session() as (tx, caller):
        profile = await names.profile_of(tx, caller.require_person())
        visit = request.state.visit = PersonVisit(request, tx, caller, profile)
        visit.brand = await Brand.load(tx)
    async with visit.reading_form():
        yield visit


# Every route but an upload takes one of these, which is what checks a POST's CSRF token.
Guest = Annotated[GuestVisit, Depends(_guest)]
Visit = Annotated[PersonVisit, Depends(_person)]

"""From a type's wording and a request's data to the text that one person reads. Pure."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ntf.channels.provider import Channel, WhatsAppTemplate
from ntf.notices.rendering.sandbox import Reader, Renderer, TemplateError
from ntf.notices.types.definitions import PLACEHOLDER, NoticeType, Wording, normal_locale

MAX_TITLE = 140
MAX_BODY = {Channel.SMS: 306, Channel.EMAIL: 8192}  # Other channels take 2,000.
MAX_CONTENT_BYTES = 8192
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_JOINER = "\u200d"


class Named(dict[str, str]):
    """A person or tenant in a template: it prints as its name, and has `.id` and `.name`."""

    def __str__(self) -> str:
        return self["name"]


@dataclass(frozen=True, slots=True)
class Text:
    title: str
    body: str
    shortened: str | None = None  # Which limit it was over.
    dlt_template_id: str | None = None
    whatsapp: WhatsAppTemplate | None = None


@dataclass(frozen=True, slots=True)
class Rendered:
    locale: str
    texts: dict[Channel, Text]
    labels: Mapping[str, str]
    notes: list[str] = field(default_factory=list)  # Reasons for the explanation.


def values_for(
    type: NoticeType,
    data: Mapping[str, Any],
    *,
    names: Mapping[str, str],
    tenant: Named,
    actor: str | None,
    base_url: str,
) -> dict[str, Any]:
    """What a template sees, less `recipient`. A declared field that is absent is nil."""
    shown: dict[str, Any] = dict.fromkeys(type.fields) | dict(data)
    for name in type.person_fields:
        if isinstance(shown[name], str):
            shown[name] = person(shown[name], names)
    values = {"data": shown, "tenant": tenant, "actor": person(actor, names)}
    return values | {"link": type.destination and address(type.destination, values, base_url)}


def person(id: str | None, names: Mapping[str, str]) -> Named | None:
    return Named(id=id, name=names.get(id, id.removeprefix("service:"))) if id else None


def address(pattern: str, values: Mapping[str, Any], base_url: str) -> str:
    """Values are percent-encoded, so none can add a path segment or a parameter."""

    def fill(match: re.Match[str]) -> str:
        value: Any = values
        for segment in match[1].split("."):
            value = value.get(segment) if isinstance(value, dict) else None
        value = value["id"] if isinstance(value, Named) else value
        return quote("" if value is None else str(value)[:500], safe="")

    url = PLACEHOLDER.sub(fill, pattern)
    return base_url.rstrip("/") + url if url.startswith("/") else url


def fallbacks(locale: str | None) -> Iterator[str]:
    """From region to language to English."""
    name = normal_locale(locale or "en")
    while name and name != "en":
        yield name
        name = name.rpartition("-")[0]
    yield "en"


def _reading(reader: Reader, locale: str) -> Reader:
    """`en-IN` and `ta-IN` read English wording, and still get Indian dates and numbers."""
    if reader.locale.startswith(locale):
        return reader
    region = [part for part in reader.locale.split("-")[1:] if len(part) == 2]
    return reader._replace(locale="-".join([locale, *region[:1]]))


def render(
    type: NoticeType,
    overrides: Mapping[str, Wording],
    values: Mapping[str, Any],
    reader: Reader,
    channels: Iterable[Channel],
) -> Rendered:
    """The nearest wording that renders: at each locale the tenant's, then the type's own."""
    notes: list[str] = []
    for locale in fallbacks(reader.locale):
        formats = _reading(reader, locale)
        for source, wordings in (("override", overrides), ("wording", type.templates)):
            if wording := wordings.get(locale):
                whole = completed(wording, type, locale)
                try:
                    texts = render_texts(whole, Renderer(values, formats), channels)
                except TemplateError:
                    notes.append(f"{source}_failed")
                    continue
                if source == "override":
                    notes.append("override_used")
                own = type.templates.get(locale, wording)
                return Rendered(locale, texts, own.actions | wording.actions, notes)
    raise TemplateError("the wording cannot be rendered with this data")


def completed(wording: Wording, type: NoticeType, locale: str) -> Wording:
    """Text that is registered with a carrier or with Meta carries over to wording without any."""
    if Channel.SMS not in type.supported and Channel.WHATSAPP not in type.supported:
        return wording
    for name in fallbacks(locale):
        if (own := type.templates.get(name)) is None:
            continue
        if own.sms and own.sms.dlt_template_id and not wording.sms:
            wording = wording.model_copy(update={"sms": own.sms})
        if own.whatsapp and not (wording.whatsapp and wording.whatsapp.language):
            template = wording.whatsapp or own.whatsapp
            language = template.language or (locale if wording.whatsapp else name)
            template = template.model_copy(update={"language": language})
            wording = wording.model_copy(update={"whatsapp": template})
    return wording


def render_texts(
    wording: Wording, renderer: Renderer, channels: Iterable[Channel]
) -> dict[Channel, Text]:
    def fill(source: str) -> str:
        return _CONTROLS.sub("", renderer.render(source)).strip()

    texts = {}
    for channel in channels:
        title, body, dlt, whatsapp = wording.title, wording.body, None, None
        if own := {Channel.EMAIL: wording.email, Channel.PUSH: wording.push}.get(channel):
            title, body = own.title or title, own.body or body
        elif channel == Channel.SMS and wording.sms:
            body, dlt = wording.sms.body, wording.sms.dlt_template_id
        elif channel == Channel.WHATSAPP and (template := wording.whatsapp):
            parameters = tuple(shorten(_line(fill(p)), 300) for p in template.parameters)
            language = (template.language or renderer.reader.locale).replace("-", "_")
            whatsapp = WhatsAppTemplate(template.template, language, parameters)
        if not (heading := _line(fill(title))):
            raise TemplateError("the title comes out empty")
        texts[channel] = Text(*_within_limits(heading, fill(body), channel), dlt, whatsapp)
    return texts


def _line(text: str) -> str:
    return " ".join(text.split())


def _within_limits(title: str, body: str, channel: Channel) -> tuple[str, str, str | None]:
    over = None
    if len(title) > MAX_TITLE:
        title, over = shorten(title, MAX_TITLE), f"the title's limit of {MAX_TITLE} characters"
    limit = MAX_BODY.get(channel, 2000)
    if len(body) > limit:
        # One character outside the GSM alphabet would more than double an SMS's cost.
        body = shorten(body, limit, "..." if channel == Channel.SMS else "…")
        over = f"the body's limit of {limit:,} characters"
    room = MAX_CONTENT_BYTES - len(title.encode())
    if len(body.encode()) > room:
        fitting = len(body.encode()[: room - 3].decode(errors="ignore"))
        body, over = shorten(body, fitting), "the limit of 8 KB"
    return title, body, over


def shorten(text: str, limit: int, mark: str = "…") -> str:
    """Never parts a letter from its vowel sign or accent, nor the halves of a joined emoji."""
    if len(text) <= limit:
        return text
    end = limit - len(mark)
    for cut in range(end, max(end - 16, 0), -1):
        if not _joined(text[cut - 1], text[cut]):
            end = cut
            break
    return text[:end].rstrip() + mark


def _joined(before: str, after: str) -> bool:
    is_virama = unicodedata.combining(before) == 9
    is_skin_tone = "\U0001f3fb" <= after <= "\U0001f3ff"
    is_mark = unicodedata.category(after).startswith("M")
    return is_virama or is_skin_tone or is_mark or _JOINER in (before, after)

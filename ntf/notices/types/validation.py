"""Checks that a type or an override must pass before it is saved. Pure."""

from collections.abc import Mapping
from typing import Any

from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.errors import Invalid
from ntf.notices.rendering import sandbox, wording
from ntf.notices.rendering.sandbox import MissingValue, Reader, Renderer, TemplateError
from ntf.notices.rendering.wording import Named, Text
from ntf.notices.types.definitions import PLACEHOLDER, NoticeType, Wording
from ntf.phrases import Phrase
from ntf.schemas import check_data, check_schema
from ntf.values import suggest

_BUILT_IN = ("data", "recipient", "actor", "tenant", "link")
_SAMPLE_TENANT = Named(id="sample", name="Sample Company")
_SAMPLE_NAMES = {"recipient": "Asha Rao", "actor": "Ravi Menon"}


def check_type(type: NoticeType) -> None:
    registry.check_known("channels.supported", type.channels.supported)
    schema = type.data_schema
    check_schema(schema, "data_schema")
    if schema.get("type") != "object" or schema.get("additionalProperties") is not False:
        raise Invalid.field(
            "data_schema", "must be closed: give it type: object and additionalProperties: false"
        )
    for index, example in enumerate(type.examples):
        check_data(schema, example, f"examples.{index}")
    addresses = {f"actions.{index}.url": action.url for index, action in enumerate(type.actions)}
    for field, address in (addresses | {"destination": type.destination}).items():
        for path in PLACEHOLDER.findall(address or ""):
            _check_path(type, path.split("."), field, ("data", "actor", "tenant"))
    for locale, text in type.templates.items():
        check_wording(type, text, locale, f"templates.{locale}.")


def check_wording(type: NoticeType, text: Wording, locale: str, prefix: str = "") -> None:
    """Every example must render, within the limits, on every channel that the type supports."""
    actions = [action.key for action in type.actions]
    for key in text.actions.keys() - actions:
        raise Invalid.field(
            f"{prefix}actions",
            Phrase("no action is %(name)r%(hint)s", name=key, hint=suggest(key, actions)),
        )
    for number, example in enumerate(type.examples, start=1):
        texts = sample(type, text, locale, example, number, prefix=prefix)
        for channel, rendered in texts.items():
            if rendered.shortened:
                part = "title" if "title" in rendered.shortened else "body"
                own = f"{channel.lower()}.{part}"
                at_fault = own if own in text.sources() else part
                problem = Phrase(
                    "is too long for %(channel)s in example %(number)s",
                    channel=channel,
                    number=number,
                ).in_api(f"example {number} is over {rendered.shortened} on {channel}")
                raise Invalid.field(prefix + at_fault, problem, code="invalid_template")


def sample(
    type: NoticeType,
    text: Wording,
    locale: str,
    data: Mapping[str, Any],
    number: int,
    *,
    tenant: Named = _SAMPLE_TENANT,
    base_url: str = "https://ntf.example.com",
    prefix: str = "",
    currency: str | None = None,
) -> dict[Channel, Text]:
    """What a made-up person would read of example `number`. An error names the template."""
    values = wording.values_for(
        type, data, names=_SAMPLE_NAMES, tenant=tenant, actor="actor", base_url=base_url
    )
    values["recipient"] = wording.person("recipient", _SAMPLE_NAMES)
    renderer = Renderer(values, Reader(locale, "UTC", currency))
    field = "title"
    try:
        for field, source in text.sources().items():
            for path in sandbox.variables(source):
                _check_path(type, path, prefix + field, _BUILT_IN)
            renderer.render(source)
        field = "title"  # Once each part renders, only an empty title can still fail.
        whole = wording.completed(text, type, locale)
        return wording.render_texts(whole, renderer, type.supported)
    except TemplateError as error:
        problem = _unguarded(error.name, number) if isinstance(error, MissingValue) else str(error)
        raise Invalid.field(prefix + field, problem, code="invalid_template") from None


def _unguarded(name: str, number: int) -> Phrase:
    guarded = "{% if NAME %}{{ NAME }}{% endif %}".replace("NAME", name)
    return Phrase(
        "example %(number)s has no %(name)s. To show it only where there is one, write %(guarded)s",
        number=number,
        name=name,
        guarded=guarded,
    ).in_api(f"{name} is undefined in example {number}; guard it, as in {guarded}")


def _check_path(type: NoticeType, path: list[Any], field: str, roots: tuple[str, ...]) -> None:
    """Finds misspellings in branches that no example takes."""
    root, inner = str(path[0]), path[1] if len(path) > 1 else None
    if root not in roots:
        hint = suggest(root, roots)
        if root in type.fields:
            hint = Phrase("; did you mean %(name)r?", name=f"data.{root}")
        raise Invalid.field(
            field,
            Phrase("unknown value %(name)r%(hint)s", name=root[:100], hint=hint),
            code="invalid_template",
        )
    known = type.fields if root == "data" else ("id", "name")
    if isinstance(inner, str) and inner not in known:
        message = Phrase(
            "%(root)s has no field %(name)r%(hint)s",
            root=root,
            name=inner[:100],
            hint=suggest(inner, known),
        )
        raise Invalid.field(field, message, code="invalid_template")

"""The layout of an e-mail, as text and as HTML."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from ntf.brand.models import Brand
from ntf.notices.sending.content import Content, Link
from ntf.notices.sending.phrases import language_of, phrases

# Gmail cuts a message off at about 100 KB. The rest of a digest is one link away.
DIGEST_ITEMS = 50

templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


class Email(NamedTuple):
    subject: str
    text: str
    html: str


class _Item(NamedTuple):
    title: str
    lines: list[str]
    links: list[Link]


def lay_out(
    contents: Sequence[Content],
    *,
    total: int,
    brand: Brand,
    centre: str,
    preferences: str,
    unsubscribe: str | None,
) -> Email:
    """One notice, or a digest of `total` that begins with these."""
    locale = contents[0].locale
    say = phrases(locale)
    items = []
    for content in contents:
        label = say["decide" if content.task_id else "answer" if content.question_id else "open"]
        main = [Link(label=label, url=content.link)] if content.link else []
        items.append(_Item(content.title, content.body.splitlines(), main + content.actions))
    heading = say["digest"].format(count=total) if total > 1 else None
    hidden = total - len(items)
    more = [Link(label=say["more"].format(count=hidden), url=centre)] if hidden else []
    note = say["sent_by"].format(sender=brand.name)
    if any(content.task_id or content.question_id for content in contents):
        note += f" {say['personal']}"
    footer = [Link(label=say["preferences"], url=preferences)]
    if unsubscribe:
        footer.append(Link(label=say["unsubscribe"], url=unsubscribe))

    subject = heading or items[0].title
    blocks = [
        heading,
        *(block for i in items for block in (i.title, "\n".join(i.lines), _listed(i.links))),
        _listed(more),
        f"-- \n{note}\n{_listed(footer)}\n",
    ]
    html = templates.get_template("email.html").render(
        language=language_of(locale),
        subject=subject,
        brand=brand,
        heading=heading,
        items=items,
        more=more,
        note=note,
        footer=footer,
    )
    return Email(subject, "\n\n".join(filter(None, blocks)), html)


def lay_out_link(subject: str, body: str, link: Link, brand: Brand, language: str) -> Email:
    """An e-mail that is no notice, so that it has no preferences to offer."""
    html = templates.get_template("email.html").render(
        language=language,
        subject=subject,
        brand=brand,
        heading=None,
        items=[_Item(subject, [body], [link])],
        more=[],
        note=phrases(language)["sent_by"].format(sender=brand.name),
        footer=[],
    )
    return Email(subject, f"{body}\n\n{link.url}", html)


def _listed(links: Sequence[Link]) -> str:
    return "\n".join(f"{link.label}: {link.url}" for link in links)

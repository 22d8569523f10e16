"""A card as an Adaptive Card, in which no text is read as markup.

A `TextBlock` and a `FactSet` read Markdown, and have no escape that every client honours. So all
text is in `TextRun`s, which read none. A mention needs an entity, and no card has one.
"""

import re
from typing import Any

from ntf.channels.cards import Action, Card, cut

MEDIA_TYPE = "application/vnd.microsoft.card.adaptive"
REFRESH = "refresh"

_STYLES = {"good": "positive", "bad": "destructive"}
_LONGEST_URL = 3000

Json = dict[str, Any]


def message(card: Card) -> Json:
    return {
        "type": "message",
        "summary": cut(card.title or card.text, 200),  # For notifications.
        "attachments": [{"contentType": MEDIA_TYPE, "content": adaptive(card)}],
    }


def adaptive(card: Card) -> Json:
    lines = [
        [_run(card.title, 300, weight="bolder", size="medium")],
        [_run(card.text, 4000)],
        *(
            [_run(f"{label}: ", 100, weight="bolder"), _run(value, 600)]
            for label, value in card.fields
        ),
        [_run(card.note, 1000, isSubtle=True)],
    ]
    shown = [runs for runs in lines if runs[-1]["text"].strip()]
    actions = [one for one in card.actions if len(one.url or "") <= _LONGEST_URL]
    drawn = _card(
        [{"type": "RichTextBlock", "inlines": runs} for runs in shown],
        [_button(action, card.ticket) for action in actions],
    )
    # Teams sends this when the card comes into view, so NTF learns of a copy that it never knew.
    refresh = {"refresh": {"action": _execute(REFRESH, card.ticket)}} if card.ticket else {}
    return drawn | refresh


def box_of(verb: str) -> str:
    """The id of an action's box for a comment. No two in a card may be the same."""
    return f"{verb}_comment"


def _card(body: list[Json], actions: list[Json]) -> Json:
    return {"type": "AdaptiveCard", "version": "1.4", "body": body, "actions": actions}


def _button(action: Action, ticket: str) -> Json:
    look = {"title": _literal(action.label, 75), "style": _STYLES.get(action.tone or "", "default")}
    if action.url:
        return {"type": "Action.OpenUrl", "url": action.url, **look}
    submit = _execute(action.key, ticket) | look
    if action.prompt is None:
        return submit
    box = {
        "type": "Input.Text",
        "id": box_of(action.key),
        "label": action.prompt.label,
        "isMultiline": True,
        "maxLength": 3000,
    }
    return {"type": "Action.ShowCard", "card": _card([box], [submit]), **look}


def _execute(verb: str, ticket: str) -> Json:
    return {"type": "Action.Execute", "verb": verb, "data": {"ticket": ticket}}


def _run(text: str, limit: int, **style: Any) -> Json:
    return {"type": "TextRun", "text": _literal(text, limit), **style}


def _literal(text: str, limit: int) -> str:
    """Even a `TextRun` fills in `{{DATE(…)}}`, unless an invisible character parts the braces."""
    return re.sub(r"\{(?=\{)", "{\N{WORD JOINER}", cut(text, limit))

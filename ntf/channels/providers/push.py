"""What FCM and Expo share."""

import json
import re

from ntf.channels.provider import Message

EXPO_TOKEN = re.compile(r"Expo(nent)?PushToken\[.+\]")

# Both take 4,096 bytes. The rest is left for what they wrap around ours.
_ROOM = 3500


def data(message: Message) -> dict[str, str]:
    """What the app receives beside the text. FCM takes only strings."""
    values = {"id": message.id, "type": message.type, "link": message.link}
    return {key: value for key, value in values.items() if value}


def fitted_body(message: Message) -> str:
    """The body, shortened if need be: 2,000 characters of Hindi take 6,000 bytes."""
    room, body = _ROOM - _size([message.title, data(message)]), message.body
    if _size(body) <= room:
        return body
    while body and _size(body) > room:
        body = body[: len(body) * max(room, 0) // _size(body)]
    return body + "…"


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())

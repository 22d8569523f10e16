"""The app package that an admin uploads to Teams: a manifest and its two icons."""

import json
from io import BytesIO
from urllib.parse import urljoin
from zipfile import ZipFile

from PIL import Image, ImageDraw

from ntf.channels.chat import Manifest

_SCHEMA = "https://developer.microsoft.com/json-schemas/teams/v1.17/MicrosoftTeams.schema.json"
_COLOUR = "#1f5fbf"
_TICK = ((0.28, 0.52), (0.44, 0.68), (0.73, 0.35))


def build(app_id: str, callback_url: str) -> Manifest:
    home = urljoin(callback_url, "/console/")
    pages = dict.fromkeys(("websiteUrl", "privacyUrl", "termsOfUseUrl"), home)
    app = {
        "$schema": _SCHEMA,
        "manifestVersion": "1.17",
        "version": "1.0.0",
        "id": app_id,
        "developer": {"name": "NTF", **pages},
        "name": {"short": "HR approvals"},  # Teams has an app of its own called Approvals.
        "description": {
            "short": "Decide requests without leaving Teams",
            "full": "Sends you each request that waits for you, to approve, reject or send back.",
        },
        "icons": {"color": "color.png", "outline": "outline.png"},
        "accentColor": _COLOUR,
        "bots": [{"botId": app_id, "scopes": ["personal"], "isNotificationOnly": False}],
    }
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("manifest.json", json.dumps(app, indent=2))
        archive.writestr("color.png", _icon(192, _COLOUR))
        archive.writestr("outline.png", _icon(32, "#ffffff00"))
    return Manifest("teams-app.zip", "application/zip", content.getvalue())


def _icon(size: int, background: str) -> bytes:
    image, png = Image.new("RGBA", (size, size), background), BytesIO()
    points = [(x * size, y * size) for x, y in _TICK]
    ImageDraw.Draw(image).line(points, "white", size // 10, "curve")
    image.save(png, "PNG")
    return png.getvalue()

"""Microsoft on loopback: tokens, signing keys, Graph's users and the Bot Connector.

It refuses what Microsoft documents that it refuses, and signs callbacks as the Connector does.
"""

import itertools
import json
import re
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.chat.fake_slack import within

DIRECTORY, APP = "0b1f6c1e-52a7-4c1d-9d0e-3f5a7c9e1b2d", "7d3e9a40-8c15-4f6b-a2d7-5e0c1b9f4a68"
SECRET, CARD = "fake~secret", "application/vnd.microsoft.card.adaptive"
BOT, GRAPH = "https://api.botframework.com/.default", "https://graph.microsoft.com/.default"
RATES = ((7, 1), (60, 30), (1800, 3600))  # Calls to one conversation, in so many seconds.
APP_RATES = ((50, 1),)
LARGEST = 100_000  # Bytes of a message, as UTF-16.
_QUOTED = r"'((?:[^']|'')*)'"


class Refused(Exception):
    def __init__(self, status, code=None, headers=None, **body):
        self.answer = status, body or {"error": {"code": code, "message": "…"}}, headers or {}


def card_of(message):
    return message["attachments"][0]["content"]


def texts(card):
    return ["".join(run["text"] for run in block["inlines"]) for block in card["body"]]


def buttons(card):
    return {action["title"]: action for action in card["actions"]}


class FakeTeams(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key, self.other_key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
        self.lock, self.serial = threading.Lock(), itertools.count(1)
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def reset(self):
        self.users = {}  # e-mail addresses, by Entra id
        self.not_installed, self.consented = set(), True
        self.published = {"current": (self.key, ["msteams"]), "web": (self.key, ["webchat"])}
        self.tokens, self.messages, self.calls = {}, {}, []
        self.errors = {}  # by call: a refusal to answer with, until it is removed
        self.skipped = 0  # A test adds to it, and so waits for no limit.
        self._recent = defaultdict(list)

    def account(self, **changes):
        settings = {"tenant_id": DIRECTORY, "client_id": APP, "client_secret": SECRET}
        return {"provider": "teams", "settings": settings | {"endpoint_url": self.url} | changes}

    def sent_to(self, user):
        return [one for one in self.messages.values() if one["conversation"] == f"a:{user}"]

    def signed(self, activity, key=None, kid="current", algorithm="RS256", **changes):
        now = int(time.time())
        claims = {"iss": "https://api.botframework.com", "aud": APP, "nbf": now, "exp": now + 3600}
        claims |= {"serviceurl": f"{self.url}/emea/"} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        key = None if algorithm == "none" else key or self.key
        token = jwt.encode(claims, key, algorithm, {"kid": kid})
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        return {"content": json.dumps(activity).encode(), "headers": headers}

    def activity(self, type, user, **more):
        return {
            "type": type,
            "id": f"f:{next(self.serial)}",
            "channelId": "msteams",
            "serviceUrl": f"{self.url}/emea/",
            "from": {"id": f"29:{user}", "aadObjectId": user},
            "conversation": {"id": f"a:{user}", "conversationType": "personal"},
            "channelData": {"tenant": {"id": DIRECTORY}},
            **more,
        }

    def press(self, user, message, label, comment=None):
        """The activity that Teams would post. `message` may be a copy from before an update."""
        action, inputs = buttons(card_of(message))[label], {}
        if action["type"] == "Action.ShowCard":
            [box], [action] = action["card"]["body"], action["card"]["actions"]
            inputs = {box["id"]: comment} if comment else {}
        return self._invoke(user, message, action | {"data": action["data"] | inputs}, "manual")

    def view(self, user, message):
        return self._invoke(user, message, card_of(message)["refresh"]["action"], "automatic")

    def _invoke(self, user, message, action, trigger):
        value = {"action": action, "trigger": trigger}
        about = {"name": "adaptiveCard/action", "replyToId": message["id"], "value": value}
        return self.activity("invoke", user, **about)

    def answer(self, method, target, bearer, text):
        """A status, a body and headers."""
        url = urlsplit(target)
        routes = {
            f"POST /{DIRECTORY}/oauth2/v2.0/token": (self._token, None),
            "GET /v1/.well-known/openidconfiguration": (self._metadata, None),
            "GET /v1/.well-known/keys": (self._keys, None),
            "GET /v1.0/users": (self._users, GRAPH),
            "POST /v3/conversations": (self._open, BOT),
            "POST /v3/conversations/([^/]+)/activities": (self._send, BOT),
            "PUT /v3/conversations/([^/]+)/activities/([^/]+)": (self._update, BOT),
        }
        for pattern, (handle, scope) in routes.items():
            if found := re.fullmatch(pattern, f"{method} {url.path}"):
                self.calls.append(call := handle.__name__[1:])
                given = json.loads(text) if scope == BOT else dict(parse_qsl(url.query or text))
                try:
                    if scope and self.tokens.get(bearer) != scope:
                        raise Refused(401, message="Authorization has been denied.")
                    if call in self.errors:
                        raise self.errors[call]
                    with self.lock:
                        return 200, handle(given, *map(unquote, found.groups())), {}
                except Refused as refusal:
                    return refusal.answer
        self.calls.append(url.path)
        return 404, {}, {}

    def _token(self, given):
        grant = {"grant_type": "client_credentials", "client_id": APP, "client_secret": SECRET}
        if given not in (grant | {"scope": BOT}, grant | {"scope": GRAPH}):
            raise Refused(401, error="invalid_client")
        token = f"token-{next(self.serial)}"
        self.tokens[f"Bearer {token}"] = given["scope"]
        if given["scope"] == GRAPH:  # A token holds the permissions of its moment.
            self._may_read = self.consented
        return {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}

    def _metadata(self, _):
        return {"jwks_uri": f"{self.url}/v1/.well-known/keys"}

    def _keys(self, _):
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk
        keys = [
            jwk(key.public_key(), as_dict=True) | {"kid": kid, "endorsements": channels}
            for kid, (key, channels) in self.published.items()
        ]
        return {"keys": keys}

    def _users(self, given):
        _require(self._may_read, 403, "Authorization_RequestDenied")
        asked = re.fullmatch(
            f"mail eq {_QUOTED} or userPrincipalName eq {_QUOTED}", given["$filter"]
        )
        _require(asked, 400, "BadRequest")
        address = asked[1].replace("''", "'").lower()
        return {"value": [{"id": id} for id, mail in self.users.items() if mail == address]}

    def _open(self, given):
        [member] = given["members"]
        self._count("app", APP_RATES)
        _require(given["channelData"]["tenant"]["id"] == DIRECTORY and member["id"] in self.users)
        _require(member["id"] not in self.not_installed, 403, "ForbiddenOperationException")
        return {"id": f"a:{member['id']}"}

    def _send(self, given, conversation):
        return self._store(given, conversation, f"1700000{next(self.serial):06}")

    def _update(self, given, conversation, id):
        held = self.messages.get(id, {}).get("conversation")
        _require(held == conversation, 404, "ActivityNotFoundInConversation")
        return self._store(given, conversation, id)

    def _store(self, given, conversation, id):
        user = conversation.removeprefix("a:")
        _require(user in self.users, 404, "ConversationNotFound")
        _require(user not in self.not_installed, 403, "BotNotInConversationRoster")
        self._count("app", APP_RATES)
        self._count(conversation, RATES)
        size = len(json.dumps(given, ensure_ascii=False).encode("utf-16-le"))
        _require(size <= LARGEST, 413, "MessageSizeTooBig")
        _require((given["type"], given["attachments"][0]["contentType"]) == ("message", CARD))
        boxes = [one["id"] for one in within(given) if one.get("type") == "Input.Text"]
        _require(card_of(given)["version"] in ("1.4", "1.5") and len(set(boxes)) == len(boxes))
        self.messages[id] = given | {"id": id, "conversation": conversation}
        return {"id": id}

    def _count(self, key, rates):
        now = time.monotonic() + self.skipped
        for most, seconds in rates:
            if sum(now - at < seconds for at in self._recent[key]) >= most:
                raise Refused(429, "Throttled", {"Retry-After": seconds})
        self._recent[key].append(now)


def _require(condition, status=400, code="BadArgument"):
    if not condition:
        raise Refused(status, code)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        bearer = self.headers["Authorization"]
        status, body, headers = self.server.answer(self.command, self.path, bearer, text)
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass

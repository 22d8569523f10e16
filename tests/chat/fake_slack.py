"""Slack on loopback: the Web API methods that NTF calls, and the callbacks that Slack signs.

It refuses what Slack documents that it refuses. `auth.test` is the one method without a limit here.
"""

import hmac
import itertools
import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

TOKEN, SECRET, TEAM = "xoxb-fake", "fake-signing-secret", "T0ACME"
# Calls, in so many seconds. That of chat.postMessage is for each conversation.
RATES = {
    "users.lookupByEmail": (50, 60),
    "conversations.open": (50, 60),
    "chat.postMessage": (1, 1),
    "chat.update": (50, 60),
    "views.open": (100, 60),
}
TRIGGER_SECONDS = 3


class Refused(Exception):
    pass


def signed(body, secret=SECRET, at=None):
    at = str(int(at or time.time()))
    digest = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hexdigest()
    headers = {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": at,
        "X-Slack-Signature": f"v0={digest}",
    }
    return {"content": body.encode(), "headers": headers}


def within(value):
    """Every object in a message or a view, however deep."""
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict | list):
            yield from within(part)


def texts(message):
    return [one["text"] for one in within(message["blocks"]) if isinstance(one.get("text"), str)]


def buttons(message):
    found = (one for one in within(message["blocks"]) if one.get("type") == "button")
    return {button["text"]["text"]: button for button in found}


class FakeSlack(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.serial = threading.Lock(), itertools.count(1)
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def reset(self):
        self.members = {}  # user ids, by e-mail address
        self.disabled = set()
        self.messages, self.views, self.calls = [], [], []
        self.errors = {}  # by method: a code to answer with, until it is removed
        self.before = {}  # by method: called once, while that call is in flight
        self.skipped = 0
        self._recent, self._triggers = defaultdict(list), {}

    def account(self, **changes):
        settings = {"bot_token": TOKEN, "signing_secret": SECRET, "endpoint_url": self.url}
        return {"provider": "slack", "settings": settings | changes}

    def now(self):
        """A test adds to `skipped`, and so waits for no limit."""
        return time.monotonic() + self.skipped

    def sent_to(self, user):
        return [message for message in self.messages if message["channel"] == f"D{user}"]

    def press(self, user, message, label, team=TEAM):
        """The body that Slack would post. `message` may be a copy from before an update."""
        button, trigger = buttons(message)[label], f"{next(self.serial)}.trigger"
        self._triggers[trigger] = self.now()
        action = {name: button[name] for name in ("type", "action_id", "value") if name in button}
        container = {"message_ts": message["ts"], "channel_id": message["channel"]}
        more = {"trigger_id": trigger, "container": container, "actions": [action]}
        return _payload("block_actions", team, user, **more)

    def submit(self, user, view, text):
        [block] = view["blocks"]
        box = {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        view = view | {"id": f"V{next(self.serial)}", "state": {"values": {block["block_id"]: box}}}
        return _payload("view_submission", TEAM, user, view=view)

    def answer(self, method, token, given):
        """A status, a body and headers."""
        self.calls.append(method)
        self.before.pop(method, lambda: None)()
        with self.lock:
            if wait := self._over_limit(method, given):
                return 429, {"ok": False, "error": "ratelimited"}, {"Retry-After": wait}
            try:
                if token != f"Bearer {TOKEN}":
                    raise Refused("invalid_auth" if token else "not_authed")
                if method in self.errors or method not in (*RATES, "auth.test"):
                    raise Refused(self.errors.get(method, "unknown_method"))
                return 200, {"ok": True, **getattr(self, method.replace(".", "_"))(given)}, {}
            except Refused as refusal:
                return 200, {"ok": False, "error": str(refusal)}, {}

    def _over_limit(self, method, given):
        most, seconds = RATES.get(method, (float("inf"), 1))
        recent = self._recent[method, method == "chat.postMessage" and given.get("channel")]
        recent[:] = [at for at in recent if self.now() - at < seconds]
        return seconds if len(recent) >= most else recent.append(self.now())

    def auth_test(self, _):
        return {"team_id": TEAM}

    def users_lookupByEmail(self, given):
        _require(given.get("email") in self.members, "users_not_found")
        return {"user": {"id": self.members[given["email"]], "team_id": TEAM}}

    def conversations_open(self, given):
        _require(given["users"] in self.members.values(), "user_not_found")
        _require(given["users"] not in self.disabled, "user_disabled")
        return {"channel": {"id": f"D{given['users']}"}}

    def chat_postMessage(self, given):
        reachable = {f"D{user}" for user in self.members.values() if user not in self.disabled}
        _require(given["channel"] in reachable, "channel_not_found")
        _check_message(given)
        self.messages.append(given | {"ts": f"1700000000.{next(self.serial):06}"})
        return {"channel": given["channel"], "ts": self.messages[-1]["ts"]}

    def chat_update(self, given):
        places = [(message["channel"], message["ts"]) for message in self.messages]
        _require((given["channel"], given["ts"]) in places, "message_not_found")
        _check_message(given)
        self.messages[places.index((given["channel"], given["ts"]))] = given
        return {"channel": given["channel"], "ts": given["ts"]}

    def views_open(self, given):
        view, issued = given["view"], self._triggers.pop(given["trigger_id"], None)
        _require(issued is not None, "exchanged_trigger_id")
        _require(self.now() - issued <= TRIGGER_SECONDS, "expired_trigger_id")
        _require(len(view["private_metadata"]) <= 3000, "invalid_arguments")
        for part in ("title", "submit", "close"):
            _check_text(view[part], 24)
        _check_blocks(view["blocks"], 100)
        self.views.append(view)
        return {"view": view}


def _payload(type, team, user, **more):
    payload = {"type": type, "team": {"id": team}, "user": {"id": user}, **more}
    return urlencode({"payload": json.dumps(payload)})


def _require(condition, error="invalid_blocks"):
    if not condition:
        raise Refused(error)


def _check_message(given):
    _require(given.get("text"), "no_text")
    _require(len(given["text"]) <= 4000, "msg_too_long")
    _check_blocks(given["blocks"], 50)


def _check_text(text, limit):
    _require(text["type"] in ("plain_text", "mrkdwn") and 0 < len(text["text"]) <= limit)


def _check_blocks(blocks, most):
    _require(len(blocks) <= most)
    for block in blocks:
        if "text" in block:
            _check_text(block["text"], {"header": 150, "section": 3000}[block["type"]])
        _require(0 < len(block.get("fields", [0])) <= 10)
        for field in block.get("fields", ()):
            _check_text(field, 2000)
        pressed = [one for one in block.get("elements", ()) if one["type"] == "button"]
        _require(len({button["action_id"] for button in pressed}) == len(pressed) <= 25)
        for button in pressed:
            _check_text(button["text"], 75)
            _require(len(button["action_id"]) <= 255 and len(button.get("url", "")) <= 3000)
            _require(0 < len(button.get("value", "-")) <= 2000)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        method = self.path.removeprefix("/api/")
        if not self.headers.get("Content-Type", "").startswith("application/json"):
            given = dict(parse_qsl(text))
        else:
            given = {} if method == "users.lookupByEmail" else json.loads(text)
        status, body, headers = self.server.answer(method, self.headers["Authorization"], given)
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

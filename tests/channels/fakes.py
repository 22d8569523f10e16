"""Stand-ins for outside providers, on loopback. Unless scripted, each answers with success."""

import hmac
import json
import threading
import time
import uuid
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from urllib.parse import parse_qsl

import trustme
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ntf.channels.provider import Message
from ntf.net.addresses import AddressGuard

LOOPBACK = AddressGuard([ip_network("127.0.0.1/32")])
NUMBER = "+919876543210"
EXPO_TOKEN = "ExponentPushToken[eve]"
TOPIC = "arn:aws:sns:ap-south-1:123456789012:mail"
CERTIFICATE_URL = "https://sns.ap-south-1.amazonaws.com/SimpleNotificationService-1.pem"


def message(**changes):
    values = {"id": "d1", "tenant": "acme", "title": "Leave", "body": "Max approved it."}
    return Message(**values | changes)


@dataclass
class Call:
    operation: str
    path: str
    headers: dict
    body: object


class Fake(ThreadingHTTPServer):
    """`script[operation]` is `(status, body[, headers])`, or None to hang up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.script = [], {}
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def bodies(self, operation):
        return [call.body for call in self.calls if call.operation == operation]

    def account(self, provider, **changes):
        aws = {"region": "ap-south-1", "access_key_id": "AKIDFAKE", "secret_access_key": "s3cret"}
        settings = {
            "ses": aws | {"sender": "hr@acme.example", "topic_arn": TOPIC},
            "sns": aws,
            "expo": {"access_token": "s3cret"},
            "fcm": {"service_account": service_account()},
            "whatsapp": {
                "phone_number_id": "1234",
                "access_token": "s3cret",
                "app_secret": "s3cret-app",
                "verify_token": "s3cret-verify",
            },
        }[provider]
        return {"provider": provider, "settings": settings | {"endpoint_url": self.url} | changes}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body = json.loads(text) if text[0] in "[{" else dict(parse_qsl(text))
        operation = body["Action"] if self.path == "/" else self.path.rpartition("/")[2]
        self.server.calls.append(Call(operation, self.path, dict(self.headers), body))
        reply = self.server.script.get(operation, (200, _success(operation)))
        if reply is None:
            return
        status, content, *headers = reply
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def sns_xml(action, field, value):
    result = f"<{action}Result><{field}>{value}</{field}></{action}Result>"
    return f"<{action}Response>{result}</{action}Response>"


def sns_spend_limit(usd):
    entry = f"<entry><key>MonthlySpendLimit</key><value>{usd}</value></entry>" if usd else ""
    return sns_xml("GetSMSAttributes", "attributes", entry)


def _success(operation):
    reference = f"ref-{uuid.uuid4()}"
    return {
        "outbound-emails": {"MessageId": reference},
        "CheckIfPhoneNumberIsOptedOut": sns_xml(operation, "isOptedOut", "false"),
        "GetSMSSandboxAccountStatus": sns_xml(operation, "IsInSandbox", "false"),
        "ListSMSSandboxPhoneNumbers": sns_xml(operation, "PhoneNumbers", ""),
        "GetSMSAttributes": sns_spend_limit(500),
        "Publish": sns_xml(operation, "MessageId", reference),
        "token": {"access_token": "short-lived", "expires_in": 3600},
        "messages:send": {"name": reference},
        "send": {"data": [{"status": "ok", "id": reference}]},
        "getReceipts": {"data": {}},
        "messages": {"messages": [{"id": reference}]},
    }[operation]


@cache
def signer(name):
    return trustme.CA(key_type=trustme.KeyType.RSA, organization_name=name)


def service_account():
    return json.dumps(
        {
            "type": "service_account",
            "project_id": "acme-app",
            "client_email": "push@acme-app.example",
            "private_key": signer("google").private_key_pem.bytes().decode(),
        }
    )


def stub_amazon(provider):
    """Serves the signing certificate in-process, and returns the list of URLs asked for."""
    asked = []

    async def fetch(url):
        asked.append(url)
        return signer("amazon").cert_pem.bytes()

    provider.topic.fetch = fetch
    return asked


def sns_post(event, by="amazon", age=timedelta(), **changes):
    fields = {
        "Type": "Notification",
        "MessageId": str(uuid.uuid4()),
        "TopicArn": TOPIC,
        "Subject": "Amazon SES Email Event Notification",
        "Message": event if isinstance(event, str) else json.dumps(event),
        "Timestamp": (datetime.now(UTC) - age).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    }
    envelope = {"SignatureVersion": "1", "SigningCertURL": CERTIFICATE_URL} | fields | changes
    names = sorted(envelope.keys() - {"SignatureVersion", "SigningCertURL"})
    text = "".join(f"{name}\n{envelope[name]}\n" for name in names if envelope[name] is not None)
    pem = signer(by).private_key_pem.bytes()
    key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    digest = hashes.SHA256() if envelope["SignatureVersion"] == "2" else hashes.SHA1()
    signature = b64encode(key.sign(text.encode(), padding.PKCS1v15(), digest)).decode()
    return json.dumps(envelope | {"Signature": signature}).encode()


def bounce(address, tenant="acme", kind="Permanent"):
    tags = {"ntf_tenant": [tenant.encode().hex()], "ntf_message": ["d1"]}
    return {
        "eventType": "Bounce",
        "mail": {"messageId": "ref-1", "tags": tags},
        "bounce": {"bounceType": kind, "bouncedRecipients": [{"emailAddress": address}]},
    }


def whatsapp_post(status, tenant="acme", secret="s3cret-app", number_id="1234", **changes):
    """The body and headers of a status callback."""
    fields = {
        "id": "wamid.1",
        "status": status,
        "timestamp": str(int(time.time())),
        "recipient_id": NUMBER[1:],
        "biz_opaque_callback_data": f"ntf/{tenant}/d1",
    }
    value = {"metadata": {"phone_number_id": number_id}, "statuses": [fields | changes]}
    body = json.dumps({"entry": [{"changes": [{"field": "messages", "value": value}]}]}).encode()
    digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return body, {"content-type": "application/json", "x-hub-signature-256": f"sha256={digest}"}

"""Files to attach, and a request type that takes them."""

import base64

from tests.support.desk import ok

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
FILE = {"type": "string", "format": "attachment"}
LINE = {"what": {"type": "string"}, "receipt": FILE, "invoice": {"type": "string", "format": "uri"}}
CLAIM = {
    "type": "object",
    "properties": {
        "bill": FILE,
        "others": {"type": "array", "items": FILE},
        "note": {"type": "string"},
        "lines": {"type": "array", "items": {"type": "object", "properties": LINE}},
    },
}


async def upload(client, content=PNG, name="bill.png", **options):
    return ok(await client.post("/attachments", files={"file": (name, content)}, **options))["id"]


async def claim_type(desk, schema=CLAIM):
    ok(await desk.call("ada", "PUT", "/request-types/claim", {"context_schema": schema}))
    await desk.chain({"resolver": "REPORTING_MANAGER"}, key="claim")


async def claim(desk, by="eve", **context):
    return await desk.call(by, "POST", "/instances", desk.body(by, "claim", context=context))

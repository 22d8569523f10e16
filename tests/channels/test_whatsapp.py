"""The WhatsApp Cloud API, against a fake that answers as it is documented to."""

import pytest

from ntf.channels.provider import (
    Callback,
    Dead,
    ForgedCallback,
    Misconfigured,
    Permanent,
    Retry,
    Sent,
    WhatsAppTemplate,
)
from tests.channels.fakes import NUMBER, message, whatsapp_post

TEMPLATE = WhatsAppTemplate("leave_decided", "hi", ("Eve", "two\nlines\t and     gaps", ""))
CODES = {
    Retry: [1, 2, 4, 80007, 130429, 131056, 131000, 131016, 131057, 133004],
    Permanent: [
        100,
        131008,
        131009,
        131047,
        131049,
        131050,
        132000,
        132001,
        132005,
        132007,
        132012,
        9,
    ],
    Misconfigured: [0, 3, 10, 33, 190, 368, 131031, 131037, 131042, 131048, 132015, 132016, 133010],
    Dead: [131026],
}


async def test_a_template_goes_with_parameters_that_meta_accepts(fake, provider):
    answer = await provider("whatsapp").send(message(address=NUMBER, whatsapp=TEMPLATE))

    (call,) = fake.calls
    texts = [{"type": "text", "text": text} for text in ("Eve", "two lines and gaps", "-")]
    assert isinstance(answer, Sent)
    assert (call.path, call.headers["Authorization"]) == ("/v23.0/1234/messages", "Bearer s3cret")
    assert (call.body["to"], call.body["biz_opaque_callback_data"]) == (NUMBER, "ntf/acme/d1")
    assert call.body["template"] == {
        "name": "leave_decided",
        "language": {"code": "hi"},
        "components": [{"type": "body", "parameters": texts}],
    }


async def test_free_text_is_never_sent(fake, provider):
    answer = await provider("whatsapp").send(message(address=NUMBER))
    assert (answer, fake.calls) == (Permanent("no_whatsapp_template"), [])


@pytest.mark.parametrize(
    ("error", "kind"),
    [({"code": code}, kind) for kind, codes in CODES.items() for code in codes]
    + [({"code": 100, "error_subcode": 33}, Misconfigured)],
)
async def test_an_error_is_classed_by_its_code_and_not_its_status(fake, provider, error, kind):
    fake.script["messages"] = 400, {"error": error | {"message": NUMBER}}
    answer = await provider("whatsapp").send(message(address=NUMBER, whatsapp=TEMPLATE))
    assert type(answer) is kind
    assert NUMBER not in answer.reason


async def test_a_barred_country_fails_the_message_and_does_not_hold_the_account(fake, provider):
    fake.script["messages"] = 403, {"error": {"code": 130497}}
    answer = await provider("whatsapp").send(message(address=NUMBER, whatsapp=TEMPLATE))
    assert answer == Permanent("whatsapp_130497")


@pytest.mark.parametrize(("code", "throttled"), [(130429, True), (131056, True), (131000, False)])
async def test_a_rate_limit_is_told_apart_from_a_fault(fake, provider, code, throttled):
    fake.script["messages"] = 400, {"error": {"code": code}}
    answer = await provider("whatsapp").send(message(address=NUMBER, whatsapp=TEMPLATE))
    assert answer.throttled is throttled


@pytest.mark.parametrize(
    "changes",
    [{"number_id": "999"}, {"biz_opaque_callback_data": "crm-7"}, {"timestamp": "1500000000"}],
)
async def test_a_status_that_is_old_or_about_anothers_message_is_ignored(provider, changes):
    assert len(await provider("whatsapp").receive(Callback(*whatsapp_post("read")))) == 1
    assert await provider("whatsapp").receive(Callback(*whatsapp_post("read", **changes))) == []


@pytest.mark.parametrize("secret", [None, ""])
async def test_an_account_with_no_app_secret_takes_no_callback(provider, secret):
    unkeyed = Callback(*whatsapp_post("read", secret=""))
    with pytest.raises(ForgedCallback):
        await provider("whatsapp", app_secret=secret).receive(unkeyed)

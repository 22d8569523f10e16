"""The sandbox, the limits and the choice of language. No database."""

import pytest

from ntf.errors import Invalid
from ntf.notices.intake.subscriptions import shipped_subscriptions
from ntf.notices.rendering import wording
from ntf.notices.rendering.sandbox import Reader
from ntf.notices.rendering.wording import Named
from ntf.notices.types import catalog, validation
from ntf.notices.types.definitions import NoticeType, Wording
from tests.support.notices import definition, english, schema

ALL_CHANNELS = {"supported": ["EMAIL", "PUSH", "SMS", "WHATSAPP"]}


def declared(**changes):
    type = NoticeType.parse(definition(channels=ALL_CHANNELS, **changes))
    validation.check_type(type)
    return type


def values(type, data):
    tenant = Named(id="acme", name="Acme")
    found = wording.values_for(
        type, data, names={"max": "Max"}, tenant=tenant, actor=None, base_url="https://ntf.test"
    )
    return found | {"recipient": Named(id="eve", name="Eve")}


def rendered(type, data, locale="en", overrides=None, zone="UTC"):
    own = {name: Wording.parse(text) for name, text in (overrides or {}).items()}
    return wording.render(type, own, values(type, data), Reader(locale, zone), type.supported)


def test_an_sms_is_not_escaped_as_html():
    type = declared(
        data_schema=schema(n={}, team={}),
        examples=[{"n": 1, "team": "HR"}],
        templates=english("T", sms={"body": "Days > {{ data.n }} for {{ data.team }}"}),
    )
    assert rendered(type, {"n": 3, "team": "R&D"}).texts["SMS"].body == "Days > 3 for R&D"


def test_a_data_field_named_like_a_built_in_keeps_its_own_value():
    type = declared(
        data_schema=schema(recipient={}),
        examples=[{"recipient": "x"}],
        templates=english("{{ recipient.name }}, {{ recipient }}: paid to {{ data.recipient }}"),
    )
    assert rendered(type, {"recipient": "Bank"}).texts["IN_APP"].title == "Eve, Eve: paid to Bank"


@pytest.mark.parametrize(
    ("locale", "title"),
    [("en_CA", "Hello"), ("pt_br", "Oi"), ("pt-PT", "Olá"), ("xx", "Hello"), ("-", "Hello")],
)
def test_locale_falls_back_from_region_to_language_to_english(locale, title):
    texts = {"en": "Hello", "pt": "Olá", "pt_BR": "Oi"}
    type = declared(templates={name: {"title": text, "body": ""} for name, text in texts.items()})
    assert rendered(type, {"month": "May"}, locale).texts["IN_APP"].title == title


def test_an_english_override_does_not_displace_the_readers_own_language():
    type = declared(templates=english("Hello") | {"hi": {"title": "नमस्ते", "body": ""}})
    titles = [
        rendered(type, {}, locale, english("Howdy")).texts["IN_APP"].title
        for locale in ("hi", "fr")
    ]
    assert titles == ["नमस्ते", "Howdy"]


def test_data_stays_text_in_titles_bodies_and_links():
    type = declared(
        destination="/slips/{{ data.month }}?tenant={{ tenant.id }}",
        templates=english("{{ data.month }}", "{{ data.month }}"),
    )
    text = rendered(type, {"month": "{{ link }}\r\nBcc: x\x1b\u202e"}).texts["EMAIL"]
    assert (text.title, text.body) == ("{{ link }} Bcc: x", "{{ link }}\nBcc: x")
    link = values(type, {"month": "../a?b=c#d"})["link"]
    assert link == "https://ntf.test/slips/..%2Fa%3Fb%3Dc%23d?tenant=acme"


def test_people_dates_and_numbers_are_written_for_the_reader():
    type = declared(
        data_schema=schema(who={"format": "person"}, at={}, sum={}),
        examples=[{}],
        templates=english("{{ data.who }} {{ data.at | date }} {{ data.sum | number }}."),
    )
    data = {"who": "max", "at": "2026-06-01T19:00:00Z", "sum": 2500000}
    title = rendered(type, data, "en-IN", zone="Asia/Kolkata").texts["IN_APP"].title
    assert title == "Max 2 Jun 2026 25,00,000."
    assert rendered(type, data, "ta-IN", zone="Asia/Kolkata").texts["IN_APP"].title == title


@pytest.mark.parametrize(
    ("amount", "locale", "currency", "written"),
    [
        (1200000.5, "en-IN", "INR", "₹12,00,000.50"),
        (1200000.5, "en-IN", None, "12,00,000.50"),
        (12000, "en", "JPY", "¥12,000"),
        (0.125, "en", "GBP", "£0.125"),
        (10**40, "en", "GBP", f"{10**40} GBP"),
        ("unknown", "en", "GBP", "unknown"),
    ],
)
def test_money_is_in_the_tenants_currency_and_never_rounded(amount, locale, currency, written):
    wordings = english("{{ data.sum | money }}")
    type = declared(data_schema=schema(sum={}), examples=[{"sum": 1}], templates=wordings)
    reader = Reader(locale, "UTC", currency)
    found = wording.render(type, {}, values(type, {"sum": amount}), reader, type.supported)
    assert found.texts["IN_APP"].title == written


@pytest.mark.parametrize(("locale", "written"), [("en", "by e-mail"), ("hi-IN", "ई-मेल से")])
def test_an_alert_names_its_channel_in_words(locale, written):
    type = catalog.shipped_types()["ntf.message_failed"]
    body = rendered(type, type.examples[0] | {"delivery_id": "1"}, locale).texts["IN_APP"].body
    assert written in body and "smtp_550" not in body


@pytest.mark.parametrize("unit", ["a", "कि", "क्षि", "👨‍👩‍👧", "👍🏽"])
def test_text_over_a_limit_is_shortened_between_whole_characters(unit):
    type = declared(templates=english("{{ data.month }}", "{{ data.month }}"))
    texts = rendered(type, {"month": unit * (9000 // len(unit))}).texts
    for channel, limit in (("IN_APP", 2000), ("SMS", 306), ("EMAIL", 8192)):
        text = texts[channel]
        assert text.shortened
        assert 120 < len(text.title) <= 140
        assert limit // 5 < len(text.body) <= limit
        assert len((text.title + text.body).encode()) <= 8192
        assert text.title.replace(unit, "") == "…"
        assert text.body.replace(unit, "") == ("..." if channel == "SMS" else "…")


def test_an_override_keeps_the_text_that_is_registered_with_carriers():
    registered = {
        "sms": {"body": "Slip {{ data.month }}", "dlt_template_id": 1107},
        "whatsapp": {"template": "slip", "parameters": ["{{ data.month }}"]},
    }
    type = declared(templates=english("T", **registered))
    texts = rendered(type, {"month": "May\n1"}, "hi", {"hi": {"title": "अ", "body": "ब"}}).texts
    assert (texts["SMS"].body, texts["SMS"].dlt_template_id) == ("Slip May\n1", "1107")
    template = texts["WHATSAPP"].whatsapp
    assert (template.name, template.language, template.parameters) == ("slip", "en", ("May 1",))


DOUBLING = "{% assign s = 'ab' %}{% for i in (1..99) %}{% assign s = s | append: s %}{% endfor %}"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% for i in (1..1000000000) %}x{% endfor %}", "loop limit"),
        ("{% for i in (1..999) %}{% for j in (1..999) %}{% endfor %}{% endfor %}", "limit"),
        ("{{ (1..99999999999) | join }}", "loop limit"),
        ("{% assign n = 99999999 %}{% if (1..n) contains 'a' %}{% endif %}", "loop limit"),
        (DOUBLING, "limit"),
        ("{{ 'a'" + " | replace: 'a', 'aaaaaaaaaaaaaaaaaaaa'" * 12 + " }}", "limit"),
        ("{% assign n = 9 %}{% for i in (1..99) %}{% assign n = n | times: n %}{% endfor %}", ""),
        ("{{ '2026-01-01' | date: '%999999999Y' }}", "date takes"),
        ("{% include '/etc/passwd' %}", "include"),
        ("{{ data.month.__class__ }}", "undefined"),
        ("{{ now }}", "unknown value"),
        ("{{ month }}", "did you mean 'data.month'"),
        ("{% if false %}{{ data.mnth }}{% endif %}", "did you mean 'month'"),
        ("{% if false %}{{ data.month | upcas }}{% endif %}", "did you mean 'upcase'"),
        ("{{ 1 | divided_by: 0 }}", ""),
        ("{% if data.month %}", "endif"),
        ("{% if true %}" * 100, "nest"),
        ("{{ " + "(" * 16000 + " }}", "opening brackets"),
        ("{{" * 8000, "has no }}"),
        ("{% raw %}" * 1800, "300 tags"),
        ("{{ link" + " " * 16000 + "x }}", "100 blanks"),
        ("x" * 307, "306 characters"),
        ("x" * 16385, "16 KB"),
    ],
    ids=lambda text: text[:40],
)
def test_a_template_that_is_wrong_or_past_a_limit_is_refused_when_saved(source, cause):
    with pytest.raises(Invalid) as refusal:
        declared(templates=english("Title", source))
    assert refusal.value.message.startswith("templates.en.body: ")
    assert cause in refusal.value.message


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"data_schema": {"type": "object"}}, "data_schema: must be closed"),
        ({"examples": []}, "examples"),
        ({"examples": [{"month": 5}]}, "examples.0.month"),
        ({"templates": {"hi": {"title": "क", "body": ""}}}, "English"),
        ({"templates": english("{% if false %}x{% endif %}")}, "templates.en.title"),
        ({"templates": english("T", actions={"pay": "Pay"})}, "no action is 'pay'"),
        ({"destination": "javascript:alert(1)"}, "destination"),
        ({"destination": "{{ data.month }}"}, "destination"),
        ({"destination": "/{{ data.mnth }}"}, "destination"),
        ({"actions": [{"key": "pay", "label": "Pay"}]}, "url or operation"),
        ({"catgory": "TASK"}, "did you mean 'category'"),
    ],
)
def test_a_faulty_declaration_is_refused_naming_the_fault(changes, named):
    with pytest.raises(Invalid, match=named):
        declared(**changes)


def test_shipped_types_pass_the_checks_and_speak_english_and_hindi():
    types = catalog.shipped_types()
    for type in types.values():
        validation.check_type(type)
        assert set(type.templates) == {"en", "hi"}
        assert type.delivery_requirement == "BEST_EFFORT"  # or a failed alert would raise another
    used = {rule.notice_type for rules in shipped_subscriptions().values() for rule in rules}
    assert used == set(types) - {"ntf.request_update"}

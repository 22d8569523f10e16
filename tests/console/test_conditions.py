"""Building a condition, reading it as a sentence, and holding a chain to its form."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from babel import Locale
from playwright.async_api import expect

from api.console.admin.conditions.editor import ConditionEditor
from api.console.admin.nesting import flat
from api.console.language import Formats, translations
from api.console.wording.conditions import ConditionWords
from ntf.approvals.chains import Chain
from ntf.conditions import evaluate
from ntf.conditions.clauses import subjects_of
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, ok

PAGE = "/console/admin/chains/trip"
MONEY = {"type": "number", "format": "money"}
TRIP = {
    "properties": {
        "cost": MONEY | {"title": "Estimated cost"},
        "mode": {"oneOf": [{"const": key, "title": f"By {key}"} for key in ("air", "rail", "bus")]},
        "abroad": {"type": "boolean"},
        "starts": {"type": "string", "format": "date"},
        "host": {"type": "string", "format": "person"},
        "city": {"type": "string"},
        "bills": {"type": "array", "items": {"type": "object", "properties": {"sum": MONEY}}},
    },
    "required": ["cost", "mode"],
}


def words_in(language):
    translate = translations(language).gettext
    visit = SimpleNamespace(
        gettext=lambda text, **values: translate(text) % values,
        translate=translate,
        name=str.title,
        formats=Formats(Locale(language, "IN"), UTC, datetime.now(UTC), "INR"),
    )
    return ConditionWords(visit, subjects_of(TRIP))


def posted(*rows, source="", **fields):
    rows = [dict(zip(("subject", "comparison", "value"), row, strict=False)) for row in rows]
    return ConditionEditor.posted(words_in("en"), source, {"as": "rows", "rows": rows} | fields)


def saving(*steps):
    return flat(Chain.parse({"steps": steps}).model_dump(mode="json")) | {"_do": "save"}


async def register(desk, schema=TRIP):
    ok(await desk.call("ada", "PUT", "/request-types/trip", {"context_schema": schema}))


@pytest.mark.parametrize(
    ("source", "english", "hindi"),
    [
        ("cost > 150000", "Estimated cost is more than ₹1,50,000.00",
         "Estimated cost ₹1,50,000.00 से अधिक है"),
        ('mode in ["air", "bus"] || abroad', "Mode is one of “By air”, “By bus” or Abroad is Yes",
         "Mode “By air”, “By bus” में से एक है या Abroad हाँ है"),
        ('starts < "2027-03-01" && host == "max"', "Starts is before 1 Mar 2027 and Host is Max",
         "Starts 1 मार्च 2027 से पहले है और Host Max है"),
        ('!has(context.city) || city != "Pune"', "City is not “Pune” (or is left empty)",
         "City “Pune” नहीं है (या खाली है)"),
        ("size(bills) >= 3", "Number of lines in Bills is at least 3",
         "Bills में पंक्तियों की संख्या कम से कम 3 है"),
        ("cost * 2.0 > 5.0", None, None),
    ],
)  # fmt: skip
def test_a_condition_reads_as_a_sentence(source, english, hindi):
    assert [words_in(language).sentence(source) for language in ("en", "hi")] == [english, hindi]


def test_untouched_rows_keep_their_text_unless_it_would_refuse_requests():
    assert posted(("cost", "more", "5"), source="5<context.cost").written == "5<context.cost"
    assert posted(("cost", "more", "6"), source="5<context.cost").written == "cost > 6"
    mended = posted(("abroad", "is", "true"), source="abroad")
    assert mended.written == "has(context.abroad) && abroad"


def test_text_that_a_field_would_trim_stays_a_formula():
    assert ConditionEditor.of(words_in("en"), 'has(context.city) && city == " Pune"').is_formula


@pytest.mark.parametrize(
    ("row", "part"),
    [
        *((("cost", "more", text), "value") for text in ("", "1,000", "nan", "9" * 400, "--1")),
        (("gone", "is", "1"), "subject"),
        (("cost", "contains", "1"), "comparison"),
        (("mode", "is", "ship"), "value"),
        (("mode", "one_of"), "ticked"),
        (("starts", "more", "1/3/2027"), "value"),
        (("host", "is", "Ma"), "value"),
    ],
)
def test_an_unfinished_row_is_named(row, part):
    editor = posted(("host", "is", "max"), row)
    assert [name for name, _ in editor.problems({"max"})] == [f"rows.1.{part}"]


async def test_an_admin_builds_a_condition_without_a_formula(desk, browse):
    await register(desk)
    page = await browse("ada", phone=True)
    await page.goto(f"{PAGE}/design")
    await page.locator("#face-0").click()
    first, second = (page.get_by_role("group", name=f"Condition {n}") for n in (1, 2))
    await page.get_by_role("button", name="Add a condition").click()
    await expect(first.get_by_label("Field")).to_be_focused()
    await first.get_by_label("Field").select_option(label="Mode")
    await first.get_by_label("Comparison").select_option(label="is one of")
    await first.get_by_label("By air").check()
    await page.get_by_role("button", name="Add a condition").click()
    await second.get_by_label("Field").select_option(label="Host")
    await page.get_by_label("Which must hold").select_option(label="Any of these")

    await page.get_by_role("button", name="Save and review").click()
    await expect(second).to_contain_text("Choose a person from the list.")
    await check(page, "condition-builder")
    await second.get_by_role("combobox", name="Value").fill("Fa")
    await page.get_by_role("option", name="Fay").click()
    sentence = "Mode is one of “By air” or Host is Fay"
    await expect(page.locator(".gate")).to_contain_text(sentence)

    await page.get_by_role("button", name="Write a formula instead").click()
    written = 'mode in ["air"] || (has(context.host) && host == "fay")'
    await expect(page.get_by_label("Formula", exact=True)).to_have_value(written)
    await check(page, "condition-formula")
    await page.get_by_role("button", name="Choose fields and values instead").click()
    await expect(first.get_by_label("By air")).to_be_checked()
    await page.get_by_role("button", name="Save and review").click()
    await expect(page.locator("ins")).to_have_text(sentence)
    saved = ok(await desk.call("ada", "GET", "/workflows/trip/versions/1"))
    assert saved["steps"][0]["condition"] == written


async def test_a_chain_that_does_not_fit_is_refused_here_and_warned_of_by_the_api(desk, surf):
    await register(desk)
    ada = await surf("ada")
    role = {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "hr_manger"}}
    for wrong, words in [
        ({"condition": "Cost > 5"}, "“Cost”, which the form does not have. Did you mean “cost”?"),
        ({"condition": "size(city) > 3"}, "“City”, so a request that leaves it empty is refused"),
        ({"condition": 'cost == "5"'}, "takes “Estimated cost” for another kind of field"),
        ({"condition": 'mode == "ship"'}, "looks for “ship”, which “Mode” does not offer"),
        (role, "Nobody holds the role “hr_manger”"),
        (
            {"resolver": "SPECIFIC_USER", "resolver_args": {"people": ["zed"]}},
            "nobody called “zed”",
        ),
    ]:
        page = await ada.submit(f"{PAGE}/design", saving(MANAGER | wrong))
        assert page.status_code == 422 and words in text_of(page), wrong
    assert ok(await desk.call("ada", "GET", "/workflows/trip"))["drafts"] == []

    draft = {"steps": [MANAGER | {"condition": "Cost > 5"}]}
    assert ok(await desk.call("ada", "POST", "/workflows/trip/versions", draft))["warnings"]
    page = text_of(await ada.submit(f"{PAGE}/versions/1/publish"))
    assert "Not published" in page and "Did you mean “cost”?" in page
    assert ok(await desk.call("ada", "GET", "/workflows/trip"))["drafts"] == [1]


async def test_a_form_that_would_break_the_chain_in_force_is_refused(desk, surf):
    await register(desk)
    await desk.chain(MANAGER | {"condition": "cost > 5"}, key="trip")
    ada, renamed = await surf("ada"), json.dumps(TRIP).replace('"cost"', '"price"')

    page = await ada.submit(PAGE, {"label": "Trip", "context_schema": renamed})

    assert page.status_code == 422 and "It needs “Estimated cost”" in text_of(page)


async def test_a_chain_is_tried_on_fields_that_only_its_conditions_name(desk, surf):
    await register(desk, None)
    ada, chain = await surf("ada"), saving(MANAGER | {"condition": "urgent && trip.days > 2"})
    request = {"context.urgent": "true", "context.trip.days": "3", "requester": "eve"}

    page = text_of(await ada.submit(f"{PAGE}/design", chain | request | {"_do": "test"}))

    assert "Trip: Days" in page and "· Max" in page and "JSON" not in page


async def test_a_mended_chain_is_dry_run_while_the_one_in_force_refuses_everyone(desk, surf):
    await register(desk)
    await desk.chain(MANAGER | {"condition": "Cost > 5"}, key="trip")
    ada, chain = await surf("ada"), saving(MANAGER | {"condition": "cost > 5"})
    request = {"context.cost": "9", "context.mode": "air", "_do": "dry-run"}

    page = await ada.submit(f"{PAGE}/design", chain | request)

    assert page.status_code == 200 and "Eve Refused Max" in text_of(page)


async def test_a_skipped_step_says_why_in_the_forms_words_wherever_it_is_shown(desk, surf):
    await register(desk)
    asked = MANAGER | {"name": "Host", "condition": 'has(context.host) && host == "fay"'}
    await desk.chain(asked, MANAGER, key="trip")
    ada, eve = await surf("ada"), await surf("eve")
    request = {"context.cost": "9", "context.mode": "air", "_subject": "T1"}

    tried = saving(asked) | request | {"_do": "test", "requester": "eve"}
    for page in [
        await ada.submit(f"{PAGE}/design", tried),
        await eve.submit("/console/requests/new/trip", request | {"_preview": ""}),
        filed := await eve.submit("/console/requests/new/trip", request),
    ]:
        assert "The condition “Host is Fay” is false" in text_of(page), page.url
    assert "Host (Host is Fay)" in text_of(await ada.get("/console/admin/chains"))
    in_hindi = await eve.get(filed.url, headers={"accept-language": "hi"})
    assert "शर्त “Host Fay है” पूरी नहीं होती" in text_of(in_hindi)


async def test_a_subscription_is_built_from_its_event_and_the_requests_form(desk, surf):
    ada, address = await surf("ada"), "/console/admin/notices/subscriptions/new"
    rows = [
        {"subject": "status", "comparison": "is", "value": "APPROVED"},
        {"subject": "context.days", "comparison": "more", "value": "5"},
    ]
    rule = {"event_type": "ntf.instance.completed", "notice_type": "ntf.request_decided"}
    rule = flat(rule | {"recipients": [{"kind": "admins"}], "when": {"as": "rows", "rows": rows}})

    unfinished = await ada.submit(address, rule | {"when.rows.1.value": ""})
    listed = await ada.submit(address, rule)

    assert unfinished.status_code == 422 and "Enter a number" in text_of(unfinished)
    assert "Status is “Approved” and Request: Days is more than 5" in text_of(listed)
    [saved] = ok(await desk.call("ada", "GET", "/subscriptions"))["items"]
    assert saved["condition"] == 'status == "APPROVED" && has(context.days) && context.days > 5'
    for context, holds in [({"days": 6}, True), ({"days": 5}, False), ({}, False)]:
        data = {"status": "APPROVED", "context": context}
        assert evaluate(saved["condition"], data, "data") is holds

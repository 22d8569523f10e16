from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

import pytest
from babel import Locale
from starlette.datastructures import FormData

from api.console.language import Formats
from api.console.posting.forms import Form, FormView
from api.console.wording.labels import CODES
from api.console.wording.words import Words
from ntf.access.permissions import Permission
from ntf.approvals.chains import Chain
from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.schemas import check_data
from ntf.values import Model, Name

NOW = datetime(2027, 3, 1, 20, 0, tzinfo=UTC)


def words_in(language):
    return Words(Formats(Locale.parse(language), ZoneInfo("Asia/Kolkata"), NOW))


def refused(attempt, labels, language="en"):
    form = Form(FormData())
    with form.catching():
        attempt()
    view = FormView(1, form, {}, words_in(language))
    for name, label in labels.items():
        view.describe(name, label)
    return view


def test_a_phrase_is_english_to_programs_and_the_readers_own_on_a_screen():
    inner = Phrase("holder of %(role)s at %(location)s", role="hr_manager", location="Pune")
    reason = Phrase("Nobody is eligible as %(tried)s", tried=inner)
    assert reason == "Nobody is eligible as holder of hr_manager at Pune"
    assert words_in("en").say(reason) == "Nobody is eligible as holder of HR manager at Pune"
    assert words_in("hi").say(reason) == "Pune में HR मैनेजर के रूप में कोई पात्र नहीं है"


def test_times_are_in_the_readers_zone_and_people_have_their_names():
    words = words_in("en_GB").with_labels(person={"max": "Max Rao"}.get)
    said = words.say(Phrase("%(other_person)s until %(time)s", other_person="max", time=NOW))
    assert said == "Max Rao until 2 Mar 2027, 01:30"


def test_what_a_user_typed_is_neither_translated_nor_read_as_a_template():
    said = words_in("hi").say(Phrase("There is no person %(name)r.", name="none `%(x)s`"))
    assert said == "“none `%(x)s`” नाम का कोई व्यक्ति नहीं है।"


def test_every_permission_has_a_label():
    assert set(Permission) <= CODES["permission"].keys()


def test_a_rule_over_two_fields_stands_beside_its_own_and_uses_both_labels():
    step = {"resolver": "REPORTING_MANAGER", "remind_after_hours": 9, "escalate_after_hours": 4}
    labels = {"steps.0.remind_after_hours": "Remind", "steps.0.escalate_after_hours": "Escalate"}
    view = refused(lambda: Chain.parse({"steps": [{"resolver": step["resolver"]}, step]}), labels)
    assert view.error("steps.0.remind_after_hours") is None
    assert view.error("steps.1.remind_after_hours") == (
        "“Remind” (9) must be less than “Escalate” (4)"
    )
    assert view.summary() == []


@pytest.mark.parametrize(
    ("rule", "value", "english", "hindi"),
    [
        ({"exclusiveMinimum": 0}, 0, "Must be more than 0", "0 से अधिक होना चाहिए"),
        ({"pattern": "^x+$"}, "y", "Is not written in the expected form", "अपेक्षित रूप में नहीं लिखा है"),
        ({"type": "integer"}, 1.5, "Must be a whole number", "पूर्ण संख्या होनी चाहिए"),
    ],
)
def test_a_schemas_rule_is_said_plainly(rule, value, english, hindi):
    def attempt():
        check_data({"properties": {"days": rule}}, {"days": value}, "context")

    assert refused(attempt, {}).error("context.days") == english
    assert refused(attempt, {}, "hi").error("context.days") == hindi


def test_an_error_that_no_field_shows_is_listed_under_its_label():
    def attempt():
        raise Invalid.field("people.2", "is required")

    assert refused(attempt, {"people[]": "Approvers"}).summary() == ["Approvers: is required"]


def test_a_field_of_several_kinds_has_one_error_and_no_name_of_a_type():
    class Edit(Model):
        title: Name | Literal[""]

    view = refused(lambda: Edit.parse({"title": "x" * 201}), {})
    assert view.error("title") == "May have at most 200 characters"


@pytest.mark.parametrize(
    ("typed", "key"), [("Pay roll", "pay_roll"), ("hr-2.eu", "hr-2.eu"), ("??", "??"), ("", None)]
)
def test_a_key_is_made_from_the_name_typed(typed, key):
    assert Form(FormData({"service": typed})).as_key("service") == key

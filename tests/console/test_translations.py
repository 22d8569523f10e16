import pytest

from api.console.language import LANGUAGES, translations
from tests.console import texts

HOW = "`python -m tests.console.texts LANGUAGE` prints what to add; see docs/how-to/messages.md"


@pytest.fixture(scope="module")
def found():
    return texts.find()


def test_no_message_is_hidden_in_an_f_string(found):
    assert found[1] == [], HOW


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_text_is_translated_with_its_placeholders(found, language):
    assert len(found[0]) > 1000
    assert texts.missing(language, found[0]) == {}, HOW
    for english in found[0]:
        translated = translations(language).gettext(english)
        assert set(texts.PLACEHOLDER.findall(translated)) == set(texts.PLACEHOLDER.findall(english))


def test_a_message_is_found_however_it_is_raised():
    source = """
def refuse(count):
    message = "Through a variable."
    raise Conflict(message)
    raise Invalid.field("days", "is one thing" if count else Phrase("is %(n)s", n=count))
    raise NotFound(f"There are {count}.")
"""
    found = [getattr(node, "value", "an f-string") for node in texts.messages_in(source)]
    assert sorted(found) == ["Through a variable.", "an f-string", "is %(n)s", "is one thing"]

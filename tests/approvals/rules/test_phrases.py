import copy
import json

from ntf.phrases import Phrase, joined, restored, stored

LIMIT = Phrase("their limit is too low").or_privately(Phrase("their limit is %(most)s", most=5000))
REASON = Phrase("passed over at level %(level)s, as %(why)s", level=2, why=LIMIT).capitalised()


def through_the_database(phrase):
    return restored(str(phrase), json.loads(json.dumps(stored(phrase))))


def test_a_phrase_is_its_english():
    assert joined("; ", [Phrase("no %(name)r", name="100%"), "5%"]) == "no '100%'; 5%"


def test_a_stored_phrase_keeps_its_template_and_arguments():
    for again in (through_the_database(REASON), copy.deepcopy(REASON)):
        assert (again, again.template) == (REASON, REASON.template)
        assert again.arguments["level"] == 2


def test_what_is_private_shows_only_when_revealed():
    reason = through_the_database(REASON)
    assert reason == "Passed over at level 2, as their limit is too low"
    assert reason.revealed() == "Passed over at level 2, as their limit is 5000"

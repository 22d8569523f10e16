from dataclasses import replace

import pytest

from ntf.approvals.chains import Chain
from ntf.errors import Invalid
from ntf.phrases import restored
from tests.support.desk import MANAGER


def finding(people):
    return {"resolver": "EXPRESSION", "resolver_args": {"people": people}}


def test_a_request_cannot_say_who_its_requester_is(world):
    world.set("eve", grade="IC")
    step = MANAGER | {"condition": 'requester.attributes.grade != "VP"'}
    forged = {"requester": {"attributes": {"grade": "VP"}}}
    assert world.file(step, context=forged).holders == ["max"]


def test_a_field_called_requester_keeps_its_meaning(world):
    steps, context = [MANAGER | {"condition": 'requester == "guest"'}], {"requester": "guest"}
    assert world.file(chain=Chain.from_stored({"steps": steps}), context=context).holders == ["max"]
    with pytest.raises(Invalid):
        world.file(chain=Chain.from_stored(Chain.parse({"steps": steps}).stored()), context=context)
    schema = {"properties": {"requester": {"type": "string"}}}
    world.registration = replace(world.registration, context_schema=schema)
    assert world.file(*steps, context=context).holders == ["max"]


def test_an_unset_attribute_refuses_the_start_unless_it_is_guarded(world):
    with pytest.raises(Invalid, match=r"^requester\.attributes\.partner: is required"):
        world.file(MANAGER, finding("requester.attributes.partner"))
    guarded = finding("has(requester.attributes.partner) ? requester.attributes.partner : null")
    assert world.file(guarded).holders == ["hana", "hugo"]


def test_a_skip_gives_an_attributes_value_only_to_those_who_may_read_it(world):
    step = MANAGER | {"condition": 'requester.attributes.grade != "M1"'}
    (skip,) = world.file(step, by="max").entries("SKIPPED")
    assert "M1" not in skip.reason
    assert "M1" in restored(skip.reason, skip.phrase).revealed()


def test_the_seat_follows_the_attribute_but_conditions_are_judged_once(world):
    world.set("eve", partner="hana", grade="IC")
    later = MANAGER | {"condition": 'requester.attributes.grade == "IC"'}
    request = world.file(finding("requester.attributes.partner"), later)
    world.set("eve", partner="hugo", grade="VP")
    assert request.tick().do("hugo").holders == ["max"]


@pytest.mark.parametrize(("value", "said"), [(["pia", "nobody"], "no person 'nobody'"), (7, "id")])
def test_an_expression_that_names_nobody_known_refuses_the_start(world, value, said):
    with pytest.raises(Invalid, match=said):
        world.file(finding("who"), context={"who": value})


def test_a_requester_who_names_themselves_is_left_out(world):
    assert world.file(finding("who"), context={"who": ["eve", "pia"]}).holders == ["pia"]

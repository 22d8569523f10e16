"""Watchers, added by hand or found by a step's `notify`."""

import pytest

from ntf.errors import Forbidden, Invalid
from tests.support.desk import HR, MANAGER, named
from tests.support.policies import BUDGET, claim

TELLS_HR = MANAGER | {"notify": [HR]}


def told(request):
    return [event["people"] for event in request.emitted("ntf.instance.step_approved")]


def test_a_step_tells_its_people_once_it_is_approved_and_they_hear_the_outcome(world):
    request = world.file(TELLS_HR, named("fay"))
    assert told(request) == []
    assert told(request.do("max")) == [["hana", "hugo"]]
    request.move(TELLS_HR, named("finn")).do("finn", "reject")
    assert len(told(request)) == 1
    assert request.emitted("ntf.instance.completed")[0]["watchers"] == ["hana", "hugo"]


def test_a_step_that_is_skipped_or_rejected_tells_nobody(world):
    request = world.file(TELLS_HR | {"condition": "days > 3"}, TELLS_HR, context={"days": 1})
    assert told(request.do("max", "reject")) == []


def test_a_step_approved_by_filing_on_behalf_tells_them_too(world):
    assert told(world.file(TELLS_HR, initiator="max", on_behalf_mode="FULL")) == [["hana", "hugo"]]


def test_a_step_for_each_group_tells_when_the_last_is_approved(world):
    world.has_lines()
    world.heads["sales"] = "pia"
    heads = {name: BUDGET[name] for name in ("resolver", "resolver_args")}
    request = world.file(BUDGET | {"notify": [heads]}, context=claim(("eng", 1), ("sales", 2)))
    assert told(request.do("dana")) == []
    assert told(request.do("pia")) == [["dana", "pia"]]


def test_the_timeline_says_when_there_is_nobody_to_tell(world):
    world.change("fay", status="INACTIVE")
    request = world.file(MANAGER | {"notify": [named("fay")]}).do("max")
    assert [entry.reason for entry in request.entries("NOTIFIED")] == [
        "The step finds nobody to tell"
    ]


def test_a_preview_says_who_is_told(world):
    assert world.preview(world.file(TELLS_HR).chain)[0].notified == ["hana", "hugo"]


def test_only_approvers_and_admins_add_watchers(world):
    request = world.file(MANAGER, HR).do("max", "watch", person="pia").do("max")
    request.do("max", "watch", person="pia").do("ada", "watch", person="fay")
    assert request.instance.watching == ["pia", "fay"]
    for actor in ("eve", "pia"):
        with pytest.raises(Forbidden):
            request.do(actor, "watch", person="finn")
    for person in ("eve", "nobody"):
        with pytest.raises(Invalid):
            request.do("hana", "watch", person=person)


@pytest.mark.parametrize("actor", ["pia", "max", "ada"])
def test_who_ends_a_watch(world, actor):
    request = world.file(MANAGER).do("max", "watch", person="pia")
    with pytest.raises(Forbidden):
        request.do("eve", "unwatch", person="pia")
    assert request.do(actor, "unwatch", person="pia").instance.watching == []
    assert len(request.do(actor, "unwatch", person="pia").entries("UNWATCHED")) == 1
    with pytest.raises(Forbidden):
        request.do("eve", "unwatch", person="pia")

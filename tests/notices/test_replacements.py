"""Chains of replacements end the same way, whatever the order and grouping of their arrival."""

import random
import uuid
from itertools import permutations

import pytest

from ntf.notices.planning import replacements
from tests.support.notices import codes

CANCEL = "cancel "


async def arrive(desk, requests, order, together=()):
    """Returns the titles that stand, the unsent e-mails, and each request's outcome.

    Requests in `together` are planned in one batch with the next.
    """
    run = uuid.uuid4().hex[:8]
    ids = {}
    for name in order:
        if name.startswith(CANCEL):
            await desk.cancel(run + name.removeprefix(CANCEL))
            continue
        fields = requests[name]
        unique = {k: run + fields[k] for k in ("replaces", "occurrence", "subject") if k in fields}
        data = {"month": f"{run}/{name}"}
        ids[name] = await desk.submit(repeat_key=run + name, data=data, **fields | unique)
        if name not in together:
            await desk.relay()
    await desk.relay()

    def ours(titles):
        return sorted(title.rpartition("/")[2] for title in titles if run in title)

    unsent = [row.content["title"] for row in await desk.deliveries() if row.status == "PENDING"]
    shown = [item["title"] for item in (await desk.centre(limit=200))["items"]]
    outcomes = {name: (await desk.history(id))["outcome"] for name, id in ids.items()}
    return ours(shown), ours(unsent), outcomes


def chain(names, **shared):
    older = dict(zip(names[1:], names, strict=False))
    return {name: shared | ({"replaces": older[name]} if name in older else {}) for name in names}


@pytest.mark.parametrize(
    "shared",
    [{}, {"occurrence": "may"}, {"subject": "slip"}],
    ids=["plain", "occurrence", "folding"],
)
async def test_only_the_last_of_three_stands_in_every_order(desk, shared):
    for order in permutations("ABC"):
        for together in ((), order):
            outcomes = {"A": "REPLACED", "B": "REPLACED", "C": "ACCEPTED"}
            ended = await arrive(desk, chain("ABC", **shared), order, together)
            assert ended == (["C"], ["C"], outcomes), (order, together)


async def test_only_the_last_of_any_chain_stands_in_any_order_and_batches(desk):
    for seed in range(12):
        draw = random.Random(seed)
        names = "ABCDEF"[: draw.randint(4, 6)]
        shared = {field: "x" for field in ("occurrence", "subject") if draw.random() < 0.6}
        requests = chain(names, **shared)
        for name in names[:-1]:
            requests[name] |= draw.choice(
                [{}, {}, {"to": ["max"]}, {"not_before": "2999-01-01T00:00Z"}]
            )
        order = draw.sample(names, len(names))
        together = [name for name in names if draw.random() < 0.4]

        outcomes = dict.fromkeys(names, "REPLACED") | {names[-1]: "ACCEPTED"}
        ended = await arrive(desk, requests, order, together)
        assert ended == ([names[-1]], [names[-1]], outcomes), (seed, order, together, requests)


async def test_a_chain_is_followed_further_than_one_page(desk, monkeypatch):
    monkeypatch.setattr(replacements, "_LINKS_AT_ONCE", 2)
    requests = chain("ABCDEFG")
    for name in "BCDEF":
        requests[name] |= {"not_before": "2999-01-01T00:00Z"}
    shown, _, outcomes = await arrive(desk, requests, "ABCDEFG")
    assert (shown, list(outcomes.values())) == (["G"], ["REPLACED"] * 6 + ["ACCEPTED"])


async def test_cancelling_a_replacement_does_not_bring_back_what_it_replaced(desk):
    for order in permutations(["A", "B", "cancel B"]):
        ended = await arrive(desk, chain("AB"), order)
        assert ended == ([], [], {"A": "REPLACED", "B": "CANCELLED"}), order


async def test_a_replacement_that_is_cancelled_before_it_is_due_replaces_nothing(desk):
    requests = {"A": {}, "B": {"replaces": "A", "not_before": "2999-01-01T00:00Z"}}
    for order in permutations(["A", "B", "cancel B"]):
        ended = await arrive(desk, requests, order)
        assert ended == (["A"], ["A"], {"A": "ACCEPTED", "B": "CANCELLED"}), order


async def test_a_replacement_of_another_occurrence_is_refused_in_either_order(desk):
    await desk.declare(replacement_scope="OCCURRENCE")
    requests = {"A": {"occurrence": "may"}, "B": {"occurrence": "june", "replaces": "A"}}
    for order in permutations("AB"):
        ended = await arrive(desk, requests, order)
        assert ended == (["A"], ["A"], {"A": "ACCEPTED", "B": "INVALID"}), order


async def test_requests_that_replace_each_other_are_both_refused(desk):
    first = await desk.send(repeat_key="A", replaces="B")
    second = await desk.send(repeat_key="B", replaces="A")
    for request in (await desk.history(first["id"]), second):
        assert (request["outcome"], codes(request)) == ("INVALID", ["replacement_not_allowed"])
    assert await desk.titles() == []

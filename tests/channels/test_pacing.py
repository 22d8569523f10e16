"""The ledger's arithmetic, over spans of time that no test could wait for."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from ntf.channels.accounts.pacing import Ledger
from ntf.channels.provider import Pace

START = 1_800_000_000.5


def take(ledger, pace, now):
    ledger.expire(now)
    wait = ledger.wait(pace, now)
    if not wait:
        ledger.begin(pace, now)
    return wait


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 30) | st.floats(0, 30_000), min_size=20, max_size=100))
def test_no_minute_and_no_day_ever_holds_more_than_its_limit(gaps):
    ledger, pace, now, sent = Ledger(), Pace(per_minute=3, per_day=7), START, []
    for gap in gaps:
        now += gap
        if not take(ledger, pace, now):
            sent.append(now)
    assert all(late - early >= 60 for early, late in zip(sent, sent[3:], strict=False))
    assert all(late - early >= 86_400 for early, late in zip(sent, sent[7:], strict=False))


def test_a_turn_comes_when_the_ledger_says_it_will():
    ledger, pace = Ledger(), Pace(per_minute=1, per_day=2)
    take(ledger, pace, START)
    wait = take(ledger, pace, START + 10)
    assert 50 < wait < 55 and take(ledger, pace, START + 10 + wait) == 0
    assert take(ledger, pace, START + 86_399) == math.inf
    assert take(ledger, pace, START + 86_400 + 900) == 0


def test_the_connection_of_a_worker_that_died_is_freed():
    ledger, pace = Ledger(), Pace(connections=1)
    take(ledger, pace, START)
    assert take(ledger, pace, START + 60) and not take(ledger, pace, START + 76)

"""What is always true, whatever people, time and the directory do."""

from collections import Counter

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ntf.approvals.rules.facts import Holding
from ntf.approvals.writing.store import STATE
from ntf.errors import NtfError
from ntf.tenant_settings import TenantSettings
from tests.support.previews import assert_preview_comes_true
from tests.support.random_chains import chains, people
from tests.support.world import World

days = st.integers(1, 6).map(lambda days: {"days": days})
request_types = st.sampled_from([None, ("leave",), ("claim",)])
decisions = st.sampled_from(["approve"] * 6 + ["send_back", "reject"])


class Approvals(RuleBasedStateMachine):
    @initialize(data=st.data(), chain=chains, requester=people, context=days)
    def file(self, data, chain, requester, context):
        self.world = World()
        self.request, self.seen = (
            self.world.file(**self.filing(data, chain, requester, context)),
            [],
        )

    @precondition(lambda self: self.request.status.final)
    @rule(data=st.data(), chain=chains, requester=people, context=days)
    def file_another(self, data, chain, requester, context):
        if self.world.facts.active(requester):
            filing = self.filing(data, chain, requester, context)
            self.request, self.seen = self.world.file(**filing), []

    def filing(self, data, chain, requester, context):
        """Filed by the requester, or by someone who may file for them, often as a delegate."""
        facts = self.world.facts
        others = [person for person in (*facts.managers(requester), "ada") if facts.active(person)]
        initiator = data.draw(st.sampled_from([*others, requester]))
        for delegator in data.draw(st.lists(people, max_size=3)):
            self.world.delegate(delegator, initiator, data.draw(request_types))
        return {"chain": chain, "by": requester, "initiator": initiator, "context": context}

    @rule(data=st.data(), chain=chains, requester=people, context=days)
    def a_preview_agrees_with_the_real_route(self, data, chain, requester, context):
        if self.world.facts.active(requester):
            assert_preview_comes_true(self.world, **self.filing(data, chain, requester, context))

    def attempt(self, *args, **fields):
        before = STATE.dump_json(self.request.instance)
        try:
            self.request.do(*args, **fields)
        except NtfError:
            assert STATE.dump_json(self.request.instance) == before, "a refusal changed something"
            return False
        return True

    @precondition(lambda self: self.request.holders)
    @rule(data=st.data(), decision=decisions)
    def someone_decides(self, data, decision):
        task = data.draw(st.sampled_from(self.request.instance.tasks))
        able = self.request.change().who_can_act(task.assignee)
        actor = data.draw(st.sampled_from(list(able)) | people)
        assert self.attempt(actor, decision, task_id=task.id) == (actor in able)
        assert not self.attempt(actor, decision, task_id=task.id), "a repeat was taken"

    @rule(
        move=st.sampled_from(["edit", "resubmit", "resubmit", "withdraw"]),
        context=days,
        own=st.booleans(),
    )
    def the_requester_moves(self, move, context, own):
        instance = self.request.instance
        self.attempt(instance.requester if own else instance.initiator, move, context=context)

    @rule(repair=st.sampled_from(["reassign", "assign"]), to=people)
    def an_admin_repairs(self, repair, to):
        self.attempt("ada", repair, task_of=(self.request.holders or [None])[-1], to=to)

    @rule(hours=st.sampled_from([1, 24, 48, 200]))
    def time_passes(self, hours):
        self.request.wait(hours=hours)

    @rule(delegator=people, delegate=people, types=request_types)
    def someone_delegates(self, delegator, delegate, types):
        self.world.delegate(delegator, delegate, types)

    @rule(person=people, status=st.sampled_from(["ACTIVE", "INACTIVE"]))
    def someone_leaves_or_returns(self, person, status):
        self.world.change(person, status=status)
        self.request.tick()

    @rule(person=people, manager=people)
    def someone_moves(self, person, manager):
        if person not in (manager, *self.world.facts.managers(manager)):
            self.world.change(person, manager=manager)
            self.request.tick()

    @rule(barred=st.booleans())
    def reports_are_barred_as_delegates_or_not(self, barred):
        self.world.settings = TenantSettings.model_validate({"delegation.bar_reports": barred})

    @rule(person=people)
    def a_role_comes_or_goes(self, person):
        self.world.holdings = list(set(self.world.holdings) ^ {Holding(person, "hr_manager")})
        self.request.tick()

    @invariant()
    def the_requester_never_decides_and_nobody_fills_two_seats(self):
        instance = self.request.instance
        verdicts = [
            e for e in self.request.timeline if e.kind in ("APPROVED", "REJECTED", "SENT_BACK")
        ]
        assert instance.requester not in {entry.actor for entry in verdicts} | set(
            self.request.able
        )
        seats = Counter(
            (entry.revision, entry.step, entry.actor) for entry in verdicts if entry.actor
        )
        assert set(seats.values()) <= {1}

    @invariant()
    def a_closed_instance_has_no_task_and_no_deadline(self):
        if self.request.status != "RUNNING":
            assert self.request.instance.deadline is None
            assert all(task.closed_at for task in self.request.tasks.values())

    @invariant()
    def a_running_instance_has_someone_for_every_open_seat_and_a_clock_unless_stuck(self):
        if self.request.status == "RUNNING":
            instance, change = self.request.instance, self.request.change()
            assert instance.open_seats
            assert all(
                change.who_can_act(seat.owner) and seat.tasks for seat in instance.open_seats
            )
            assert instance.deadline or instance.stuck

    @invariant()
    def approval_takes_every_applicable_step_of_the_current_revision(self):
        instance = self.request.instance
        if instance.status == "APPROVED":
            entries = [
                e for e in self.request.entries("APPROVED") if e.revision == instance.revision
            ]
            assert {entry.step for entry in entries} == set(instance.applicable_steps)
            for number, count in Counter(entry.step for entry in entries if entry.person).items():
                assert count >= (self.request.chain.steps[number - 1].quorum or 1)

    @invariant()
    def looking_again_changes_nothing(self):
        before = STATE.dump_json(self.request.instance)
        assert STATE.dump_json(self.request.tick().instance) == before

    @invariant()
    def the_timeline_only_grows_and_explains_itself(self):
        timeline = self.request.timeline
        assert timeline[: len(self.seen)] == self.seen
        assert [entry.seq for entry in timeline] == list(range(1, len(timeline) + 1))
        unasked = ("SKIPPED", "EXCLUDED", "FALLBACK", "BLOCKED", "ASSIGNED", "UNASSIGNED")
        assert all(entry.reason for entry in timeline if entry.auto or entry.kind in unasked)
        self.seen = list(timeline)


TestApprovals = Approvals.TestCase
TestApprovals.settings = settings(
    max_examples=150,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

"""What is always true, whatever people, time and the directory do."""

from collections import Counter
from decimal import Decimal

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ntf.approvals.rules.commands import cuts
from ntf.approvals.rules.facts import Holding
from ntf.approvals.writing.store import STATE
from ntf.errors import NtfError
from ntf.tenant_settings import TenantSettings
from tests.support.policies import GRADES, LIMITS
from tests.support.previews import assert_preview_comes_true
from tests.support.random_chains import chains, claims, grades, people, policies
from tests.support.world import World

days = st.integers(1, 6).map(lambda days: {"days": days})
request_types = st.sampled_from([None, ("leave",), ("claim",)])
decisions = st.sampled_from(["approve"] * 6 + ["send_back", "reject"])


class Approvals(RuleBasedStateMachine):
    """On the chains of the first release, which are stored in its form."""

    chains, contexts = chains, days

    def make_world(self):
        return World()

    @initialize(data=st.data(), requester=people)
    def file(self, data, requester):
        self.world = self.make_world()
        self.request, self.seen = self.world.file(**self.filing(data, requester)), []

    @precondition(lambda self: self.request.status.final)
    @rule(data=st.data(), requester=people)
    def file_another(self, data, requester):
        if self.world.facts.active(requester):
            filing = self.filing(data, requester)
            self.request, self.seen = self.world.file(**filing), []

    def filing(self, data, requester):
        """Filed by the requester, or by someone who may file for them, often as a delegate."""
        facts, chain, context = self.world.facts, data.draw(self.chains), data.draw(self.contexts)
        others = [person for person in (*facts.managers(requester), "ada") if facts.active(person)]
        initiator = data.draw(st.sampled_from([*others, requester]))
        for delegator in data.draw(st.lists(people, max_size=3)):
            self.world.delegate(delegator, initiator, data.draw(request_types))
        return {"chain": chain, "by": requester, "initiator": initiator, "context": context}

    @rule(data=st.data(), requester=people)
    def a_preview_agrees_with_the_real_route(self, data, requester):
        if self.world.facts.active(requester):
            assert_preview_comes_true(self.world, **self.filing(data, requester))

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
        able = self.request.change().able(task)
        actor = data.draw(st.sampled_from(list(able)) | people)
        allowed = actor in able and not (task.waiting_for and decision == "approve")
        assert self.attempt(actor, decision, task_id=task.id) == allowed
        assert not self.attempt(actor, decision, task_id=task.id), "a repeat was taken"

    @rule(
        move=st.sampled_from(["edit", "resubmit", "resubmit", "withdraw"]),
        data=st.data(),
        own=st.booleans(),
    )
    def the_requester_moves(self, move, data, own):
        instance, context = self.request.instance, data.draw(self.contexts)
        self.attempt(instance.requester if own else instance.initiator, move, context=context)

    @rule(repair=st.sampled_from(["reassign", "assign"]), to=people)
    def an_admin_repairs(self, repair, to):
        blocked = [at for at in self.request.instance.open_steps if at.blocked_reason]
        which = {"step": blocked[-1].step, "group": blocked[-1].group_key} if blocked else {}
        self.attempt("ada", repair, task_of=(self.request.holders or [None])[-1], to=to, **which)

    @precondition(lambda self: self.request.holders)
    @rule(data=st.data(), to=st.none() | people)
    def someone_asks(self, data, to):
        instance = self.request.instance
        task = data.draw(st.sampled_from(instance.tasks))
        able = self.request.change().able(task)
        actor, asked = data.draw(st.sampled_from(list(able)) | people), to or instance.requester
        allowed = actor in able and asked != actor and self.world.facts.active(asked)
        seat = next(seat for seat in instance.open_seats if task in seat.tasks)
        allowed, before = allowed and len(seat.questions) < 5, self.request.able
        assert self.attempt(actor, "ask", task_id=task.id, to=to) == allowed
        assert set(self.request.able) <= set(before), "a question gave the right to decide"

    @precondition(lambda self: self.request.instance.questions)
    @rule(data=st.data(), command=st.sampled_from(["answer", "withdraw_question"]))
    def someone_ends_a_question(self, data, command):
        question = data.draw(st.sampled_from(self.request.instance.questions))
        holder = self.request.tasks[question.task_id].assignee
        may = [question.person] if command == "answer" else [question.asker, holder]
        actor, approvals = data.draw(st.sampled_from(may) | people), self.since_routed("APPROVED")
        assert self.attempt(actor, command, question_id=question.id) == (actor in may)
        assert self.since_routed("APPROVED") == approvals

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

    def since_routed(self, *kinds):
        """Entries since the request was last put at the top of its chain."""
        timeline = self.request.timeline
        top = max(e.seq for e in timeline if e.kind in ("STARTED", "REVISED", "MOVED"))
        return [entry for entry in timeline[top:] if entry.kind in kinds]

    @invariant()
    def the_requester_never_decides_and_nobody_fills_two_seats(self):
        instance = self.request.instance
        verdicts = self.since_routed("APPROVED", "KEPT", "REJECTED", "SENT_BACK")
        assert instance.requester not in {*(e.actor for e in verdicts), *self.request.able}
        seats = Counter((e.step, e.group, e.actor) for e in verdicts if e.actor)
        assert set(seats.values()) <= {1}

    @invariant()
    def a_closed_instance_has_no_task_and_no_deadline(self):
        if self.request.status not in ("RUNNING", "BLOCKED"):
            assert self.request.instance.deadline is None
            assert all(task.closed_at for task in self.request.tasks.values())

    @invariant()
    def an_open_step_is_blocked_or_has_someone_for_every_seat_and_a_clock_unless_stuck(self):
        instance, change = self.request.instance, self.request.change()
        assert bool(instance.open_steps) == (instance.status in ("RUNNING", "BLOCKED"))
        assert (instance.status == "BLOCKED") == bool(instance.blocked_reason)
        for at in instance.open_steps:
            assert bool(at.tasks) != bool(at.blocked_reason)
            for seat in [] if at.blocked_reason else at.unfilled:
                if seat.vacant:
                    continue
                assert seat.tasks and change.able(seat.tasks[0])
                assert bool(seat.due_at or seat.timed_out) != bool(seat.waiting_for)

    @invariant()
    def approval_takes_every_applicable_step_of_the_current_revision(self):
        instance = self.request.instance
        if instance.status == "APPROVED":
            entries = [e for e in self.since_routed("APPROVED", "KEPT") if not e.added]
            assert {entry.step for entry in entries} == set(instance.applicable_steps)
            assert {(e.step, e.group) for e in entries} >= {
                (p.step, p.group) for p in instance.parts
            }
            for number, count in Counter(entry.step for entry in entries if entry.person).items():
                assert count >= (self.request.chain.step(number).quorum or 1)

    @invariant()
    def nothing_approves_a_step_automatically_while_it_has_an_open_question(self):
        open_in = {}
        for entry in self.request.timeline:
            if entry.kind == "ASKED":
                open_in[entry.question_id] = entry.step_id
            elif entry.question_id:
                del open_in[entry.question_id]
            elif entry.kind == "APPROVED" and entry.auto:
                assert entry.step_id not in open_in.values()
        instance = self.request.instance
        assert set(open_in) == {question.id for question in instance.questions}
        assert all(self.world.facts.active(question.person) for question in instance.questions)
        for seat in instance.open_seats:
            assert sum((p.end - p.start).total_seconds() for p in seat.pauses) <= 72 * 3600
            assert seat.questions or all(pause.end <= self.world.now for pause in seat.pauses)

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


def exact(number):
    return Decimal(str(number))


class Policies(Approvals):
    """On chains with limits, branches, groups and cuts, whose requests are edited and moved."""

    chains, contexts = policies, claims

    def make_world(self):
        world = World()
        world.has_lines()
        world.heads |= {"sales": "pia"}
        for person in world.people:
            world.set(person, grade=GRADES.get(person, "none"), partner="hugo")
        world.set("hana", grade="M2")
        self.limits_at = {}  # by a timeline entry: everyone's limit when it was written
        return world

    @precondition(lambda self: self.request.holders)
    @rule(data=st.data(), amount=st.sampled_from([0, 0.05, 19_999.99, 10**6]))
    def someone_cuts_a_line(self, data, amount):
        change = self.request.change()
        task = data.draw(st.sampled_from(change.instance.tasks))
        line = data.draw(st.sampled_from(change.instance.approved_lines))
        at = change.instance.step_of(task)
        allowed = cuts.may_cut(change, at) and amount <= line.approved and not task.waiting_for
        centres = {item["id"]: item["centre"] for item in change.instance.context["lines"]}
        allowed = allowed and at.group_key in (None, centres[line.id])
        cut = [{"id": line.id, "amount": amount}]
        assert self.attempt(task.assignee, task_id=task.id, lines=cut) == allowed

    @rule(note=st.sampled_from(["a", "b"]), days=st.sampled_from([None, None, 1, 6]))
    def the_requester_mends_a_typo(self, note, days):
        instance = self.request.instance
        context = instance.context | {"note": note, "days": days or instance.context["days"]}
        self.attempt(instance.requester, "edit", context=context)

    @rule(data=st.data())
    def an_admin_moves_it(self, data):
        chain = data.draw(self.chains | st.just(self.request.chain))
        before = STATE.dump_json(self.request.instance)
        try:
            assert not self.request.move(chain=chain).status.final
        except NtfError:
            assert STATE.dump_json(self.request.instance) == before

    @precondition(lambda self: self.request.holders)
    @rule(data=st.data(), person=people, when=st.sampled_from(["BEFORE", "AFTER"]))
    def someone_adds_an_approver(self, data, person, when):
        task = data.draw(st.sampled_from(self.request.instance.tasks))
        actor = data.draw(st.sampled_from(list(self.request.change().able(task))))
        if self.attempt(actor, "add_approver", task_id=task.id, person=person, when=when):
            assert self.request.chain.step(task.step).can_add
            assert person in self.request.holders or self.request.status == "BLOCKED"

    @precondition(lambda self: any(at.open_added for at in self.request.instance.open_steps))
    @rule()
    def an_added_approver_leaves(self):
        seat = next(seat for seat in self.request.instance.open_seats if seat.added)
        self.world.change(seat.owner, status="INACTIVE")
        assert seat.owner not in self.request.tick().holders

    @rule(actor=people, command=st.sampled_from(["watch", "watch", "unwatch"]), person=people)
    def someone_watches_or_stops(self, actor, command, person):
        before = self.request.able
        if self.attempt(actor, command, person=person):
            assert self.request.instance.watching.count(person) == (command == "watch")
        assert self.request.able == before

    @invariant()
    def a_task_waits_only_for_someone_who_is_being_asked(self):
        for at in self.request.instance.open_steps:
            before = {task.assignee for task in at.tasks if task.added_by}
            assert {task.waiting_for for task in at.tasks} <= {None, *before}

    @invariant()
    def approval_takes_everyone_who_was_added_after_and_at_most_five_are_added(self):
        instance = self.request.instance
        entries = [e for e in self.request.timeline if e.revision == instance.revision]
        assert sum(entry.kind == "ADDED" for entry in entries) <= 5
        if instance.status == "APPROVED":
            after = Counter(entry.kind for entry in entries if entry.added == "AFTER")
            assert after["ADDED"] == after["APPROVED"]

    @rule(person=people, grade=grades, partner=people)
    def someones_fields_change(self, person, grade, partner):
        self.world.set(person, grade=grade, partner=partner)
        self.request.tick()

    @invariant()
    def nothing_is_approved_beyond_the_limit_of_those_who_approved_it(self):
        instance, chain = self.request.instance, self.request.chain
        now = {id: LIMITS.get(p.attributes["grade"], 0) for id, p in self.world.people.items()}
        for entry in self.request.timeline:
            self.limits_at.setdefault((instance.id, entry.seq), now)
        ended = instance.applicable_steps if instance.status == "APPROVED" else instance.ended
        for number in set(ended) & set(instance.applicable_steps):
            if chain.step(number).limited:
                approvals = [e for e in self.since_routed("APPROVED", "KEPT") if e.step == number]
                approvals = [entry for entry in approvals if not entry.added]
                above = set(self.world.facts.managers(instance.requester)) | self.ever_above
                # A delegate's own limit counts only if they are the requester's manager too.
                limits = [
                    self.limits_at[instance.id, e.seq][person]
                    for e in approvals
                    for person in {e.acting_for or e.actor} | ({e.actor} & above)
                ]
                assert max(limits) >= instance.context["total"]
        self.ever_above |= set(self.world.facts.managers(instance.requester))

    ever_above = frozenset()

    @invariant()
    def a_join_happens_exactly_once(self):
        instance, chain = self.request.instance, self.request.chain
        open_parts = [(at.step, at.group) for at in instance.open_steps]
        assert len(set(open_parts)) == len(open_parts)
        assert len(set(instance.ended)) == len(instance.ended)
        entries = self.since_routed("ASSIGNED", "APPROVED", "KEPT", "SKIPPED", "BLOCKED")
        for index, entry in enumerate(entries):
            assert not chain.waits_for[entry.step] & {later.step for later in entries[index:]}
        for at in instance.open_steps:
            assert chain.waits_for[at.step] <= set(instance.ended)
            assert at.step not in instance.ended
        assert len(self.request.entries("COMPLETED")) == instance.status.final

    @invariant()
    def the_approved_amount_is_the_sum_of_the_lines_and_never_above_the_claim(self):
        instance = self.request.instance
        if instance.status in ("RUNNING", "BLOCKED", "APPROVED"):
            wanted = {line["id"]: line["amount"] for line in instance.context["lines"]}
            claimed = sum(map(exact, wanted.values()))
            for entry in self.request.entries("APPROVED"):
                if entry.revision == instance.revision:
                    wanted |= {line.id: line.approved for line in entry.lines or ()}
            assert {line.id: line.approved for line in instance.approved_lines} == wanted
            assert exact(instance.approved_amount) == sum(map(exact, wanted.values())) <= claimed

    @invariant()
    def a_kept_approval_was_of_a_claim_that_differs_only_harmlessly(self):
        timeline, now = self.request.timeline, self.request.instance.context
        contexts = {entry.revision: entry.context for entry in timeline if entry.context}
        for entry in self.since_routed("KEPT"):
            seen = contexts[entry.approved_revision]
            assert (now["days"], len(now["lines"])) == (seen["days"], len(seen["lines"]))
            for line, was in zip(now["lines"], seen["lines"], strict=True):
                assert line["centre"] == was["centre"] and line["amount"] <= was["amount"]
            given = (e for e in timeline if e.kind == "APPROVED")
            assert (entry.approved_revision, entry.step_id, entry.actor) in {
                (e.revision, e.step_id, e.actor) for e in given
            }

    @invariant()
    def different_person_holds_across_branches(self):
        chain, given = self.request.chain, self.since_routed("APPROVED", "KEPT")
        for index, entry in enumerate(given):
            # Filing on behalf in FULL takes no seat.
            for other in given[:index] if entry.actor and entry.person else ():
                if other.actor == entry.actor and other.step != entry.step:
                    beside = chain.side_by_side(other.step, entry.step)
                    rules = [chain.step(e.step).same_approver for e in (entry, other)[: 1 + beside]]
                    assert "DIFFERENT_PERSON" not in rules


TestApprovals, TestPolicies = Approvals.TestCase, Policies.TestCase
TestApprovals.settings = TestPolicies.settings = settings(
    max_examples=100,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

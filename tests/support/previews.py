"""Holding a preview against what then really happens."""

from ntf.approvals.rules.steps import seats_needed


def assert_preview_comes_true(world, **filing):
    """Has the lowest open step's owners approve, until there is a choice of who approves."""
    previewed, request = world.preview(**filing), world.file(**filing)
    parts = {(p.step, p.group): p for step in previewed for p in step.groups or [step]}
    opened = set()
    while open_steps := request.instance.open_steps:
        for at in open_steps:
            shown, owners = parts[at.step, at.group], [seat.owner for seat in at.seats]
            assert shown.blocked or not at.blocked_reason
            if request.chain.step(at.step).limited:
                assert set(owners) <= set(shown.approvers)
            elif (at.step, at.group) not in opened and not _side_by_side(request, at.step):
                assert owners == shown.approvers
            opened.add((at.step, at.group))
        at, step = open_steps[0], request.chain.step(open_steps[0].step)
        choice = len(at.open_seats) > 1 if step.limited else len(at.seats) > seats_needed(step, at)
        if at.blocked_reason or choice:
            break
        request.do(at.open_seats[0].owner, task_id=at.open_seats[0].tasks[0].id)
    else:
        assert request.status == "APPROVED"

    pending = {(at.step, at.group) for at in open_steps}
    for key, shown in parts.items():
        entries = [entry for entry in request.timeline if (entry.step, entry.group) == key]
        kinds = {entry.kind for entry in entries}
        assert entries or open_steps, "a previewed step never came"
        if not entries or (key in pending and key != (at.step, at.group)):
            continue
        approvals = [entry for entry in entries if entry.kind == "APPROVED"]
        assert shown.applies == ("SKIPPED" not in kinds)
        assert shown.automatic == [entry.actor for entry in approvals if entry.auto]
        assert shown.blocked == ("BLOCKED" in kinds)
        if not _side_by_side(request, shown.step):
            assert shown.fallback == ("FALLBACK" in kinds)
            assert shown.left_out == {e.person: e.reason for e in entries if e.kind == "EXCLUDED"}
            assert {entry.person for entry in approvals} - {None} <= set(shown.approvers)


def _side_by_side(request, number):
    """An approval in another branch can empty a seat, even within one command."""
    return any(request.chain.side_by_side(number, other) for other in request.chain.waits_for)

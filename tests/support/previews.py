"""Holding a preview against what then really happens."""


def assert_preview_comes_true(world, **filing):
    """Has each seat's owner approve, until there is a choice of who approves."""
    previewed, request = world.preview(**filing), world.file(**filing)
    for shown in previewed:
        instance = request.instance
        entries = [entry for entry in request.timeline if entry.step == shown.step]
        approvals = [entry for entry in entries if entry.kind == "APPROVED"]
        assert shown.applies == all(entry.kind != "SKIPPED" for entry in entries)
        assert shown.automatic == [entry.actor for entry in approvals if entry.auto]
        assert shown.fallback == any(entry.kind == "FALLBACK" for entry in entries)
        assert shown.left_out == {e.person: e.reason for e in entries if e.kind == "EXCLUDED"}
        assert shown.blocked == (instance.step == shown.step and request.status == "BLOCKED")
        if instance.step != shown.step:
            assert {entry.person for entry in approvals} - {None} <= set(shown.approvers)
            continue
        assert shown.approvers == [seat.owner for seat in instance.seats]
        step = request.chain.steps[shown.step - 1]
        if shown.blocked or (step.mode != "ALL" and len(shown.approvers) > (step.quorum or 1)):
            return
        for seat in instance.open_seats:
            request.do(seat.owner)
    assert request.status == "APPROVED"

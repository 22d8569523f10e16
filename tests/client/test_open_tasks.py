"""What `open_tasks` says of chains and callers that the stand-in does not model."""

from ntf_client import Approvals
from tests.support.desk import Desk, named, ok


async def test_it_tells_one_persons_tasks_apart_and_sees_a_decision_made_elsewhere(org):
    desk = Desk(org, await org.service())
    await desk.register("trip", lines={"field": "items", "amount": "amount"})
    await desk.chain(named("max", per="centre"), key="trip")
    trip = Approvals(desk.temporal, desk.org.tenant, "trip")
    items = [{"centre": "Sales", "amount": 1}, {"centre": "Legal", "amount": 2}]
    await trip.start("1", requester="eve", context={"items": items})

    tasks = {task.group: task for task in await trip.open_tasks("1")}
    ok(await desk.call("max", "POST", f"/tasks/{tasks['Sales'].id}/approve"))

    assert await trip.open_tasks("1") == [tasks["Legal"]]
    assert (await trip.approve("1", actor="max", task_id=tasks["Legal"].id)).status == "APPROVED"

"""The same two-step approval on DBOS and on SpiffWorkflow, beside NTF, on the same PostgreSQL.

Both run inside this process, so they pay for no server and no network hop. Neither finds
approvers, checks who may act, or keeps a timeline or notices. SpiffWorkflow also has no durable
timer, and loses its handler call if the process dies.

python -m benchmarks.peers [APPROVALS_PER_ROUND] [ROUNDS]
"""

import asyncio
import statistics
import sys
from typing import Any

import sqlalchemy as sa
from dbos import DBOS
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from benchmarks import bare
from benchmarks.approvals import APPROVERS, Journey, new_request, rate, running

PROCESS = """
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="all">
  <process id="leave" isExecutable="true">
    <startEvent id="start"/> <userTask id="manager"/> <userTask id="hr"/> <endEvent id="end"/>
    <exclusiveGateway id="long" default="short"/>
    <sequenceFlow id="filed" sourceRef="start" targetRef="manager"/>
    <sequenceFlow id="approved" sourceRef="manager" targetRef="long"/>
    <sequenceFlow id="short" sourceRef="long" targetRef="end"/>
    <sequenceFlow id="to_hr" sourceRef="long" targetRef="hr">
      <conditionExpression>days > 5</conditionExpression>
    </sequenceFlow>
    <sequenceFlow id="done" sourceRef="hr" targetRef="end"/>
  </process>
</definitions>
"""
_LOAD = sa.text("SELECT actor FROM public.bare WHERE id = :id FOR UPDATE")


def on_dbos(engine: AsyncEngine) -> Journey:
    @DBOS.step()
    async def save(subject: str, actor: str) -> None:
        async with engine.begin() as connection:
            await connection.execute(bare.SAVE, {"id": subject, "actor": actor})

    @DBOS.step()
    async def on_approved() -> str:
        return "APPROVED"

    @DBOS.workflow()
    async def approval(request: dict[str, Any]) -> str:
        await save(request["subject"], request["requester"])
        for step in APPROVERS:
            await save(request["subject"], await DBOS.recv_async(step, timeout_seconds=3600))
            await DBOS.set_event_async(step, "saved")
        return await on_approved()

    async def journey(_: float) -> float:
        run = await DBOS.start_workflow_async(approval, new_request())
        for actor in APPROVERS:
            await DBOS.send_async(run.workflow_id, actor, actor)
            await DBOS.get_event_async(run.workflow_id, actor)
        assert await run.get_result() == "APPROVED"
        return 0

    return journey


def on_spiff(engine: AsyncEngine) -> Journey:
    parser, serializer = BpmnParser(), BpmnWorkflowSerializer()
    parser.add_bpmn_str(PROCESS)
    spec = parser.get_spec("leave")

    async def journey(_: float) -> float:
        request, flow = new_request(), BpmnWorkflow(spec)
        key = {"id": request["subject"]}
        flow.do_engine_steps()
        async with engine.begin() as connection:
            await connection.execute(bare.SAVE, key | {"actor": serializer.serialize_json(flow)})
        for actor in APPROVERS:
            async with engine.begin() as connection:
                flow = serializer.deserialize_json(await connection.scalar(_LOAD, key))
                task = flow.get_next_task(state=TaskState.READY, manual=True)
                task.data |= request["context"] | {"actor": actor}
                task.run()
                flow.do_engine_steps()
                saved = serializer.serialize_json(flow)
                await connection.execute(bare.SAVE, key | {"actor": saved})
        assert flow.is_completed()
        return 0

    return journey


async def main(count: int = 100, rounds: int = 3) -> None:
    async with running() as (ntf, journeys):
        url = ntf.stack.owner_url.replace("postgresql://", "postgresql+psycopg://")
        engine = create_async_engine(url, pool_size=10, max_overflow=10)
        DBOS(config={"name": "peers", "system_database_url": url, "log_level": "ERROR"})
        ways = {"NTF": journeys.client, "DBOS": on_dbos(engine), "SpiffWorkflow": on_spiff(engine)}
        DBOS.launch()
        for way in ways.values():
            await rate(ntf, way, 30)
        rates = [[await rate(ntf, way, count) for way in ways.values()] for _ in range(rounds)]
        DBOS.destroy()
        await engine.dispose()
    medians = [statistics.median(of) for of in zip(*rates, strict=True)]
    for name, per_second in zip(ways, medians, strict=True):
        print(f"{name}: {per_second:.1f} a second ({per_second / medians[0]:.2f} times NTF)")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))

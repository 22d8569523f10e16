"""`ntf api`, `ntf worker` and `ntf doctor` as real processes, on an installation of their own."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psycopg
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from cli.dev.servers.server import start_all, stop_all
from ntf import temporal
from ntf.access import tokens
from ntf.db import Database
from ntf.tenants import NewTenant, create_tenant
from ntf_client import Approvals
from tests.support.commands import run_ntf
from tests.support.waiting import eventually


@pytest.fixture
def collector():
    """An OpenTelemetry collector that keeps what it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.exports.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.exports = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def spans_in(collector):
    return [
        span
        for export in map(ExportTraceServiceRequest.FromString, collector.exports)
        for scope in export.resource_spans[0].scope_spans
        for span in scope.spans
    ]


async def admin_token(installation):
    db = Database(installation["NTF_DATABASE_URL"])
    async with db.tenant("system") as tx:
        token = await tokens.mint(tx, service="test", roles=["hr_admin"])
    await db.aclose()
    return token


async def test_the_api_finishes_a_request_in_hand_and_logs_and_traces_it_without_its_url(
    installation, service, collector
):
    traced = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    api = service("api", installation | traced | {"NTF_SHUTDOWN_SECONDS": "60"})
    api.start()
    token = await admin_token(installation)
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)

    async def log_says_it_is_stopping():
        return "finishing" in api.log.read_text()

    with psycopg.connect(installation["NTF_DATABASE_OWNER_URL"]) as blocker:

        async def request_is_waiting():
            return blocker.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount

        blocker.execute("LOCK ntf.people")
        url = f"{api.url}/v1/ntf/people/private-id?private=query"
        request = asyncio.create_task(http.put(url, json={"name": "Eve"}))
        await eventually(request_is_waiting)
        stopping = asyncio.create_task(asyncio.to_thread(api.stop))
        await eventually(log_says_it_is_stopping)

    assert (await request).is_success
    await stopping
    lines = [json.loads(line) for line in api.log.read_text().splitlines()]
    [logged] = [line for line in lines if line.get("method") == "PUT"]
    assert logged["route"].startswith("/v1/ntf/people/{id")
    assert lines[-1]["message"] == "ntf-api has stopped"
    assert logged["trace_id"] in {span.trace_id.hex() for span in spans_in(collector)}
    for output in (api.log.read_bytes(), b"".join(collector.exports)):
        assert b"private" not in output
        assert token.encode() not in output


async def test_an_approval_is_traced_into_the_worker_and_encrypted_in_history(
    installation, service, collector
):
    key = "k" * 32
    variables = installation | {
        "NTF_PAYLOAD_KEYS": key,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
    }
    api, worker = processes = service("api", variables), service("worker", variables)
    await asyncio.to_thread(start_all, processes)
    db = Database(installation["NTF_DATABASE_URL"])
    await create_tenant(db, NewTenant(key="acme", admin="ada"))
    async with db.tenant("acme") as tx:
        headers = {"Authorization": f"Bearer {await tokens.mint(tx, person='ada')}"}
    await db.aclose()
    address = installation["TEMPORAL_ADDRESS"], installation["TEMPORAL_NAMESPACE"]
    module = await temporal.connect(*address, payload_keys=[key])

    start = {"request_type": "leave", "subject": "1", "requester": "ada", "title": "For surgery"}
    async with httpx.AsyncClient(base_url=api.url, headers=headers, timeout=60) as http:

        async def started():
            answer = await http.post("/v1/ntf/instances", json=start | {"context": {"days": 2}})
            return answer.is_success

        await eventually(started)
    result = await Approvals(module, "acme", "leave").withdraw("1", actor="ada", comment="surgery")
    history = await module.get_workflow_handle("acme/leave/1").fetch_history()
    await asyncio.to_thread(stop_all, processes)

    assert result.status == "CANCELLED"
    stored = b"".join(event.SerializeToString() for event in history.events)
    assert b"binary/encrypted" in stored
    assert b"surgery" not in stored
    spans = spans_in(collector)
    posts = {span.trace_id for span in spans if span.name == "POST /v1/ntf/instances"}
    assert "RunActivity:apply_to_instance" in {s.name for s in spans if s.trace_id in posts}
    assert all(json.loads(line)["level"] for line in worker.log.read_text().splitlines())


def test_the_api_refuses_a_database_that_was_not_upgraded(empty_installation, stack):
    done = run_ntf("api", "--port", stack.ports.reserve(), **empty_installation)

    assert done.returncode == 1
    assert done.stderr.endswith("Run `ntf db upgrade`.\n")


def test_the_api_starts_during_an_outage_and_says_that_it_is_not_ready(
    installation, service, stack
):
    nowhere = f"127.0.0.1:{stack.ports.reserve()}"
    down = {"NTF_DATABASE_URL": f"postgresql://{nowhere}/ntf", "TEMPORAL_ADDRESS": nowhere}
    api = service("api", installation | down)
    api.start()

    with httpx.Client(base_url=api.url, timeout=30) as http:
        assert http.get("/healthz").status_code == 200
        assert http.get("/readyz").status_code == 503
        assert http.get("/readyz").json()["unreachable"] == ["PostgreSQL", "Temporal"]
        assert "ntf_database_up 0.0" in http.get("/metrics").text


def test_doctor_fails_until_a_worker_has_prepared_and_serves_the_namespace(installation, service):
    before = run_ntf("doctor", **installation)
    worker = service("worker", installation)
    worker.start()
    assert httpx.get(f"{worker.url}/readyz", timeout=30).status_code == 200
    after = run_ntf("doctor", **installation)

    assert before.returncode == 1
    failures = [line for line in before.stdout.splitlines() if line.startswith("FAIL")]
    assert len(failures) == 2
    assert "search-attribute create --name NtfTenant" in failures[0]
    assert "Start `ntf worker`" in failures[1]
    assert after.returncode == 0, after.stdout

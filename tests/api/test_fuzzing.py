"""Schemathesis over the whole OpenAPI document. Set FUZZ_EXAMPLES for a longer search."""

import os
import socket
from contextlib import suppress

import httpx
import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from ntf.access.permissions import SERVICE_ROLES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))


@pytest.fixture
def no_network(furnished, idle_furnished, monkeypatch):
    """Generated hosts must reach nothing. PostgreSQL's and Temporal's drivers do not use these."""

    def refuse(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "this test has no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket.socket, "connect_ex", refuse)


def cases_for(operation):
    cases = []
    for mode in GenerationMode:

        @seed(7)
        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            database=None,
            deadline=None,
        )
        @given(operation.as_strategy(generation_mode=mode))
        def collect(case):
            cases.append(case)

        # An operation with no input has no invalid input either.
        with suppress(Unsatisfiable, schemathesis.core.control.SkipTest):
            collect()
    return cases


async def send(client, case):
    options = case.as_transport_kwargs(base_url="http://127.0.0.1")
    request = requests.Request(**options).prepare()
    headers = {k: v.encode() for k, v in request.headers.items() if k.lower() != "authorization"}
    return await client.request(request.method, request.url, content=request.body, headers=headers)


@pytest.mark.timeout(300 * EXAMPLES)
async def test_no_generated_request_is_a_server_error(furnished, idle_furnished, no_network):
    schema = schemathesis.openapi.from_dict(furnished.org.app.openapi())
    schema.config.generation.update(with_security_parameters=False)
    clients, faults, statuses = {}, {}, set()
    for tenant in (furnished, idle_furnished):
        suite = await tenant.org.service("suite", list(SERVICE_ROLES))
        clients[tenant.org] = [suite, await tenant.org.person("max")]
    operations = [found.ok() for found in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda o: o.method == "delete"):
        if operation.path.endswith("/stream"):
            continue  # never ends, and takes no input
        # Commands need a worker. The rest get none, so nothing that they set up is ever sent.
        commands = operation.path.startswith(("/v1/ntf/instances", "/v1/ntf/tasks"))
        tenant = furnished if commands else idle_furnished
        for number, case in enumerate(cases_for(operation)):
            if number % 3 != 2 and "/callbacks/" not in operation.path:
                case.path_parameters = tenant.parameters(operation.path)
            for client in clients[tenant.org]:
                try:
                    status = (await send(client, case)).status_code
                except (requests.exceptions.InvalidHeader, httpx.InvalidURL):
                    break  # no client could send it
                except Exception as error:
                    status, faults[operation.label] = 500, (repr(error)[:300], case)
                if status >= 500:
                    faults.setdefault(operation.label, (status, case))
                statuses.add(status)
                if status not in (403, 404):
                    break
    assert not faults, "\n".join(f"{label}: {fault}" for label, fault in faults.items())
    assert {200, 201, 404, 422} <= statuses

"""scim2-tester's checks of the RFCs, and the cost of the libraries."""

import asyncio
import subprocess
import sys
from wsgiref.headers import Headers

import pytest
from scim2_client.engines.inprocess import InProcessResponse
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_tester import Status, check_server

from tests.support.desk import ok


class Client(WSGISCIMClient):
    """The tester blocks, so it runs in a thread and hands each call to the test's loop."""

    def __init__(self, idp):
        super().__init__(None, f"{idp.org.runtime.config.url}/scim/v2")
        self.http, self.loop = idp.http, asyncio.get_running_loop()

    def request(self, method, url, **options):
        call = self.http.request(method, url, **options)
        answer = asyncio.run_coroutine_threadsafe(call, self.loop).result()
        headers = Headers(list(answer.headers.items()))
        return InProcessResponse(answer.status_code, headers, answer.content)


@pytest.mark.timeout(600)
async def test_scim2_tester_finds_no_fault(idp):
    ok(await idp.owner.put("/person-fields/pay_grade", json={"type": "TEXT"}))
    ok(await idp.owner.put("/scim/settings", json={"fields": {"pay_grade": "extension"}}))

    results = await asyncio.to_thread(check_server, Client(idp), seed=1)

    passed = [r for r in results if r.status in (Status.SUCCESS, Status.COMPLIANT)]
    assert [(r.status, r.title, r.reason) for r in results if r not in passed] == []
    assert len(passed) > 80


def test_neither_a_command_nor_the_api_starts_by_importing_the_libraries():
    script = (
        "import sys, api.app, cli.main, worker; print([m for m in sys.modules if 'scim2' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"

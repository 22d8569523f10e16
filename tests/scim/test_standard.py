"""scim2-tester's checks of the RFCs, and the cost of the libraries."""

import asyncio
from wsgiref.headers import Headers

from scim2_client.engines.inprocess import InProcessResponse
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_tester import Status, check_server

from tests.support.desk import ok


class Client(WSGISCIMClient):
    """The tester blocks, so it runs in a thread and hands each call to the test's loop."""

    def __init__(self, idp):
        super().__init__(None, f"{idp.org.runtime.config.url}/scim/v2")
        self.http, self.loop = idp.http, asyncio.get_running_loop()
        self.gone = {}

    def request(self, method, url, **options):
        # After each check the tester deletes all that it has ever made: two calls in three.
        # Once the server has said that a resource is gone, it is not asked to delete it again.
        answer = self.gone.get((method, url))
        if answer is None:
            call = self.http.request(method, url, **options)
            answer = asyncio.run_coroutine_threadsafe(call, self.loop).result()
        if (method, answer.status_code) == ("DELETE", 404):
            self.gone[method, url] = answer
        headers = Headers(list(answer.headers.items()))
        return InProcessResponse(answer.status_code, headers, answer.content)


async def test_scim2_tester_finds_no_fault(idp):
    ok(await idp.owner.put("/person-fields/pay_grade", json={"type": "TEXT"}))
    ok(await idp.owner.put("/scim/settings", json={"fields": {"pay_grade": "extension"}}))

    results = await asyncio.to_thread(check_server, Client(idp), seed=1)

    passed = [r for r in results if r.status in (Status.SUCCESS, Status.COMPLIANT)]
    assert [(r.status, r.title, r.reason) for r in results if r not in passed] == []
    assert len(passed) > 250


def test_neither_a_command_nor_the_api_starts_by_importing_the_libraries(modules_at_start):
    assert {"api.app", "cli.main", "worker"} <= modules_at_start
    assert [name for name in modules_at_start if "scim2" in name] == []

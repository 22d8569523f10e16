"""A client that openapi-python-client writes from `/openapi.json`, used as a module would."""

import copy
import json
import re
import sys
from collections import Counter
from importlib import import_module
from io import BytesIO

import httpx
import pytest
from openapi_python_client.cli import app as generator
from typer.testing import CliRunner

from ntf.access import tokens
from tests.api import operation_ids
from tests.support import docs
from tests.support.desk import Desk, ok
from tests.support.files import PNG


@pytest.fixture(scope="module")
async def document(app):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), trust_env=False) as http:
        return ok(await http.get("http://127.0.0.1/openapi.json"))


@pytest.fixture(scope="module")
def generated(document, tmp_path_factory):
    """The package's folder. Whatever the generator leaves out is a warning."""
    folder = tmp_path_factory.mktemp("generated")
    (folder / "openapi.json").write_text(json.dumps(document))
    (folder / "config.yaml").write_text("post_hooks: []")  # They only format the code.
    arguments = ["generate", "--meta", "none", "--fail-on-warning"]
    for flag, name in (
        ("path", "openapi.json"),
        ("config", "config.yaml"),
        ("output-path", "ntf_api"),
    ):
        arguments += [f"--{flag}", str(folder / name)]
    with pytest.MonkeyPatch.context() as patch:
        # Half its time goes on copying every schema for each operation. It writes the same without.
        patch.setattr("openapi_python_client.parser.openapi.deepcopy", copy.copy)
        result = CliRunner().invoke(generator, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    sys.path.append(str(folder))
    yield folder / "ntf_api"
    sys.path.remove(str(folder))


async def client_of(org, **who):
    async with org.tx() as tx:
        token = await tokens.mint(tx, **who)
    direct = {"transport": httpx.ASGITransport(org.app), "trust_env": False}
    return import_module("ntf_api").AuthenticatedClient(
        "http://127.0.0.1", token, httpx_args=direct, raise_on_unexpected_status=True
    )


def function(generated, id):
    [file] = generated.glob(f"api/*/{id}.py")
    return import_module(f"ntf_api.api.{file.parent.name}.{id}")


def test_no_operation_has_been_renamed(document):
    names, recorded = operation_ids.names_in(document), operation_ids.recorded()

    kept = {route: names.get(route) for route in recorded}
    assert kept == recorded, "Generated clients use these. Keep the id with operation_id=."
    assert names.keys() == recorded.keys(), "Record it: python -m tests.api.operation_ids"


def test_operations_and_schemas_have_readable_names_of_their_own(document):
    ids = Counter(name.partition("/")[2] for name in operation_ids.names_in(document).values())

    assert [id for id, count in ids.items() if count > 1] == []
    assert [id for id in ids if not re.fullmatch(r"[a-z]+(_[a-z]+)+", id)] == []
    clashing = [name for name in document["components"]["schemas"] if re.search("__|-", name)]
    assert clashing == [], "Two classes share a name. Rename one, or see api/openapi.py."


async def test_the_manuals_example_takes_a_request_to_its_end(generated, org):
    await Desk.open(org)
    [example] = docs.examples("how-to/generated-clients.md", "python")
    take_leave = docs.defined_by(example)["take_leave"]
    module = await client_of(org, service="leave", roles=["module"])
    manager = await client_of(org, person="max")

    ended = await take_leave(module, manager)

    assert (ended.status, ended.people["max"].name) == ("APPROVED", "Max")
    assert (await take_leave(module, manager)).code == "task_closed"


async def test_a_file_goes_up_and_comes_down(generated, org):
    eve = await client_of(org, person="eve")
    file = import_module("ntf_api.types").File(BytesIO(PNG), "bill.png")
    body = import_module("ntf_api.models").UploadAttachmentBody(file)

    stored = await function(generated, "upload_attachment").asyncio(client=eve, body=body)

    read = await function(generated, "download_attachment").asyncio(stored.id, client=eve)
    assert read.payload.read() == PNG


async def test_it_has_every_operation_and_understands_what_each_read_answers(
    generated, document, furnished
):
    clients = [await client_of(furnished.org, person=who) for who in ("omar", "ada", "eve", "max")]
    unread = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            call = function(generated, operation["operationId"]).asyncio_detailed
            if method != "get" or path.endswith("/stream") or "security" not in operation:
                continue
            given = furnished.parameters(path).values()
            query = {"person_id": "eve"} if path.endswith("/omissions") else {}
            for client in clients:
                answer = await call(*given, **query, client=client)
                if answer.status_code == 200:
                    assert answer.parsed is not None, path
                    break
            else:
                unread.add(operation["operationId"])
    assert unread == {"get_oidc_provider", "get_logo"}  # The tenant has neither.

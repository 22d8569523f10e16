"""TLS and API keys, through a TLS gateway in front of the real server, and the payload codec."""

import asyncio
import ssl
import uuid
from contextlib import suppress

import hpack
import pytest
import trustme
from temporalio.api.common.v1 import Payload

from ntf import temporal
from ntf.errors import Invalid
from ntf_client.codec import EncryptionCodec, UnknownPayloadKey

OLD_KEY, NEW_KEY = "0" * 32, "1" * 32
HTTP2_PREFACE_BYTES = 24
HEADERS_FRAME = 1


class Gateway:
    """Demands a client certificate, and records the headers of the calls that it passes on."""

    def __init__(self, port):
        self.port = port
        self.headers = []

    async def relay(self, reader, writer):
        answers, upstream = await asyncio.open_connection("127.0.0.1", self.port)
        answering = asyncio.create_task(self.copy(answers, writer))
        decoder = hpack.Decoder()
        with suppress(asyncio.IncompleteReadError, OSError):
            upstream.write(await reader.readexactly(HTTP2_PREFACE_BYTES))
            while head := await reader.readexactly(9):
                frame = await reader.readexactly(int.from_bytes(head[:3]))
                if head[3] == HEADERS_FRAME:
                    self.headers.append(dict(decoder.decode(frame)))
                upstream.write(head + frame)
        answering.cancel()
        upstream.close()
        writer.close()

    async def copy(self, reader, writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)


@pytest.fixture
async def gateway(stack, monkeypatch, tmp_path):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    authority.configure_trust(context)
    authority.issue_cert("temporal.example").configure_cert(context)
    gateway = Gateway(stack.temporal.port)
    server = await asyncio.start_server(gateway.relay, "127.0.0.1", 0, ssl=context)

    ours = authority.issue_cert("ntf.example")
    for name, pem in {
        "SERVER_CA_CERT": authority.cert_pem,
        "CLIENT_CERT": ours.cert_chain_pems[0],
        "CLIENT_KEY": ours.private_key_pem,
    }.items():
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"TEMPORAL_TLS_{name}_PATH", str(tmp_path / name))
    monkeypatch.setenv("TEMPORAL_TLS_SERVER_NAME", "temporal.example")
    monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
    yield gateway
    server.close()


async def test_calls_carry_the_api_key_over_mutual_tls(gateway, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "key-of-ours")

    assert await temporal.diagnose(await temporal.connect()) is None
    assert {headers["authorization"] for headers in gateway.headers} == {"Bearer key-of-ours"}


async def test_a_server_with_an_untrusted_certificate_never_gets_the_key(
    gateway, monkeypatch, tmp_path
):
    monkeypatch.setenv("TEMPORAL_API_KEY", "key-of-ours")
    trustme.CA().cert_pem.write_to_path(tmp_path / "SERVER_CA_CERT")

    problem = await temporal.diagnose(await temporal.connect(lazy=True))

    assert "InvalidCertificate" in problem
    assert "key-of-ours" not in problem
    assert gateway.headers == []


async def test_a_missing_certificate_file_is_named(gateway, tmp_path):
    (tmp_path / "CLIENT_KEY").unlink()

    with pytest.raises(Invalid, match="CLIENT_KEY"):
        await temporal.connect()


async def test_history_is_unreadable_without_a_key_and_readable_after_rotation(stack):
    async def client(*keys):
        return await temporal.connect(stack.temporal_address, "default", payload_keys=keys)

    writer, rotated = await client(OLD_KEY), await client(NEW_KEY, OLD_KEY)
    run = await writer.start_workflow(
        "Any", {"reason": "surgery"}, id=str(uuid.uuid4()), task_queue="unserved"
    )
    [started, *_] = (await run.fetch_history()).events
    await run.terminate()
    stored = started.workflow_execution_started_event_attributes.input.payloads

    assert b"surgery" not in started.SerializeToString()
    assert await rotated.data_converter.decode(stored) == [{"reason": "surgery"}]
    with pytest.raises(UnknownPayloadKey):
        await (await client(NEW_KEY)).data_converter.decode(stored)


async def test_plain_payloads_pass_through_the_codec():
    plain = Payload(metadata={"encoding": b"json/plain"}, data=b"{}")

    assert await EncryptionCodec([NEW_KEY]).decode([plain]) == [plain]


@pytest.mark.parametrize("keys", [[], ["short"], OLD_KEY])
def test_the_codec_wants_a_list_of_long_keys(keys):
    with pytest.raises(ValueError, match="32 random characters"):
        EncryptionCodec(keys)

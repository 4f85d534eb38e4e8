"""The scan endpoint and the remote scanner."""

import datetime
import ipaddress
import socket

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gtcw.errors import GtcwError
from gtcw.mark.verdict import Verdict
from gtcw.scanning.remote import RemoteError, RemoteScanner
from gtcw.scanning.results import Report, Skipped
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from tests.scanning.marked import human_code, pasted, write_code
from tests.serve.canned import canned_server
from tests.serve.servers import running_server

TOKEN = "a-long-secret"


@pytest.fixture(scope="module")
def host(key_file):
    with running_server("--scan-only", "--key", key_file, GTCW_TOKEN=TOKEN) as server:
        yield server


@pytest.fixture
def remote(host):
    return RemoteScanner(f"{host.url}/v1/", TOKEN)


def test_a_remote_scan_equals_a_local_one(remote, host, key, monkeypatch, tmp_path):
    monkeypatch.setattr("gtcw.scanning.remote._BATCH_CHARACTERS", 1)
    (tmp_path / "é.py").write_text(pasted(key, before=20, after=20), newline="\r\n")
    sources = [Skipped("x.bin", "binary"), Source(str(tmp_path / "é.py")), Source("\udcff.py", "x = 1")]
    sources += [Source(f"{number}.py", human_code(10)) for number in range(5)]
    report = remote.scan(sources, Settings())
    assert report == LocalScanner(key).scan(sources, Settings())
    assert report.findings
    assert not any(secret in host.log.read_text() for secret in (TOKEN, key.secret.hex(), "é.py"))


def test_a_diff_is_pooled_and_tells_no_colours(remote, key):
    marked = [Source("a.py", write_code(key, 30))]
    assert remote.scan(marked, Settings(), []) == LocalScanner(key).scan(marked, Settings(), [])
    assert remote.scan(marked, Settings(), marked).verdict is not Verdict.MARKED
    pools = {str(remote.scan([Source("a.py", f"x.f{n}")], Settings(), []).pool) for n in range(8)}
    assert len(pools) == 1


def test_the_server_opens_no_path(host, key_file):
    assert host.post("/v1/scan", {"sources": [{"path": str(key_file)}]}).status == 400


def test_a_scan_only_server_writes_nothing(host):
    assert host.post("/v1/completions", {"prompt": "a"}).status == 404


def test_a_refusal_is_not_checked(host):
    with pytest.raises(RemoteError, match=r"not checked: .* 401"):
        RemoteScanner(host.url, "wrong").scan([Source("a.py", "x = 1\n" * 300_000)], Settings())


def test_no_answer_is_not_checked_even_for_no_files():
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        remote = RemoteScanner(f"http://127.0.0.1:{unanswering.getsockname()[1]}", timeout=0.2, retries=0)
        with pytest.raises(RemoteError, match="not checked: no answer"):
            remote.scan([], Settings())
        unanswering.listen()
        with pytest.raises(RemoteError, match="timed out"):
            remote.scan([], Settings())


@pytest.mark.parametrize("reply", [(200, "<html>"), (200, {}), (200, Report((), 1e-6).to_json()), (307, {})])
def test_a_reply_that_is_no_report_on_the_files_is_not_checked(reply):
    with canned_server(lambda path, body: reply) as other, pytest.raises(RemoteError, match="not checked"):
        RemoteScanner(other.url).scan([Source("a.py", "x")], Settings())
    assert len(other.requests) == 1


@pytest.mark.parametrize(
    "url", ["", "localhost:8000", "ftp://localhost", "http://me:PASSWORD@localhost", "http://["]
)
def test_a_bad_address_is_refused_unquoted(url):
    with pytest.raises(GtcwError, match="address") as caught:
        RemoteScanner(url)
    assert "PASSWORD" not in str(caught.value)


def test_https_is_verified(key_file, tmp_path, monkeypatch):
    private, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, private.public_key(), 1, now - day, now + day)
    pem, both = serialization.Encoding.PEM, tmp_path / "both.pem"
    both.write_bytes(
        builder.add_extension(loopback, False).sign(private, hashes.SHA256()).public_bytes(pem)
        + private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with running_server("--scan-only", "--key", key_file, "--tls-cert", both) as server:
        with pytest.raises(RemoteError, match="certificate"):
            RemoteScanner(server.url).scan([], Settings())
        monkeypatch.setenv("SSL_CERT_FILE", str(both))
        assert RemoteScanner(server.url).scan([], Settings()).keys

"""TLS and each SASL mechanism, against a real broker."""

import asyncio
import base64
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice

import pytest

from deploy.local_kafka import HOST, Broker, free_port
from segue.schemas import End
from segue.stream import BrokerError, Connection, Publisher
from tests.stream import speech
from tests.stream.cluster import listen
from tests.stream.rig import Rig

pytestmark = pytest.mark.anyio
PASSWORD = "correct-horse"
USER = {"sasl_username": "desk", "sasl_password": PASSWORD}


def certificate(folder, name):
    """A self-signed certificate for loopback, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext subjectAltName=IP:{HOST}"
    subprocess.run(
        ["openssl", *request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key


def unsigned_token():
    """Kafka accepts these unless it is given a validator."""
    parts = [{"alg": "none"}, {"sub": "desk", "iat": int(time.time()) - 60, "exp": int(time.time()) + 3600}]
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The plain address, and the settings of the SASL and the mutual-TLS listeners."""
    folder = tmp_path_factory.mktemp("secured")
    (cert, key), (client_cert, client_key) = certificate(folder, "broker"), certificate(folder, "client")
    (folder / "keystore.pem").write_text(key.read_text() + cert.read_text())
    logins = {
        "plain": f'plain.PlainLoginModule required user_desk="{PASSWORD}";',
        "scram-sha-256": "scram.ScramLoginModule required;",
        "scram-sha-512": "scram.ScramLoginModule required;",
        "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
    }
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": client_cert,
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": ",".join(logins).upper(),
    }
    for name, login in logins.items():
        settings[f"listener.name.sasl.{name}.sasl.jaas.config"] = f"org.apache.kafka.common.security.{login}"
    broker, sasl_port, mutual_port = Broker(folder, settings=settings), free_port(), free_port()
    listen(broker, "SASL", "SASL_SSL", sasl_port)
    listen(broker, "MUTUAL", "SSL", mutual_port)
    try:
        broker.launch(
            *(f"--add-scram=SCRAM-SHA-{bits}=[name=desk,password={PASSWORD}]" for bits in (256, 512))
        )
        broker.wait_until_ready()
        yield (
            broker.address,
            {"bootstrap": f"{HOST}:{sasl_port}", "tls_ca": cert},
            {
                "bootstrap": f"{HOST}:{mutual_port}",
                "tls_ca": cert,
                "tls_cert": client_cert,
                "tls_key": client_key,
            },
        )
    finally:
        broker.stop()


@pytest.fixture
def token_url():
    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = (
                self.headers["Authorization"]
                == "Basic " + base64.b64encode(f"desk:{PASSWORD}".encode()).decode()
            )
            self.send_response(200 if known and form == b"grant_type=client_credentials&scope=kafka" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": unsigned_token()}).encode())

    with HTTPServer((HOST, 0), Issuer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/token"
        server.shutdown()


async def publish(**settings):
    async with Publisher(Connection(**settings), "secured", 1) as publisher:
        await publisher.publish([End(stream="a")])


async def test_the_worker_serves_over_tls_and_scram_and_logs_no_secret(secured, tmp_path):
    address, sasl, _ = secured
    rig = Rig(address, tmp_path)
    flags = ["--bootstrap", sasl["bootstrap"], "--tls-ca", sasl["tls_ca"], "--sasl-username", "desk"]
    flags += ["--sasl-mechanism", "scram-sha-512"]
    try:
        refused = rig.serve(*flags, SEGUE_SASL_PASSWORD="wrong-horse")
        assert await asyncio.to_thread(refused.wait, 60) == 1
        [line] = refused.log.read_text().splitlines()
        assert "SASL" in line
        worker = rig.serve(*flags, SEGUE_SASL_PASSWORD=PASSWORD)
        await rig.publish([*islice(speech.utterances("a"), 60), End(stream="a")])
        await rig.assert_output_is_that_of_segment()
        await worker.stop()
        assert "horse" not in line + worker.log.read_text()
    finally:
        rig.close()


async def test_every_way_to_log_in(secured, token_url, tmp_path):
    address, sasl, mutual = secured
    (token_file := tmp_path / "token").write_text(unsigned_token() + "\n")
    await publish(**mutual)
    await publish(**sasl, **USER, sasl_mechanism="PLAIN")
    await publish(**sasl, **USER, sasl_mechanism="SCRAM-SHA-256")
    await publish(**sasl, sasl_mechanism="OAUTHBEARER", oauth_token_file=token_file)
    await publish(
        **sasl, **USER, sasl_mechanism="OAUTHBEARER", oauth_token_url=token_url, oauth_scope="kafka"
    )
    assert len(await Rig(address, tmp_path).read("secured")) == 5


async def test_an_unknown_certificate_or_a_refused_login_is_a_clear_error(secured, token_url):
    _, sasl, mutual = secured
    for settings in (
        {**mutual, "tls_ca": None},
        {**mutual, "tls_cert": None, "tls_key": None},
        {**sasl, **USER, "sasl_mechanism": "PLAIN", "sasl_password": "wrong"},
        {**sasl, **USER, "sasl_mechanism": "OAUTHBEARER", "oauth_token_url": token_url},
    ):
        with pytest.raises(BrokerError, match="SASL"):
            await publish(**settings)

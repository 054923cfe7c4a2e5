"""TLS, each SASL mechanism, ACLs and the policies of rented clusters, against a real broker."""

import asyncio
import base64
import json
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice
from pathlib import Path

import msgspec
import pytest
from confluent_kafka import admin

from deploy.local_kafka import HOST, Broker, free_port, jars
from segue.schemas import End
from segue.stream import BrokerError, Connection, Publisher
from segue.stream.topics import topics_of
from tests.stream import speech
from tests.stream.cluster import listen
from tests.stream.rig import Rig, until

pytestmark = pytest.mark.anyio
PASSWORD = "correct-horse"
PACKAGE = "org.apache.kafka.common.security."
HOSTED_PORT = free_port()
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
        "plain": f'plain.PlainLoginModule required user_desk="{PASSWORD}" user_limited="{PASSWORD}";',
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
        "listener.name.hosted.sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.hosted.oauthbearer.sasl.jaas.config": PACKAGE + logins["oauthbearer"],
        "listener.name.hosted.oauthbearer.sasl.server.callback.handler.class": "Hosted$Login",
        # Without this, a broker never looks at a token again.
        "listener.name.hosted.oauthbearer.connections.max.reauth.ms": 60_000,
        "create.topic.policy.class.name": "Hosted$Policy",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:desk;User:CN=client",
    }
    for name, login in logins.items():
        settings[f"listener.name.sasl.{name}.sasl.jaas.config"] = PACKAGE + login
    broker, sasl_port, mutual_port = Broker(folder, settings=settings), free_port(), free_port()
    listen(broker, "SASL", "SASL_SSL", sasl_port)
    listen(broker, "HOSTED", "SASL_SSL", HOSTED_PORT)
    compiler = ["java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-d", folder]
    subprocess.run(
        [*compiler, "-cp", next(jars().glob("kafka-clients-*")), Path(__file__).with_name("Hosted.java")],
        check=True,
    )
    broker.classpath.append(folder)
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


async def test_a_failed_connection_names_its_cause(secured, token_url):
    address, sasl, mutual = secured
    for settings, cause in (
        ({**mutual, "tls_ca": None}, "self.signed certificate"),
        ({**mutual, "bootstrap": mutual["bootstrap"].replace(HOST, "localhost")}, "Hostname mismatch"),
        ({**mutual, "tls_cert": None, "tls_key": None}, "tls-cert"),
        ({"bootstrap": address, "tls": True}, "TLS"),
        ({"bootstrap": mutual["bootstrap"]}, "TLS"),
        ({"bootstrap": f"{HOST}:{free_port()}"}, "nothing listens"),
        (
            {**sasl, **USER, "sasl_mechanism": "PLAIN", "sasl_password": "wrong"},
            "Invalid username or password",
        ),
        ({**sasl, **USER, "sasl_mechanism": "OAUTHBEARER", "oauth_token_url": token_url}, "answered 401"),
    ):
        with pytest.raises(BrokerError, match=cause):
            await publish(**settings)


async def test_oauth_sends_its_extensions(secured, tmp_path):
    (token_file := tmp_path / "token").write_text("pool")
    settings = {**secured[1], "bootstrap": f"{HOST}:{HOSTED_PORT}", "sasl_mechanism": "OAUTHBEARER"}
    await publish(
        **settings,
        oauth_token_file=token_file,
        oauth_extensions="logicalCluster=lkc-1, identityPoolId=pool-2",
    )
    with pytest.raises(BrokerError, match="logicalCluster"):
        await publish(**settings, oauth_token_file=token_file)


async def test_a_worker_on_serverless_outlives_its_iam_tokens(secured, tmp_path, monkeypatch):
    address, sasl, _ = secured
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    aws = {
        "AWS_ACCESS_KEY_ID": "MADEUPKEY",
        "AWS_SECRET_ACCESS_KEY": "made-up-horse",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    rig, events = Rig(address, tmp_path, name="serverless"), list(islice(speech.utterances("a"), 80))
    flags = ["--bootstrap", f"{HOST}:{HOSTED_PORT}", "--tls-ca", sasl["tls_ca"], "--session-timeout", 6]
    try:
        worker = rig.serve(*flags, "--sasl-mechanism", "aws_msk_iam", "--aws-region", "eu-west-1", **aws)
        await until(worker.ready)
        for first in range(0, 80, 10):
            await rig.publish(events[first : first + 10])
            await asyncio.sleep(1)
        await rig.publish([End(stream="a")])
        await rig.assert_output_is_that_of_segment()
        assert "horse" not in worker.log.read_text()
    finally:
        rig.close()


async def test_the_documented_acls_do_on_a_cloud_and_new_partitions_wait_for_alter(secured, tmp_path):
    address, sasl, _ = secured
    rig, client = Rig(address, tmp_path, name="cloud"), admin.AdminClient({"bootstrap.servers": address})

    def allow(resource, *operations):
        kind, prefixed = admin.ResourceType[resource], admin.ResourcePatternType.PREFIXED
        bindings = [
            admin.AclBinding(
                kind,
                rig.group,
                prefixed,
                "User:limited",
                "*",
                admin.AclOperation[name],
                admin.AclPermissionType.ALLOW,
            )
            for name in operations
        ]
        for future in client.create_acls(bindings).values():
            future.result()

    allow("TOPIC", "READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS")
    allow("GROUP", "READ")
    allow("TRANSACTIONAL_ID", "WRITE")
    flags = ["--bootstrap", sasl["bootstrap"], "--tls-ca", sasl["tls_ca"], "--sasl-username", "limited"]
    try:
        worker = rig.serve(*flags, "--sasl-mechanism", "plain", SEGUE_SASL_PASSWORD=PASSWORD)
        await until(worker.ready)
        async with topics_of(rig.connection) as topics:
            config = await topics.config(rig.topic("state"))
            assert (config["cleanup.policy"], config["segment.bytes"]) == ("compact", str(50 << 20))
            await topics.grow(rig.input, 3)
        await until(lambda: "partitions" in worker.codes())
        async with rig.producer() as producer:
            for partition, name in ((2, "new"), (0, "old")):
                for event in (*islice(speech.utterances(name), 40), End(stream=name)):
                    await producer.send(rig.input, msgspec.json.encode(event), name.encode(), partition)
        assert {event["stream"] for event in await until(rig.outputs)} == {"old"}
        allow("TOPIC", "ALTER")
        await rig.assert_output_is_that_of_segment()
    finally:
        rig.close()

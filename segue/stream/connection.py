"""How to reach a Kafka cluster: addresses, TLS and SASL."""

import asyncio
import inspect
import os
import re
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from aiokafka import AIOKafkaConsumer
from aiokafka.conn import AIOKafkaConnection, collect_hosts
from aiokafka.errors import KafkaConnectionError, KafkaError
from msgspec import Meta

from segue.schemas import BadOptions, SegueError
from segue.stream import header_names
from segue.stream.tokens import TokenError, Tokens, aws_tokens, client_tokens, file_tokens

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]

REQUEST_SECONDS = 15
CLOSE_SECONDS = 3
_CHECK = "check that it runs there, and the TLS and SASL settings"
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")
_EXTENSION = re.compile(r"\s*([A-Za-z]+)\s*=\s*([!-~]+)\s*")

header_names.tolerate()


class BrokerError(SegueError):
    """Kafka cannot be reached, or refuses a request."""


class _Unreachable(KafkaConnectionError):  # type: ignore[misc]
    """Its argument is the cause."""


def _about(description: str, title: str | None = None) -> Meta:
    return Meta(description=description, title=title)


@dataclass(frozen=True, kw_only=True)
class Connection:
    """A cluster's addresses, and the credentials for it. Any TLS file turns TLS on."""

    bootstrap: Annotated[str, _about("Kafka brokers.", "HOST:PORT")] = "localhost:9092"
    tls: Annotated[bool, _about("Connect with TLS. Any TLS file implies it.")] = False
    tls_ca: Annotated[Path | None, _about("PEM certificates to trust, in place of the system's.")] = None
    tls_cert: Annotated[Path | None, _about("A PEM client certificate.")] = None
    tls_key: Annotated[Path | None, _about("The client certificate's PEM key.")] = None
    sasl_mechanism: Mechanism | None = None
    sasl_username: Annotated[str | None, _about("The user, or the OAuth client id.", "NAME")] = None
    sasl_password: Annotated[
        str | None, _about("Better set as SEGUE_SASL_PASSWORD, or in --config.", "SECRET")
    ] = field(default=None, repr=False)
    oauth_token_file: Annotated[Path | None, _about("OAUTHBEARER: a file that holds the current token.")] = (
        None
    )
    oauth_token_url: Annotated[
        str | None, _about("OAUTHBEARER: a client-credentials token endpoint.", "URL")
    ] = field(default=None, repr=False)
    oauth_scope: Annotated[str | None, _about("OAUTHBEARER: the scope to ask for.", "SCOPE")] = None
    oauth_extensions: Annotated[
        str | None, _about("OAUTHBEARER: as in logicalCluster=lkc-1,identityPoolId=pool-2.", "NAME=VALUE,…")
    ] = None
    aws_region: Annotated[
        str | None, _about("AWS_MSK_IAM: the region. [default: from the brokers' names]", "REGION")
    ] = None
    schema_registry: Annotated[
        str | None, _about("A Schema Registry, for records in its framing.", "URL")
    ] = field(default=None, repr=False)
    schema_registry_login: Annotated[
        str | None, _about("Better set as SEGUE_SCHEMA_REGISTRY_LOGIN.", "USER:SECRET")
    ] = field(default=None, repr=False)
    schema_registry_ca: Annotated[Path | None, _about("PEM certificates to trust for the registry.")] = None

    def __post_init__(self) -> None:
        for address in self.bootstrap.split(","):
            host, _, port = address.strip().rpartition(":")
            if not (host and "/" not in host and port.isdecimal() and int(port) < 65536):
                raise BadOptions("`bootstrap` must be HOST:PORT, or several of them with commas between")
        if self.tls_key and not self.tls_cert:
            raise BadOptions("`tls-key` needs `tls-cert`")
        oauth = self.oauth_token_file or self.oauth_token_url
        if self.sasl_mechanism is None and (self.sasl_username or self.sasl_password or oauth):
            raise BadOptions("credentials need a `sasl-mechanism`")
        if bool(oauth) != (self.sasl_mechanism == "OAUTHBEARER"):
            raise BadOptions("OAUTHBEARER goes with `oauth-token-file` or `oauth-token-url`")
        for name, url in (
            ("oauth-token-url", self.oauth_token_url),
            ("schema-registry", self.schema_registry),
        ):
            if url and not url.startswith(("https://", "http://")):
                raise BadOptions(f"`{name}` must be an HTTP or HTTPS address")
        if self.oauth_extensions and not (oauth and self._extensions()):
            raise BadOptions("`oauth-extensions` goes with OAUTHBEARER")
        if self.sasl_mechanism == "AWS_MSK_IAM":
            if not self._region():
                raise BadOptions("AWS_MSK_IAM needs `aws-region`")
        elif self.sasl_mechanism and not (
            self.oauth_token_file or (self.sasl_username and self.sasl_password)
        ):
            raise BadOptions(f"{self.sasl_mechanism} needs `sasl-username` and `sasl-password`")

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """What every aiokafka client takes."""
        context = self._tls_context()
        tokens = self._tokens()
        protocol = "SSL" if context else "PLAINTEXT"
        return {
            "bootstrap_servers": [address.strip() for address in self.bootstrap.split(",")],
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            "security_protocol": f"SASL_{protocol}" if self.sasl_mechanism else protocol,
            "ssl_context": context,
            "sasl_mechanism": "OAUTHBEARER" if tokens else self.sasl_mechanism or "PLAIN",
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
            "sasl_oauth_token_provider": tokens,
        }

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Kafka's errors inside the block into one line for the user."""
        try:
            yield
        except (KafkaConnectionError, TimeoutError) as error:
            cause = error.args[0] if isinstance(error, _Unreachable) else _CHECK
            raise BrokerError(f"cannot connect to Kafka at {self.bootstrap}: {cause}") from error
        except KafkaError as error:
            raise BrokerError(f"Kafka at {self.bootstrap} refused a request: {error}") from error

    async def probe(self) -> None:
        """Connect to one broker, to raise the cause of a failure, which aiokafka's clients only log."""
        host, port, _ = collect_hosts(self.arguments["bootstrap_servers"], randomize=False)[0]
        known = inspect.signature(AIOKafkaConnection).parameters
        arguments = {name: value for name, value in self.arguments.items() if name in known}
        link = AIOKafkaConnection(host, port, **arguments | {"request_timeout_ms": CLOSE_SECONDS * 1000})
        try:
            await link.connect()
        except (OSError, KafkaError, TimeoutError) as error:
            raise _Unreachable(self._cause(error)) from error
        finally:
            link.close()

    @asynccontextmanager
    async def consumer(self, **settings: Any) -> AsyncIterator[AIOKafkaConsumer]:
        """A started consumer that sees committed records only, and commits no offset of its own."""
        defaults = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
        consumer = AIOKafkaConsumer(**self.arguments, **defaults | settings, enable_auto_commit=False)
        try:
            await consumer.start()
            yield consumer
        finally:
            await stop_client(consumer)

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, TokenError):
            return str(error.args[0])
        root = error.__cause__ if isinstance(error.__cause__, OSError) else error
        uses_tls = self.arguments["ssl_context"] is not None
        if isinstance(root, ssl.SSLCertVerificationError):
            return f"TLS: its certificate is not accepted ({root.verify_message}); see `tls-ca`"
        if isinstance(root, ssl.SSLError):
            hint = (
                "it may want another `tls-cert`"
                if "CERTIFICATE" in str(root.reason)
                else "does that port use TLS?"
            )
            return f"TLS: the handshake failed ({root.reason}); {hint}"
        if isinstance(root, socket.gaierror | ConnectionRefusedError):
            return "its name is not known" if isinstance(root, socket.gaierror) else "nothing listens there"
        if isinstance(root, KafkaError) and not isinstance(root, KafkaConnectionError):
            return f"SASL: the login failed ({root})"
        if isinstance(root, TimeoutError):
            return f"it does not answer; {_CHECK}"
        wanted = "no TLS, a `tls-cert` or other SASL settings" if uses_tls else "TLS or SASL"
        return f"it closed the connection; that port may want {wanted}"

    def _tokens(self) -> Tokens | None:
        if self.sasl_mechanism == "AWS_MSK_IAM":
            return Tokens(aws_tokens(self._region()), {})
        if self.oauth_token_file:
            return Tokens(file_tokens(self.oauth_token_file), self._extensions())
        if self.oauth_token_url:
            client = (self.sasl_username or "", self.sasl_password or "")
            return Tokens(client_tokens(self.oauth_token_url, client, self.oauth_scope), self._extensions())
        return None

    def _extensions(self) -> dict[str, str]:
        pairs = [
            _EXTENSION.fullmatch(pair) for pair in (self.oauth_extensions or "").split(",") if pair.strip()
        ]
        if not all(pairs):
            raise BadOptions("`oauth-extensions` must be NAME=VALUE, or several of them with commas between")
        return {pair[1]: pair[2] for pair in pairs if pair}

    def _region(self) -> str:
        named = _MSK_REGION.search(self.bootstrap)
        return self.aws_region or (named[1] if named else os.environ.get("AWS_REGION", ""))

    def _tls_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.tls_ca or self.tls_cert or self.sasl_mechanism == "AWS_MSK_IAM"):
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                # An empty password makes an encrypted key an error, where OpenSSL would prompt for one.
                context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise BadOptions(f"cannot read the TLS files, which must be unencrypted PEM: {error}") from error
        return context


def client_id() -> str:
    """How Kafka's tools show this process."""
    return f"segue-{socket.gethostname()}-{os.getpid()}"


async def stop_client(client: Any) -> None:
    """Stop a producer or a consumer, without waiting long for a broker that has gone."""
    # aiokafka's `stop` retries until the broker is back, can swallow a cancellation, and re-raises the
    # errors of its background tasks. So it runs as a task of its own, which may outlive this call.
    stopping = asyncio.ensure_future(client.stop())
    _stopping.add(stopping)
    stopping.add_done_callback(_stopped)
    await asyncio.wait([stopping], timeout=CLOSE_SECONDS)


_stopping: set[asyncio.Future[None]] = set()


def _stopped(stopping: asyncio.Future[None]) -> None:
    _stopping.discard(stopping)
    with suppress(asyncio.CancelledError):
        stopping.exception()

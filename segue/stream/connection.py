"""How to reach a Kafka cluster: addresses, TLS and SASL."""

import asyncio
import base64
import ssl
import urllib.request
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote_plus, urlencode

import msgspec
from aiokafka import AIOKafkaConsumer
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError, KafkaError

from segue.schemas import BadOptions, SegueError

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]

REQUEST_SECONDS = 15
CLOSE_SECONDS = 3


class BrokerError(SegueError):
    """Kafka cannot be reached, or refuses a request."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    """A cluster's addresses, and the credentials for it. Any TLS file turns TLS on."""

    bootstrap: str = "localhost:9092"
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: Mechanism | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    oauth_token_file: Path | None = None
    oauth_token_url: str | None = field(default=None, repr=False)
    oauth_scope: str | None = None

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
        if self.oauth_token_url and not self.oauth_token_url.startswith(("https://", "http://")):
            raise BadOptions("`oauth-token-url` must be an HTTP or HTTPS address")
        if self.sasl_mechanism and not (self.oauth_token_file or (self.sasl_username and self.sasl_password)):
            raise BadOptions(f"{self.sasl_mechanism} needs `sasl-username` and `sasl-password`")

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """What every aiokafka client takes."""
        context = self._tls_context()
        protocol = "SSL" if context else "PLAINTEXT"
        return {
            "bootstrap_servers": [address.strip() for address in self.bootstrap.split(",")],
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            "security_protocol": f"SASL_{protocol}" if self.sasl_mechanism else protocol,
            "ssl_context": context,
            "sasl_mechanism": self.sasl_mechanism or "PLAIN",
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
            "sasl_oauth_token_provider": _Tokens(self),
        }

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Kafka's errors inside the block into one line for the user."""
        try:
            yield
        except (KafkaConnectionError, TimeoutError) as error:
            raise BrokerError(
                f"cannot connect to Kafka at {self.bootstrap}: check that it runs there, "
                "and the TLS and SASL settings"
            ) from error
        except KafkaError as error:
            raise BrokerError(f"Kafka at {self.bootstrap} refused a request: {error}") from error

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

    def _tls_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                # An empty password makes an encrypted key an error, where OpenSSL would prompt for one.
                context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise BadOptions(f"cannot read the TLS files, which must be unencrypted PEM: {error}") from error
        return context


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


class _TokenResponse(msgspec.Struct):
    access_token: str


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Gets a token for each new connection, so one that has been rotated or has expired is never reused."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._fetch)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise KafkaConnectionError(f"cannot get an OAuth token: {type(error).__name__}") from error

    def _fetch(self) -> str:
        connection = self._connection
        if connection.oauth_token_file:
            return connection.oauth_token_file.read_text("utf-8-sig").strip()
        form = {"grant_type": "client_credentials"}
        if connection.oauth_scope:
            form["scope"] = connection.oauth_scope
        client = f"{quote_plus(connection.sasl_username or '')}:{quote_plus(connection.sasl_password or '')}"
        request = urllib.request.Request(connection.oauth_token_url or "", urlencode(form).encode())
        request.add_unredirected_header(
            "Authorization", f"Basic {base64.b64encode(client.encode()).decode()}"
        )
        with urllib.request.urlopen(request, timeout=REQUEST_SECONDS) as response:
            return msgspec.json.decode(response.read(), type=_TokenResponse).access_token

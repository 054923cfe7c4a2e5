"""Tokens for SASL's OAUTHBEARER: from a file, an OAuth server or AWS's signer."""

import asyncio
import base64
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote_plus, urlencode

import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from segue.schemas.errors import needs_extra

TOKEN_SECONDS = 15


class TokenError(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka tries again after this, as after any failed connection. It holds no secret."""


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Gets a token for each new connection. A broker closes a connection whose token has expired."""

    def __init__(self, fetch: Callable[[], str], extensions: dict[str, str]) -> None:
        self._fetch = fetch
        self._extensions = extensions

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._fetch)
        except urllib.error.HTTPError as error:
            raise TokenError(f"SASL: the token endpoint answered {error.code}") from error
        except Exception as error:  # AWS's signer raises its own errors, and botocore's.
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise TokenError(f"SASL: cannot get a token ({type(cause).__name__})") from error

    def extensions(self) -> dict[str, str]:
        return self._extensions


class _Response(msgspec.Struct):
    access_token: str


def file_tokens(path: Path) -> Callable[[], str]:
    return lambda: path.read_text("utf-8-sig").strip()


def client_tokens(url: str, client: tuple[str, str], scope: str | None) -> Callable[[], str]:
    """By OAuth's client-credentials grant."""

    def fetch() -> str:
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        login = base64.b64encode(":".join(map(quote_plus, client)).encode()).decode()
        request = urllib.request.Request(url, urlencode(form).encode())
        request.add_unredirected_header("Authorization", f"Basic {login}")
        with urllib.request.urlopen(request, timeout=TOKEN_SECONDS) as response:
            return msgspec.json.decode(response.read(), type=_Response).access_token

    return fetch


def aws_tokens(region: str) -> Callable[[], str]:
    """Signed with the credentials that AWS's SDK finds."""
    with needs_extra("aws"):
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider  # type: ignore[import-untyped, unused-ignore]

    return lambda: str(MSKAuthTokenProvider.generate_auth_token(region)[0])

"""Carries one request to a server through the `openai` package, and its bytes back.

That package takes a second to import, so it is loaded on first use, and never on an event loop.
Every failure leaves here as a `ServerError`.
"""

import asyncio
import math
import os
import re
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from amphitui.model.refusals import Refusal
from amphitui.model.retry import ServerError
from amphitui.model.wire import Json

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_TIMEOUT = 300.0
"""Seconds of silence from the server. A reasoning model may think for minutes before it speaks."""
CONNECT_TIMEOUT = 10.0


class Transport:
    def __init__(
        self,
        api_base: str | None,
        api_key: str | None,
        timeout: Any,
        http_client: Any,
        http_async_client: Any,
    ) -> None:
        self.api_base = api_base
        self.api_key = api_key
        self.timeout = timeout
        self.http_client = http_client
        self.http_async_client = http_async_client
        self._client: OpenAI | None = None
        self._given_async_client: AsyncOpenAI | None = None
        self._async_clients: dict[int, AsyncOpenAI] = {}

    def __getstate__(self) -> Json:
        return vars(self) | {"_client": None, "_given_async_client": None, "_async_clients": {}}

    @property
    def client(self) -> "OpenAI":
        if self._client is None:
            from openai import OpenAI

            self._client = OpenAI(**self._client_settings(), http_client=self.http_client)
        return self._client

    @client.setter
    def client(self, client: "OpenAI") -> None:
        self._client = client

    @property
    def async_client(self) -> "AsyncOpenAI":
        return self._given_async_client or self._async_client_for(threading.get_ident())

    @async_client.setter
    def async_client(self, client: "AsyncOpenAI") -> None:
        self._given_async_client = client

    @property
    def url(self) -> str:
        """The base URL, without any password or query."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", self._base()).rstrip("/")

    def _base(self) -> str:
        given = str(self.api_base or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()
        return re.sub(r"/chat/completions/?(?=\?|$)", "", given)

    def _key(self) -> str:
        return (self.api_key or "").strip()

    def _async_client_for(self, thread: int) -> "AsyncOpenAI":
        if thread not in self._async_clients:
            import httpx2
            from openai import AsyncOpenAI, DefaultAsyncHttpxClient

            # An open connection belongs to one event loop. Keeping none lets a model outlive it.
            unpooled = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
            settings = self._client_settings()
            http = self.http_async_client or DefaultAsyncHttpxClient(limits=unpooled)
            client = AsyncOpenAI(**settings, http_client=http)
            _ = client.chat.completions.with_streaming_response  # Its first use imports more.
            self._async_clients.setdefault(thread, client)
        return self._async_clients[thread]

    def _client_settings(self) -> Json:
        self._check_settings()
        base, _, query = self._base().partition("?")
        return {
            # With no key at all the client would refuse to start, or take one from the environment.
            "api_key": self._key() or "none",
            "base_url": base,
            "default_query": dict(parse_qsl(query)),
            "timeout": _timeouts(self.timeout),
            "max_retries": 0,
        }

    def _check_settings(self) -> None:
        try:
            parts = urlsplit(self._base())
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise ServerError(
                f"The base URL {self.url!r} is not usable. Set OPENAI_BASE_URL, or the model's "
                "api_base, to one such as http://localhost:11434/v1."
            )
        if not self._key() and self.url == OPENAI_URL:
            raise ServerError(
                "OpenAI needs a key. Set OPENAI_API_KEY, or set OPENAI_BASE_URL to another server."
            )
        if not (self._key().isascii() and self._key().isprintable()):
            raise ServerError(
                "The key holds a line break or a character that is not ASCII. "
                "Copy it again into OPENAI_API_KEY, or the model's api_key."
            )

    def _arguments(self, body: Json, options: Json) -> Json:
        from openai import omit

        headers = {} if self._key() else {"Authorization": omit}
        return {
            "model": body["model"],
            # As `extra_body` the request is sent as it is, without a slow walk over every message.
            "messages": [],
            "extra_body": body,
            "extra_headers": headers | dict(options.get("extra_headers") or {}),
            "extra_query": options.get("extra_query"),
            "timeout": _timeouts(options.get("timeout", self.timeout)),
        }

    def post(self, body: Json, options: Json) -> Generator[bytes]:
        completions = self.client.chat.completions.with_streaming_response
        with self._translating(), completions.create(**self._arguments(body, options)) as response:
            yield from response.iter_bytes()

    async def apost(self, body: Json, options: Json) -> AsyncGenerator[bytes]:
        thread = threading.get_ident()
        if thread not in self._async_clients:
            await asyncio.to_thread(self._async_client_for, thread)
        completions = self.async_client.chat.completions.with_streaming_response
        with self._translating():
            async with completions.create(**self._arguments(body, options)) as response:
                pieces = response.iter_bytes()
                try:
                    async for data in pieces:
                        yield data
                except GeneratorExit:
                    await _unwind(pieces)
                    raise

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """The package's errors are not chained, since a server may echo the key in them."""
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            raise Refusal(error.status_code, error.body, error.response.headers) from None
        except Exception as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            # By name, because the caller's own client may come from httpx or from httpx2.
            kinds = {kind.__name__ for kind in type(cause).__mro__}
            if not kinds & {"RequestError", "OSError"}:
                raise
            raise ServerError(self._lost(kinds, str(cause)), recoverable=True) from None

    def _lost(self, kinds: set[str], detail: str) -> str:
        if kinds & {"ConnectError", "ConnectTimeout", "ProxyError"}:
            why = f" ({detail})" if re.search("SSL|certificate|name|proxy", detail, re.I) else ""
            return (
                f"Cannot reach the model server at {self.url}{why}. "
                "Start it, or correct the base URL (OPENAI_BASE_URL)."
            )
        if "TimeoutException" in kinds:
            return (
                f"The model server at {self.url} timed out. "
                "If it is only slow, raise the model's `timeout`."
            )
        return f"The connection to {self.url} closed before the reply was complete."

    def without_key(self, text: str) -> str:
        if not (key := self._key()):
            return text
        # A short stand-in such as "x" is also part of ordinary words.
        pattern = re.escape(key) if len(key) >= 8 else rf"(?<![\w.]){re.escape(key)}(?![\w.]\w)\b"
        return re.sub(pattern, "[key]", text)


async def _unwind(pieces: AsyncIterator[bytes]) -> None:
    """End a half-read body by cancelling a read.

    Closing it instead would leave the HTTP library's inner generators to the garbage collector,
    whose clean-up races with the end of the event loop.
    """
    with suppress(Exception):
        async with asyncio.timeout(0):
            async for _ in pieces:
                pass


def _timeouts(given: Any) -> Any:
    from openai import Timeout

    seconds = DEFAULT_TIMEOUT if given is None else given
    if not isinstance(seconds, int | float):
        return seconds
    return Timeout(None if math.isinf(seconds) else seconds, connect=min(seconds, CONNECT_TIMEOUT))

"""HTTP clients that follow the proxy and the certificates of the session that started the server."""

import ssl
from collections.abc import Mapping
from typing import Any

import httpx2

from mendcode import __version__

_TIMEOUT = httpx2.Timeout(None, connect=10)  # the daemon times each request, and a stream may be silent for long


def client(
    variables: Mapping[str, str], headers: Mapping[str, str] | None = None, **options: Any
) -> httpx2.AsyncClient:
    every = httpx2.Headers({"user-agent": f"mendcode/{__version__}"})
    every.update(headers or {})
    return httpx2.AsyncClient(transport=_Routes(variables), trust_env=False, timeout=_TIMEOUT, headers=every, **options)


class _Routes(httpx2.AsyncBaseTransport):
    """A server inside a company's network often has its logins outside it, so the proxy is chosen for each request."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._routes: dict[tuple[str, str | None], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (key := (request.url.scheme, self._proxy(request.url))) not in self._routes:
            try:
                self._routes[key] = httpx2.AsyncHTTPTransport(self._trusted(key[0]), trust_env=False, proxy=key[1])
            except (OSError, ImportError, ValueError, httpx2.InvalidURL) as error:
                raise httpx2.ConnectError(
                    f"check SSL_CERT_FILE and the proxy variables: {type(error).__name__}"
                ) from None
        return await self._routes[key].handle_async_request(request)

    async def aclose(self) -> None:
        while self._routes:
            await self._routes.popitem()[1].aclose()

    def _proxy(self, url: httpx2.URL) -> str | None:
        if not any(name.lower().endswith("_proxy") for name in self._variables):
            return None
        from mendcode.system.http import parse_url, proxy_for

        return proxy_for(parse_url(f"{url.scheme}://{url.netloc.decode()}"), self._variables)

    def _trusted(self, scheme: str) -> ssl.SSLContext | bool:
        file, folder = self._variables.get("SSL_CERT_FILE") or None, self._variables.get("SSL_CERT_DIR") or None
        return (
            ssl.create_default_context(cafile=file, capath=folder) if scheme == "https" and (file or folder) else True
        )

"""The SOCKS5 proxy (RFC 1928) that carries all of a browser's connections, and decides where each may go."""

import asyncio
import base64
import contextlib
import ipaddress
from collections.abc import AsyncIterator, Callable, Mapping

import anyio
import anyio.abc
from anyio.streams.buffered import BufferedByteReceiveStream

from mendcode.api.daemon import Effects, UserError
from mendcode.api.daemon.sites import effects_of
from mendcode.features.browser import NOWHERE
from mendcode.system import addresses
from mendcode.system.http import httpx, is_loopback, parse_url, proxy_for

_CONNECT_SECONDS = 10
_MOST_FAILURES = 10
_ADDRESS_BYTES = {1: 4, 4: 16}  # by type; the other is a name
_GRANTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, anyio.IncompleteRead)


class Gate:
    """A public page reaches only public addresses. A private one also reaches those that were opened before it."""

    def __init__(self, environment: Mapping[str, str], is_denied: Callable[[Effects], bool]) -> None:
        self._environment, self.is_denied = environment, is_denied
        self._private_hosts: set[str] = set()
        self._is_at_private = self._has_been_public = False
        self._may_be_at_public = False  # no private page has been seen to replace the last public one
        self._to_private: set[anyio.CancelScope] = set()
        self.failures: dict[str, str] = {}  # why, by host and port

    def enter(self, url: httpx.URL, found: list[str]) -> None:
        """A page is about to load, with permission, from a host with these addresses."""
        self._is_at_private = effects_of(url, found).is_private
        self.failures.pop(_authority(url), None)  # Chromium tries to connect before it asks
        if self._is_at_private:
            self._private_hosts.add(url.raw_host.decode())
        else:
            self._leave_private()

    def end_action(self, *, is_page_known: bool) -> None:
        """A page is known if it is the one last entered. A private page that was let in may never have come."""
        if is_page_known:
            self._may_be_at_public = not self._is_at_private
        elif self._may_be_at_public:
            self._leave_private()

    def _leave_private(self) -> None:
        self._is_at_private, self._has_been_public, self._may_be_at_public = False, True, True
        for scope in self._to_private:  # Chromium would use them again
            scope.cancel()

    def allowed_beside(self, url: httpx.URL, found: list[str]) -> list[str] | None:
        """The hosts whose tabs may stay when this page loads; None for all. A connection does not name its tab."""
        is_risky = self._has_been_public and effects_of(url, found).is_private
        return [url.raw_host.decode(), *self._private_hosts] if is_risky else None

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        """Gives the port."""
        async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener:
            serving = asyncio.create_task(listener.serve(self._serve))
            try:
                yield listener.extra(anyio.abc.SocketAttribute.local_port)
            finally:
                serving.cancel()
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([serving])

    async def _serve(self, client: anyio.abc.SocketStream) -> None:
        with contextlib.suppress(*_BROKEN, ValueError, httpx.InvalidURL), anyio.CancelScope() as scope:
            async with client:
                if (url := await _requested(client)).host == NOWHERE:
                    return
                try:
                    with anyio.fail_after(_CONNECT_SECONDS):
                        server = await self._connect(url, scope)
                except (UserError, *_BROKEN) as error:
                    if len(self.failures) < _MOST_FAILURES:
                        self.failures[_authority(url)] = _why(error)
                    await client.send(_REFUSED)
                    return
                else:
                    async with server:
                        await client.send(_GRANTED)
                        async with anyio.create_task_group() as group:
                            group.start_soon(_carry, client, server, group.cancel_scope)
                            group.start_soon(_carry, server, client, group.cancel_scope)
                finally:
                    self._to_private.discard(scope)

    async def _connect(self, url: httpx.URL, scope: anyio.CancelScope) -> anyio.abc.ByteStream:
        host, port = url.raw_host.decode(), _port(url)
        if self.is_denied(effects_of(url)):
            raise UserError("a rule denies it")
        found = ["127.0.0.1", "::1"] if host.endswith(".localhost") else await addresses.resolve(host)
        if effects_of(url, found).is_private:
            if not self._is_at_private:
                raise UserError("a public page may not reach a private address")
            if _family(host) not in map(_family, self._private_hosts):
                raise UserError("it is a private address that has not been opened")
            self._to_private.add(scope)
        if _family(host) != "localhost" and (proxy := proxy_for(url, self._environment)):
            return await _tunnel(proxy, _authority(url))
        if not found:
            raise UserError("its name was not found")
        for address in found[:-1]:  # those that were checked, and no others
            with contextlib.suppress(OSError), anyio.move_on_after(_CONNECT_SECONDS / 4):
                return await anyio.connect_tcp(address, port)
        return await anyio.connect_tcp(found[-1], port)


async def _requested(client: anyio.abc.SocketStream) -> httpx.URL:
    take = BufferedByteReceiveStream(client).receive_exactly
    await take((await take(2))[1])
    await client.send(b"\x05\x00")
    version, command, _, kind = await take(4)
    if (version, command) != (5, 1):
        raise ValueError("not a request to connect")
    given = await take(_ADDRESS_BYTES.get(kind) or (await take(1))[0])
    host = str(ipaddress.ip_address(given)) if kind in _ADDRESS_BYTES else given.decode("ascii")
    port = int.from_bytes(await take(2))
    return httpx.URL(scheme="https" if port == 443 else "http", host=host, port=port, path="/")


async def _tunnel(proxy: str, authority: str) -> anyio.abc.ByteStream:
    url = parse_url(proxy)
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if url.username:
        lines.append(
            f"Proxy-Authorization: Basic {base64.b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
        )
    if url.scheme != "http":
        raise UserError("the browser needs a proxy with an http:// address")
    async with contextlib.AsyncExitStack() as unless_granted:
        stream = await unless_granted.enter_async_context(await anyio.connect_tcp(url.host, _port(url)))
        await stream.send("\r\n".join([*lines, "", ""]).encode())
        # In HTTP and in TLS the browser speaks first, so nothing follows the proxy's answer yet.
        try:
            answer = await BufferedByteReceiveStream(stream).receive_until(b"\r\n\r\n", 1 << 16)
        except anyio.DelimiterNotFound:
            answer = b""
        if not (status := answer.partition(b" ")[2][:3]).startswith(b"2"):
            raise UserError(f"the proxy answered {status.decode(errors='replace') or 'nonsense'}")
        unless_granted.pop_all()
        return stream


async def _carry(source: anyio.abc.ByteStream, sink: anyio.abc.ByteStream, both: anyio.CancelScope) -> None:
    with contextlib.suppress(*_BROKEN):
        async for data in source:
            await sink.send(data)
    both.cancel()


def _family(host: str) -> str:
    """An app on this machine calls its parts by any of the machine's names."""
    return "localhost" if is_loopback(host) or host.endswith(".localhost") else host


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _authority(url: httpx.URL) -> str:
    host = url.raw_host.decode()
    return f"{f'[{host}]' if ':' in host else host}:{_port(url)}"


def _why(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    return "it did not answer in time" if isinstance(error, TimeoutError) else "nothing accepts a connection there"

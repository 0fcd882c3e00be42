"""The SDK's client for one server."""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator, Mapping
from contextvars import ContextVar
from typing import Any

import anyio
import anyio.to_thread
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, UserAuth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage

from mendcode import __version__
from mendcode.features.mcp.host import content, network, oauth
from mendcode.features.mcp.host.errors import REFUSED, explained, innermost
from mendcode.features.mcp.host.listing import listing_of
from mendcode.features.mcp.host.mending import as_failure, mending
from mendcode.features.mcp.wire import FLOODED, LOST, MAX_MESSAGE_BYTES, Peer, failure
from mendcode.system.errors import UserError
from mendcode.system.text import to_json

_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)
_RELIST_SECONDS, _RELIST_PAUSE_SECONDS, _SETTLE_SECONDS = 30, 0.2, 3
_MAX_UNREAD = 10_000
# The SDK's errors leave the status out. It sends each request in its caller's context, so this finds the caller.
_rejected: ContextVar[list[httpx2.Response]] = ContextVar("rejected")


class Connection:
    def __init__(self, daemon: Peer, number: int, remote: Mapping[str, Any] | None) -> None:
        self._daemon, self._number, self._remote = daemon, number, remote
        self._inbox, self._unread = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._life = anyio.CancelScope()
        self._opened: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._client: Client | None = None
        self._auth: UserAuth | None = None
        self._has_changed, self._is_current, self._is_idle = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._requests = 0
        self._task = asyncio.create_task(self._live())

    async def open(self) -> Any:
        return await self._opened

    def close(self) -> asyncio.Task[None]:
        self._life.cancel()
        return self._task

    def deliver(self, line: bytes) -> None:
        """From the server's own process."""
        if self._life.cancel_called:
            return
        if self._unread.statistics().current_buffer_used > _MAX_UNREAD:
            self._tell("ended", FLOODED)
            self.close()
            return
        text, given = line.decode("utf-8-sig", "replace"), None
        try:
            message = types.jsonrpc_message_adapter.validate_json(to_json(given := json.loads(text)), by_name=False)
        except (ValueError, RecursionError):
            self._tell("log", text[:4000])
            if not (failed := as_failure(given, text)):
                return
            message = failed
        if isinstance(message, types.JSONRPCError) and message.id is None:  # no request will show it
            self._tell("log", text[:4000])
        self._inbox.send_nowait(SessionMessage(message))

    async def drain(self) -> None:
        """Returns once what has come is answered, or a moment after it turns out not to be an answer."""
        while self._unread.statistics().current_buffer_used:
            await asyncio.sleep(0.01)
        with anyio.move_on_after(_RELIST_PAUSE_SECONDS):
            await self._is_idle.wait()

    async def request(self, method: str, params: Mapping[str, Any], call: int) -> Any:
        if not (client := self._client):
            raise failure(LOST, "the connection was lost")
        _rejected.set(rejected := list[httpx2.Response]())
        self._requests += 1
        self._is_idle.clear()
        try:
            return await self._send(client, method, params, call)
        except Exception as error:
            raise await self._explained(error, rejected) from None
        finally:
            self._requests -= 1
            if not self._requests:
                self._is_idle.set()

    async def _send(self, client: Client, method: str, params: Mapping[str, Any], call: int) -> Any:
        async def show(progress: float, total: float | None, message: str | None) -> None:
            text = message or f"{progress:g}" + (f" of {total:g}" if total else "")
            self._tell("progress", {"call": call, "text": text[:2000]})

        if method == "call":
            result = await client.call_tool(params["name"], params["arguments"], progress_callback=show)
            shaped = await anyio.to_thread.run_sync(content.of_call, result)
            with anyio.move_on_after(_SETTLE_SECONDS):  # the model may look at once for tools that this call added
                await self._is_current.wait()
            return shaped
        if method == "read":
            return await anyio.to_thread.run_sync(
                content.of_blocks, (await client.read_resource(params["uri"])).contents
            )
        if method == "prompt":
            return content.of_prompt(await client.get_prompt(params["name"], params["arguments"]))
        if method == "ping":
            return bool(await client.list_tools())
        return await _resources(client, params["cursor"], are_templates=method == "templates")

    async def _live(self) -> None:
        _rejected.set(rejected := list[httpx2.Response]())
        problem: UserError | None = None
        with self._life:
            # The older handshake first: many servers exit or hang at the newer one, while a newer server says no.
            for mode in ("legacy", "auto"):
                rejected.clear()
                try:
                    await self._connect(mode)
                except Exception as error:
                    problem = await self._explained(error, rejected)
                if self._opened.done() or not problem or problem.kind != REFUSED:
                    break
        self._client, problem = None, problem or UserError("it was stopped")
        if not self._opened.done():
            self._opened.set_exception(problem)
        elif not self._life.cancel_called:
            self._tell("ended", str(problem))

    async def _connect(self, mode: str) -> None:
        client = Client(
            self._over_http(self._remote) if self._remote else self._relayed(),
            mode=mode,
            client_info=types.Implementation(name="mendcode", version=__version__),
            elicitation_callback=self._elicit,
            elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
            message_handler=self._notice,
            middleware=[mending],
            validate_tool_results=False,
            cache=None,
        )
        async with client, anyio.create_task_group() as group:
            listing = await self._listing(client)
            self._client = client
            self._opened.set_result(listing)
            group.start_soon(self._listen, client)
            while await self._has_changed.wait():
                with anyio.move_on_after(_RELIST_SECONDS), contextlib.suppress(Exception):  # the old list stays
                    self._tell("listing", await self._listing(client))
                await asyncio.sleep(_RELIST_PAUSE_SECONDS)

    async def _listing(self, client: Client) -> dict[str, Any]:
        self._has_changed.clear()
        try:
            return await listing_of(client, lambda line: self._tell("log", line))
        finally:
            if not self._has_changed.is_set():
                self._is_current.set()

    async def _listen(self, client: Client) -> None:
        """A server of the newer protocol tells of changes only when asked to. For an older one this raises at once."""
        with contextlib.suppress(Exception):
            async with client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                async for _ in changes:
                    self._note_change()

    async def _notice(self, message: Any) -> None:
        if isinstance(message, _CHANGES):
            self._note_change()
        elif isinstance(message, types.LoggingMessageNotification):
            data = message.params.data
            self._tell("log", f"{message.params.level}: {data if isinstance(data, str) else json.dumps(data)}"[:4000])

    def _note_change(self) -> None:
        self._has_changed.set()
        self._is_current.clear()

    async def _elicit(self, context: Any, params: Any) -> types.ElicitResult:
        form = {"message": params.message, "schema": params.requested_schema}
        return types.ElicitResult(**await self._daemon.call("elicit", connection=self._number, form=form))

    def _tell(self, kind: str, value: Any) -> None:
        self._daemon.notify("hear", connection=self._number, kind=kind, value=value)

    async def _explained(self, error: Exception, rejected: list[httpx2.Response]) -> UserError:
        granted: tuple[str, ...] = ()
        if self._auth and isinstance(innermost(error), AuthorizationRequiredError):
            with contextlib.suppress(OAuthError):
                granted = (status := await self._auth.status()).scopes
                # A login that only lacks its client's secret here may still work in another terminal.
                if status.state == "expired" and not (status.failure and status.failure.reason == "settings_changed"):
                    await self._auth.delete_tokens(revoke=False)
        return explained(error, rejected, granted)

    @contextlib.asynccontextmanager
    async def _relayed(self) -> AsyncIterator[Any]:
        outbox, unsent = anyio.create_memory_object_stream[SessionMessage](math.inf)

        async def forward() -> None:
            async for each in unsent:
                message = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                self._daemon.relay(self._number, message.encode())

        async with anyio.create_task_group() as group:
            group.start_soon(forward)
            yield self._unread.clone(), outbox
            group.cancel_scope.cancel()

    @contextlib.asynccontextmanager
    async def _over_http(self, remote: Mapping[str, Any]) -> AsyncIterator[Any]:
        self._auth = await oauth.authority(self._daemon, remote) if remote["oauth"] else None
        hooks = {"response": [_note_status]}
        http = network.client(remote["network"], remote["headers"], auth=self._auth, event_hooks=hooks)
        url, most = remote["url"], MAX_MESSAGE_BYTES
        if remote["transport"] == "sse":
            async with sse_client(url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=most) as streams:
                yield streams
        else:
            transport = streamable_http_client(
                url, http_client=http, max_sse_event_size=most, keep_open_on_network_error=True
            )
            async with http, transport as streams:
                yield streams


async def _note_status(response: httpx2.Response) -> None:
    if response.request.method == "POST" and (rejected := _rejected.get(None)) is not None:
        rejected[:] = [response] if response.is_error else []


async def _resources(client: Client, cursor: str | None, *, are_templates: bool) -> dict[str, Any]:
    if not client.server_capabilities.resources:
        return {"items": [], "cursor": None}
    try:
        page: Any = await (client.list_resource_templates if are_templates else client.list_resources)(cursor=cursor)
    except MCPError as error:
        if error.code != types.METHOD_NOT_FOUND:
            raise
        return {"items": [], "cursor": None}
    fields = {"uri", "uri_template", "name", "description", "mime_type"}
    items = page.resource_templates if are_templates else page.resources
    dumped = [each.model_dump(mode="json", include=fields, by_alias=True, exclude_none=True) for each in items]
    return {"items": dumped, "cursor": page.next_cursor}

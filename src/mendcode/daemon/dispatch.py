"""From a line to a handler and back: handshake, access, validation and receipts."""

from __future__ import annotations

import functools
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from mendcode.daemon.peer import Peer
from mendcode.daemon.receipts import Receipts
from mendcode.daemon.validation import describe
from mendcode.protocol.methods import Access
from mendcode.protocol.rpc import PROTOCOL_VERSION, Request, RpcError, error_reply, parse_request
from mendcode.system.errors import UsageError, UserError, explain, suggestion

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_TRUST = {"read-only": 0, "remote": 1, "local": 2}
_logger = logging.getLogger(__name__)


class Route(NamedTuple):
    params: type
    handler: Callable[[Daemon, Peer, Any], Awaitable[Any]]
    access: Access  # the least trusted client that may call it
    mutates: bool = False
    needs_hello: bool = True


class Dispatcher:
    def __init__(self, daemon: Daemon, routes: dict[str, Route]) -> None:
        self._daemon = daemon
        self._routes = routes
        self._receipts = Receipts(daemon.services.store.receipts)

    async def handle(self, peer: Peer, line: bytes) -> None:
        try:
            request = parse_request(line)
        except RpcError as error:
            peer.send(error_reply(error.request_id, error))
            return
        try:
            result = await self._call(peer, request)
            if request.wants_reply:
                peer.send({"id": request.id, "result": result})
        except Exception as error:
            problem = self._explained(error, request.method)
            if request.wants_reply:
                peer.send(error_reply(request.id, problem))

    def _explained(self, error: Exception, method: str) -> UserError:
        if isinstance(error, UserError):
            return error
        if isinstance(error, OSError):
            return UserError(explain(error))
        _logger.error("%s failed", method, exc_info=error)
        return RpcError("internal", self._daemon.services.secrets.mask(f"An internal error in {method}: {error!r}"))

    async def _call(self, peer: Peer, request: Request) -> Any:
        _logger.debug("request %s", request.method[:100])
        route = self._routes.get(request.method) or self._feature_route(request)
        if route.needs_hello and not peer.has_greeted:
            raise RpcError("handshake", f'Call hello with {{"protocol": {PROTOCOL_VERSION}}} first.')
        if _TRUST[peer.access] < _TRUST[route.access]:
            raise RpcError("forbidden", f"A {peer.access} client may not call {request.method}.")
        given = dict(request.params)
        receipt = given.pop("clientRequestId", None) if route.mutates else None
        params = _validated(route.params, given)
        if receipt is None:
            return await route.handler(self._daemon, peer, params)
        return await self._receipts.once(
            receipt, request.method, params, lambda: route.handler(self._daemon, peer, params)
        )

    def _feature_route(self, request: Request) -> Route:
        loader, name = self._daemon.services.loader, request.method
        if loader.owner("methods", name) is None:
            raise RpcError("unknown_method", f"There is no method {name[:100]!r}.{suggestion(name, [*self._routes])}")
        if not isinstance(session_id := request.params.get("session"), str):
            raise UsageError("`session` is required.")
        session = self._daemon.sessions.load(session_id)
        if not session.is_prepared:
            session.prepare()
        feature, method = loader.find("methods", name, session.workspace.features)

        async def handler(daemon: Daemon, _peer: Peer, params: Any) -> Any:
            with daemon.sessions.using(session.id):
                return await method.handler(session.scope(feature), params)

        return Route(method.params, handler, method.access, method.mutates)


@functools.cache
def _adapter(params: type) -> TypeAdapter[Any]:
    return TypeAdapter(params)


def _validated(params: type, given: dict[str, Any]) -> Any:
    try:
        return _adapter(params).validate_python(given, strict=True, extra="forbid")
    except ValidationError as error:
        raise UsageError(f"Invalid params: {describe(error)}.") from None

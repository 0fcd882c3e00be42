"""Making a mutation safe to retry: the same `clientRequestId` never acts twice, even across a crash."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from mendcode.protocol.rpc import RpcError
from mendcode.store import receipts
from mendcode.store.database import StoreError
from mendcode.system.errors import NotFoundError, UsageError, UserError

_MAX_ID_LENGTH = 200
_SETTLE_SECONDS = 3.5


class Receipts:
    def __init__(self, stored: receipts.Receipts) -> None:
        self._stored = stored
        self._in_flight: dict[str, asyncio.Event] = {}

    async def once(
        self, name: object, method: str, params: dict[str, Any], act: Callable[[], Awaitable[Any]], holder: str = ""
    ) -> Any:
        """Each `holder` has names of its own, so that none can read the result of another's request."""
        if not isinstance(name, str) or not 0 < len(name) <= _MAX_ID_LENGTH or not name.isprintable():
            raise UsageError(f"`clientRequestId` must be text of 1 to {_MAX_ID_LENGTH} printable characters.")
        key = f"{holder}\n{name}" if holder else name
        while key in self._in_flight:
            await self._in_flight[key].wait()
        # A retry may come from another shell, and no trace of an environment is stored.
        own = ("environment", "umask", "follow", *["flags"] * bool(holder))
        arguments = {word: value for word, value in params.items() if word not in own}
        fingerprint = hashlib.sha256(json.dumps([method, arguments], sort_keys=True).encode()).hexdigest()[:32]
        if receipt := self._stored.find(key):
            return _replay(name, receipt, fingerprint)
        self._stored.begin(key, fingerprint)
        self._in_flight[key] = asyncio.Event()
        try:
            result = await act()
        except UserError as error:
            if not isinstance(error, StoreError):  # a refusal did nothing, so the id may be used again
                self._stored.withdraw(key)
            raise
        finally:
            self._in_flight.pop(key).set()
        self._stored.finish(key, result, _session_of(params, result))
        return result

    async def settle(self) -> None:
        """Before the store closes: a request that is cut off can never be retried."""
        with anyio.move_on_after(_SETTLE_SECONDS):
            while self._in_flight:
                await next(iter(self._in_flight.values())).wait()


def _session_of(params: dict[str, Any], result: Any) -> str | None:
    """The session that the result describes or names, or else the one that the request was made in."""
    told = result if isinstance(result, dict) else {}
    names = told.get("id") if "cwd" in told else told.get("session"), params.get("session")
    return next((name for name in names if name and isinstance(name, str)), None)


def _replay(name: str, receipt: receipts.Receipt, fingerprint: str) -> Any:
    if not receipt.fingerprint:
        raise NotFoundError(f"The request {name!r} was carried out, and its session has since been deleted.")
    if receipt.fingerprint != fingerprint:
        raise RpcError("conflict", f"The request id {name!r} was already used with other arguments. Use a new id.")
    if not receipt.is_finished:
        raise RpcError(
            "outcome_unknown",
            f"The request {name!r} was cut off, so its outcome is unknown, and it was not repeated. "
            "Look at the session, and use a new id if it is still needed.",
        )
    return receipt.result

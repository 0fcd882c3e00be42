"""JSON-RPC 2.0 requests and errors."""

import json
import re
from typing import Any, NamedTuple

from mendcode.system.errors import UserError

PROTOCOL_VERSION = 1
_MAX_STRUCTURE_BYTES = 256 << 10
_EDGE_BYTES = 1024
_ID = rb'"id"\s*:\s*(-?(?:0|[1-9]\d{0,30})|"[ !#-\[\]-~]*")\s*'
_WORD = rb'\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*'

# An error's `data.kind` is the stable name. Kinds without a standard code use -32000.
_CODES = {"parse": -32700, "invalid_request": -32600, "unknown_method": -32601, "usage": -32602, "internal": -32603}

RequestId = str | int | None


class RpcError(UserError):
    def __init__(self, kind: str, message: str, request_id: RequestId = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.request_id = request_id


class StoppingError(RpcError):
    """Nothing was done, so the same request may go to the next daemon."""

    def __init__(self) -> None:
        super().__init__("stopping", "The daemon is stopping. Try again.")


class TooManyValuesError(RpcError):
    """The line was not parsed, and must not be."""

    def __init__(self, request_id: RequestId) -> None:
        problem = "The request has too many values: over 256 KiB of it is not inside strings."
        super().__init__("invalid_request", problem, request_id)


class Request(NamedTuple):
    id: RequestId
    method: str
    params: dict[str, Any]
    wants_reply: bool


def _is_too_intricate(line: bytes) -> bool:
    """Long strings are cheap to parse; millions of small values would stall every client."""
    if len(line) <= _MAX_STRUCTURE_BYTES:
        return False
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > _MAX_STRUCTURE_BYTES // 4:
        return True
    return sum(map(len, unescaped.split(b'"')[::2])) > _MAX_STRUCTURE_BYTES


def _id_of_unparsed(line: bytes) -> RequestId:
    """From before or after `params`. Without it, the client would wait for ever."""
    first = re.match(rb"\s*\{(?:%b,)*\s*%b," % (_WORD, _ID), line[:_EDGE_BYTES])
    found = first or re.search(rb",\s*%b(?:,%b)*\}\s*\Z" % (_ID, _WORD), line[-_EDGE_BYTES:])
    is_request = b'"method"' in line[:_EDGE_BYTES] + line[-_EDGE_BYTES:]  # an answer's id is from another series
    request_id: RequestId = json.loads(found[1]) if found and is_request else None
    return request_id


def parse_request(line: bytes) -> Request:
    if _is_too_intricate(line):
        raise TooManyValuesError(_id_of_unparsed(line))
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        raise RpcError("parse", f"The line is not JSON: {error}") from None
    if not isinstance(message, dict):
        raise RpcError("invalid_request", "A request is one JSON object; batches are not supported.")
    request_id, method, params = message.get("id"), message.get("method"), message.get("params")
    if isinstance(request_id, bool) or not isinstance(request_id, str | int | None):
        raise RpcError("invalid_request", "`id` must be a string or an integer.")
    if not isinstance(method, str):
        raise RpcError("invalid_request", "`method` must be a string.", request_id)
    if not isinstance(params, dict | None):
        raise RpcError("usage", "`params` must be an object.", request_id)
    return Request(request_id, method, params or {}, "id" in message)


def error_reply(request_id: RequestId, error: UserError) -> dict[str, Any]:
    body = {"code": _CODES.get(error.kind, -32000), "message": str(error), "data": {"kind": error.kind}}
    return {"id": request_id, "error": body}

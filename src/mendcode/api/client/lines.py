"""What a line from a host is: a request, an answer to one of ours, or a mistake."""

import codecs
import json
import traceback
from collections.abc import Callable

from mendcode.api.client import UserError
from mendcode.protocol.framing import MAX_LINE_BYTES
from mendcode.protocol.rpc import Request, RequestId, RpcError, TooManyValuesError, parse_request
from mendcode.system.errors import explain
from mendcode.system.text import byte_size


def request_in(line: bytes | None, take_answer: Callable[[RequestId, object], bool]) -> Request | None:
    """None for an answer. `take_answer` gets its result, or None for an error, and says whether it was awaited."""
    if line is None:
        raise RpcError("invalid_request", f"The line is longer than {byte_size(MAX_LINE_BYTES)}, and was skipped.")
    line = line.removeprefix(codecs.BOM_UTF8)
    try:
        return parse_request(line)
    except TooManyValuesError:
        raise
    except RpcError as error:
        # Both sides number their own requests, so only the lack of a `method` marks an answer.
        if error.request_id is None or "method" in (message := json.loads(line)):
            raise
        was_awaited = take_answer(error.request_id, None if message.get("error") else message.get("result"))
        if was_awaited or "result" in message or "error" in message:
            return None
        raise


def for_the_host(error: Exception) -> UserError:
    """Why a request failed. A bug's traceback goes to stderr."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError):
        return UserError(explain(error))
    traceback.print_exception(error)
    return RpcError("internal", f"An internal error: {error!r}. See stderr.")

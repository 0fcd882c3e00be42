"""A map of the project, once in each context."""

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.codegraph.lookups import Lookup
from mendcode.features.codegraph.project import refusal

_TOKENS = 800
_WAIT_SECONDS = 0.1  # enough for an index that is ready. Otherwise the map comes with a later step
_TITLE = "The project's most used symbols, by file and line:"


class _Attempts:
    has_failed = False


async def project_map(context: Context) -> str | None:
    attempts = context.state(_Attempts)
    if attempts.has_failed or refusal(context.workspace) or await _is_in_context(context):
        return None
    lookup = Lookup(context, lambda _done: None, context.may_read)
    if lookup.project.progress() is not None:
        return None
    try:
        with anyio.move_on_after(_WAIT_SECONDS):
            answer = await lookup.answer({"question": "map", "tokens": _TOKENS})
            return f"{_TITLE}\n{answer['text']}" if answer["rows"] else None
    except UserError:
        attempts.has_failed = True
    return None


async def _is_in_context(context: Context) -> bool:
    async for event in context.log.newest("context.added", "context.compacted"):
        if event["type"] == "context.compacted":
            return False
        if event.get("source") == "codegraph" and event["text"].startswith(_TITLE):
            return True
    return False

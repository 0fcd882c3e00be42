import contextlib
import textwrap
from collections.abc import Sequence
from typing import NotRequired

from mendcode.api.daemon import Context, Method, Registry, UserError
from mendcode.api.daemon.digest import latest_steps
from mendcode.features.outline.contract import READ, Outline
from mendcode.features.outline.selection import chosen, with_gaps
from mendcode.protocol import methods
from mendcode.protocol.events import Event, event_text, is_request
from mendcode.system.stated_secrets import without_stated
from mendcode.system.text import clip, printable

_SPEAKERS = {
    "user.message": "User",
    "context.expanded": "User",
    "assistant.message": "Agent",
    "context.compacted": "Summary of what came before",
}
_EXCERPT_BYTES, _MESSAGES_AT_LEAST = 32_000, 10
_REQUESTS_BYTES, _REQUEST_BYTES = 3000, 500
_FACTS_BYTES, _KIND_BYTES = 4500, 1500
_STEPS_BYTES = _ANSWER_BYTES = 1500
_SCANNED_BYTES = 32_000  # looking for stated passwords is slow, and only the two ends of a long text are kept


class Read(methods.InSession):
    focus: NotRequired[str]


def register(registry: Registry) -> None:
    registry.method(Method(READ, Read, _read))


async def _read(context: Context, params: Read) -> Outline:
    events = await context.log.read(types=list(_SPEAKERS))
    said = [each for each in events if "command" not in each and _text(each)]
    focus = params.get("focus", "")
    return Outline(
        excerpt=_excerpt(context, said, focus),
        requests=_requests(context, [_text(each) for each in said if is_request(each)], focus),
        facts=await _facts(context),
        ending=await _ending(context, said),
    )


def _text(event: Event) -> str:
    return str(event["text"] if is_request(event) else event_text(event)).strip()


def _cut(context: Context, text: str, most_bytes: int) -> str:
    """Masked again, since a value may have been hidden after it was said, and first, since a cut would disguise it."""
    return clip(without_stated(clip(context.mask(printable(text)), _SCANNED_BYTES)), most_bytes)


def _quoted(text: str) -> str:
    return textwrap.indent(text, "> ", lambda _line: True)


def _section(title: str, body: str) -> str:
    return body and f"## {title}\n\n{body}"


def _excerpt(context: Context, said: Sequence[Event], focus: str) -> str:
    room = _EXCERPT_BYTES
    with contextlib.suppress(UserError):  # whoever asks the model learns what is wrong with it
        room = min(room, context.model.facts().context_window or room)  # a byte for each token leaves most of it free
    texts, each = [*map(_text, said)], room // _MESSAGES_AT_LEAST
    return with_gaps(
        chosen(texts, focus, room, each), lambda at: f"{_SPEAKERS[said[at]['type']]}: {_cut(context, texts[at], each)}"
    )


def _requests(context: Context, texts: Sequence[str], focus: str) -> str:
    places = chosen(texts, focus, _REQUESTS_BYTES, _REQUEST_BYTES)
    quotes = with_gaps(places, lambda at: _quoted(_cut(context, texts[at], _REQUEST_BYTES)))
    return _section("What the user asked", quotes)


async def _facts(context: Context) -> str:
    keepsakes = [(title, [*filter(None, items.values())]) for title, items in await context.model.keepsakes()]
    kinds = [(title, texts) for title, texts in keepsakes if texts]
    share = min(_KIND_BYTES, _FACTS_BYTES // max(1, len(kinds)))
    return "\n\n".join(_section(title, _listed(context, texts, share)) for title, texts in kinds)


def _listed(context: Context, texts: Sequence[str], room: int) -> str:
    lines: list[str] = []
    for text in texts:
        if lines and len(text.encode()) > room:
            return "\n".join([*lines, f"- and {len(texts) - len(lines):,} more"])
        lines.append("- " + _cut(context, text, room).replace("\n", "\n  "))
        room -= len(lines[-1].encode()) + 1
    return "\n".join(lines)


async def _ending(context: Context, said: Sequence[Event]) -> str:
    # An answer is told once, and at more length than a step.
    steps = (await latest_steps(context.log, _STEPS_BYTES)).splitlines()
    answer = next((_text(each) for each in reversed(said) if each["type"] == "assistant.message"), "")
    calls = "\n".join(step for step in steps if not step.startswith("- Said: "))
    sections = [
        _section("Latest steps", _cut(context, calls, _STEPS_BYTES)),
        _section("The agent's last words", _quoted(_cut(context, answer, _ANSWER_BYTES))),
    ]
    return "\n\n".join(filter(None, sections))

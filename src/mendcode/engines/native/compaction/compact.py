"""One compaction. Every part has a budget, so the result fits whatever the summariser does."""

from mendcode.api.daemon import CompactionRequest
from mendcode.engines.native import window
from mendcode.engines.native.compaction import carried
from mendcode.engines.native.compaction.summary import Summariser
from mendcode.engines.native.compaction.tail import choose_tail, waiting_tokens
from mendcode.engines.native.estimates import CHARACTERS_PER_TOKEN, tokens_in_text
from mendcode.engines.native.prefix import COMPACTED
from mendcode.engines.native.setup import Setup
from mendcode.protocol.blobs import blob_name
from mendcode.protocol.events import Event, compaction_text, is_request
from mendcode.system.text import scrub

# Each is a share of the room between the prefix and the compaction point, and the most tokens.
_REQUESTS = 0.35, 40_000
_KEEPSAKES = 0.12, 20_000
_SUMMARY = 0.13, 4000
_TAIL = 0.15, 12_000
_UNSEEN_RESULTS = 0.5, 60_000
_WHOLE = 0.8, 120_000


async def compact(setup: Setup, request: CompactionRequest) -> bool:
    """Whether there was anything to pack. The history changes only when the one event is stored."""
    context, conversation = setup.turn.context, setup.conversation
    history = await conversation.history(setup.profile())
    size, waiting = history.size(setup.prefix.tokens), waiting_tokens(history)
    if conversation.compaction and not history.answered_at:  # then the last compaction's message is among what waits
        waiting -= tokens_in_text(conversation.blob(conversation.compaction["blobs"]["message"]).decode())
    elif not history.answered_at:
        return False
    if (largest := window.largest_request(context, setup.model)) and setup.prefix.tokens + waiting > largest:
        return False  # the new message does not fit even alone
    await setup.turn.before_compaction(request)
    point = window.compaction_point(context.workspace, context, setup.model)
    room = max(point / size.density - setup.prefix.tokens - waiting, window.LEAST_ROOM)

    def budget(part: tuple[float, int]) -> int:
        return min(int(room * part[0]), part[1])

    messages = filter(is_request, await context.log.read(types=["user.message", "context.expanded"]))
    said: list[Event] = [each | {"text": context.mask(each["text"])} for each in messages]
    answers = carried.answers(await context.log.read(types=["request.opened", "request.closed"]), context.mask)
    kept = carried.keepsakes([*answers, *await context.model.keepsakes()], budget(_KEEPSAKES) * CHARACTERS_PER_TOKEN)
    requests = min(sum(tokens_in_text(event["text"]) + 10 for event in said), budget(_REQUESTS))
    left = budget(_WHOLE) - requests - budget(_SUMMARY) - sum(tokens_in_text(section.text) for section in kept)
    tail = choose_tail(history, budget(_TAIL), min(left, budget(_UNSEEN_RESULTS)) + waiting, conversation.last_seq)
    if not history.answered_at and conversation.compaction:
        tail = tail._replace(first=conversation.compaction["keptFrom"], tokens=waiting)
    unheard = [seq for seq in history.unheard() if seq < tail.first]
    packed = [event for event in said if event["seq"] < tail.first and event["seq"] not in unheard]
    sections = [carried.requests(packed, budget(_REQUESTS) * CHARACTERS_PER_TOKEN), *kept]

    keeps_last_step = any(seq >= tail.first for seq, _ in history.replies)
    summariser = Summariser(setup, request, size, budget(_SUMMARY))
    summary = await summariser.summarise(history.messages()[0], keeps_last_step=keeps_last_step)
    listing = setup.turn.tool_listing().values()
    hints = [entry["hint"] for entry in listing if entry.get("listed") == COMPACTED and "hint" in entry]
    text = context.mask(summary.text)
    message = scrub(carried.message(sections, text, hints))
    after = round((setup.prefix.tokens + tokens_in_text(message) + tail.tokens) * size.density)
    event = {
        "type": "context.compacted",
        "reason": request.reason,
        "method": summary.method,
        "before": size.tokens,
        "after": after,
        "density": round(size.density, 2),
        "keptFrom": tail.first,
        **({"clippedTo": tail.clipped_to} if tail.clipped_to else {}),
        **({"keptToo": unheard} if unheard else {}),
        "summary": text,
        "kept": {section.title: list(section.labels) for section in sections if section.labels},
        "text": compaction_text(size.tokens, after),
        "blobs": {"message": blob_name(message.encode())},
    }
    await setup.turn.after_compaction(context.log.append(event, [message.encode()]))
    return True

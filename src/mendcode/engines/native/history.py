"""The model's history, as a fold over the log that any provider will accept, whatever the log has been through.

The same events always give the same messages, and more events only add messages, so each request extends the last.
Only a compaction, a snip, a new prefix, an adjustment, or images outgrowing their budget change what came before.
"""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.daemon.models import (
    AssistantMessage,
    CallResult,
    EffortChange,
    Image,
    Message,
    ResultsMessage,
    UserMessage,
)
from mendcode.engines.native.estimates import tokens_in_message
from mendcode.protocol.events import INTERRUPTED_CALL, Block, Event, context_tokens, is_request
from mendcode.system.text import clip

NO_OUTPUT = "(no output)"
NO_REPLY = "(This turn ended before I replied.)"
MAX_IMAGES = 60
MAX_IMAGE_BYTES = 12 << 20  # as base64 this leaves room for text within Gemini's 20 MB
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_MAX_DENSITY = 4


class Count(NamedTuple):
    """A reply's usage, beside our own estimate of the messages at that point."""

    read: int
    estimate_read: int
    total: int
    estimate_total: int


class Size(NamedTuple):
    tokens: int
    density: float  # the provider's tokens to each that we estimate


def is_deferred(event: Event) -> bool:
    """It may have been stored while a request was on its way, so it joins the history only at a `native.told`."""
    return event.get("by") == "user" if event["type"] == "tool.finished" else bool(event.get("deferred"))


def _last(events: Sequence[Event], kind: str, dropped: str | None = None) -> int:
    return next((e["seq"] for e in reversed(events) if e["type"] == kind and e.get("drop") == dropped), 0)


def _choices(profile: Mapping[str, Any]) -> tuple[bool, bool, bool]:
    return profile.get("shortCallIds", False), profile.get("images", True), profile.get("effortUpdates", False)


def _changes_the_past(event: Event) -> bool:
    has_image = any(each["mediaType"] != "text/plain" for each in event.get("attachments", ()))
    return has_image or event["type"] in ("context.frozen", "context.compacted", "context.snipped", "native.adjusted")


class History:
    def __init__(self, events: Sequence[Event], profile: Mapping[str, Any], blob: Callable[[str], bytes]) -> None:
        """After a compaction, the events are those from its `keptFrom` on."""
        self.replies: list[tuple[int, int]] = []  # each one's `seq`, and the estimate of the messages before it
        self.answered_at = 0  # what the user and features have said since still waits for a reply
        self._messages: list[Message] = []
        self._tokens = 0
        self._blob = blob
        self._short_ids, self._takes_images, self._updates_effort = _choices(profile)
        self._frozen_at = _last(events, "context.frozen")
        refused_at = _last(events, "native.adjusted", "images")
        refused_at = refused_at if refused_at > self._frozen_at else 0  # another model may take the images
        self._images, evicted_at = self._sendable_images(events, refused_at) if self._takes_images else (set(), 0)
        # Reasoning is bound to its model and to all that preceded it, so none survives a change to either.
        compacted_at, dropped_at = _last(events, "context.compacted"), _last(events, "native.adjusted", "reasoning")
        self._echo_after = max(self._frozen_at, refused_at, evicted_at, compacted_at, dropped_at)
        self._compactions = [event for event in events if event["type"] == "context.compacted"]
        snips = [event for event in events if event["type"] == "context.snipped"]
        self._snipped = {seq for event in snips for seq in event["results"]}
        self._unsigned = [range(min(event["results"]), event["seq"]) for event in snips]
        self._counts_after = max(self._frozen_at, compacted_at, _last(events, "context.snipped"))
        self._count: Count | None = None
        self._effort: str | None = None
        self._used_ids: set[str] = set()
        self._calls: dict[str, Block] = {}  # by our id; the block carries the id that is sent
        self._results: dict[str, Event] = {}
        self._held: list[Event] = []  # what the user and features said, which must wait for open calls' results
        self._deferred: list[Event] = []
        for compaction in self._compactions[-1:]:
            self._held.append({"type": "packed", "text": blob(compaction["blobs"]["message"]).decode()})
        kept_too = self._compactions[-1].get("keptToo", ()) if self._compactions else ()
        for event in events:
            if event["seq"] in kept_too:
                self._held.append(event)
            else:
                self._add(event)

    def extend(self, events: Sequence[Event], profile: Mapping[str, Any]) -> bool:
        """False when the whole log has to be folded again."""
        choices = (self._short_ids, self._takes_images, self._updates_effort)
        if _choices(profile) != choices or any(map(_changes_the_past, events)):
            return False
        for event in events:
            self._add(event)
        return True

    def messages(self) -> tuple[list[Message], int]:
        """With about how many tokens they hold."""
        unclosed = self.open_step()
        return self._messages + unclosed, self._tokens + sum(map(tokens_in_message, unclosed))

    def unheard(self) -> list[int]:
        """The `seq` of each message and note that no reply has followed, apart from changes to the prefix."""
        return sorted(each["seq"] for each in self._held + self._deferred if "seq" in each and "fragment" not in each)

    def size(self, prefix_tokens: int) -> Size:
        """Of the next request: the provider's last count, and an estimate of what was added since."""
        estimate, count = self._tokens + sum(map(tokens_in_message, self.open_step())), self._count
        density = self._compactions[-1].get("density", 1) if self._compactions else 1
        if not count:
            return Size(round((prefix_tokens + estimate) * density), density)
        density = min(max(1, count.read / (prefix_tokens + count.estimate_read)), _MAX_DENSITY)
        # A server that cuts the prompt counts less than it was sent.
        counted = count.total + round((estimate - count.estimate_total) * density)
        return Size(max(counted, prefix_tokens + estimate), density)

    def _append(self, message: Message) -> None:
        self._messages.append(message)
        self._tokens += tokens_in_message(message)

    def _add(self, event: Event) -> None:
        match event["type"]:
            case "tool.finished" | "context.added" if is_deferred(event):
                self._deferred.append(event)
            case "native.told":
                self._held += self._deferred
                self._deferred = []
            case "native.effort" if self._updates_effort and event["seq"] > self._frozen_at:
                self._effort = event["effort"]
            case "user.message" | "context.expanded" if is_request(event):
                self._held.append(event)
            case "context.added" if "fragment" not in event or event["seq"] > self._frozen_at:
                self._held.append(event)
            case "tool.finished" if event["call"] in self._calls:
                self._results.setdefault(event["call"], event)
            case "assistant.message":
                self._add_assistant(event)
            case "turn.finished" if "compacts" not in event:
                self._close_step()
                self.answered_at = event["seq"]
                # Merging the next prompt into an unanswered one would change a message that was already sent.
                if self._messages and not isinstance(self._messages[-1], AssistantMessage):
                    self._append(AssistantMessage([{"type": "text", "text": NO_REPLY}]))

    def _add_assistant(self, event: Event) -> None:
        is_own = event["seq"] > self._echo_after and not any(event["seq"] in each for each in self._unsigned)
        kept = [block for block in event["blocks"] if _is_sendable(block, is_own)]
        if all(block["type"] == "reasoning" or not block.get("text", "x").strip() for block in kept):
            return
        if not (event.get("continues") and self._calls):  # an outside engine's reply may come in parts
            self._close_step()
        if not self._messages:
            return
        blocks, before = [], self._tokens
        for block in kept:
            sent = block.copy()
            if not is_own:
                sent.pop("echo", None)
            if block["type"] == "call":
                sent["id"] = self._call_id(block, is_own)
                self._calls[block["id"]] = sent
            blocks.append(sent)
        if isinstance(last := self._messages[-1], AssistantMessage):  # a paused reply that went on
            self._tokens -= tokens_in_message(self._messages.pop())
            blocks = [*last.blocks, *blocks]
        else:
            self.replies.append((event["seq"], before))
        self._append(AssistantMessage(blocks))
        self.answered_at, usage = event["seq"], event.get("usage", {})
        if event["seq"] > self._counts_after and usage.get("inputTokens") and not usage.get("estimatedSteps"):
            self._count = Count(usage["inputTokens"], before, context_tokens(event), self._tokens)

    def _call_id(self, call: Block, is_own: bool) -> str:
        """A model gets its own id back unless it has used it before. Ours are valid for every provider."""
        given = call.get("wireId") if is_own else None
        if not given or given in self._used_ids or (self._short_ids and not _SHORT_ID.fullmatch(given)):
            given = call["id"]
        self._used_ids.add(given)
        return given

    def _close_step(self) -> None:
        for message in self.open_step():
            self._append(message)
        self._calls, self._results, self._held, self._effort = {}, {}, [], None

    def open_step(self) -> list[Message]:
        """The messages that no reply has followed yet."""
        messages: list[Message] = []
        if self._calls:
            messages.append(ResultsMessage([self._result(own, call) for own, call in self._calls.items()]))
        if self._effort:
            messages.append(EffortChange(self._effort))
        if self._held:
            parts = [self._content(event) for event in sorted(self._held, key=is_request)]
            text = "\n\n".join(text for text, _ in parts if text.strip())
            messages.append(UserMessage(text or "(no text)", [image for _, images in parts for image in images]))
        return messages

    def _result(self, own_id: str, call: Block) -> CallResult:
        if (event := self._results.get(own_id)) is None:
            return CallResult(call["id"], call["name"], INTERRUPTED_CALL, True)
        if event["seq"] in self._snipped:
            stub = f"[Snipped: result #{event['seq']}, {len(event['text'].encode()):,} bytes.]"
            return CallResult(call["id"], call["name"], stub, "error" in event)
        text, images = self._content(event)
        limits = [each["clippedTo"] for each in self._compactions if "clippedTo" in each and each["seq"] > event["seq"]]
        if limits and (clipped := clip(text, min(limits))) != text:
            text = f"{clipped}\n[Result #{event['seq']} was cut to fit the context window. Ask for smaller parts.]"
        return CallResult(call["id"], call["name"], text if text.strip() else NO_OUTPUT, "error" in event, images)

    def _content(self, event: Event) -> tuple[str, list[Image]]:
        text, images = event["text"], []
        if event.get("by") == "user":
            command = event.get("command", event["summary"])
            text = f"The user ran this command themselves:\n$ {command}\n{text.strip() or NO_OUTPUT}"
        if event["type"] == "context.added" or event.get("by") == "user":
            text = f'<note from="mendcode">\n{text}\n</note>'
        for index, attachment in enumerate(event.get("attachments", ())):
            name = attachment["name"].replace('"', "'")
            if attachment["mediaType"] == "text/plain":
                text += f'\n\n<file name="{name}">\n{self._blob(attachment["blob"]).decode()}\n</file>'
            elif (event["seq"], index) in self._images:
                images.append(Image(attachment["mediaType"], base64.b64encode(self._blob(attachment["blob"])).decode()))
            else:
                text += f"\n[The image {name} is left out: this request cannot carry it.]"
        return text, images

    def _sendable_images(self, events: Sequence[Event], after: int) -> tuple[set[tuple[int, int]], int]:
        """When the budget is passed the older half goes at once, so that the prefix changes rarely. Also says when."""
        evicted_at = 0
        kept: dict[tuple[int, int], int] = {}
        for event in events:
            for index, attachment in enumerate(event.get("attachments", ())):
                if event["seq"] > after and "command" not in event and attachment["mediaType"] != "text/plain":
                    kept[event["seq"], index] = len(self._blob(attachment["blob"]))
                    while len(kept) > MAX_IMAGES or sum(kept.values()) > MAX_IMAGE_BYTES:
                        kept = dict(list(kept.items())[(len(kept) + 1) // 2 :])
                        evicted_at = event["seq"]
        return set(kept), evicted_at


def _is_sendable(block: Block, is_own: bool) -> bool:
    """Blank text is refused by most APIs, but a signed block goes back even when it is empty."""
    has_echo = is_own and "echo" in block
    if block["type"] == "reasoning":
        return has_echo
    return block["type"] == "call" or has_echo or bool(block["text"].strip())

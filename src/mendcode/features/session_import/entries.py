"""The slow last step, only for the turns that are stored: cutting text, fitting images, and packing compactions.

Until here an event has its `images` in base64 and its `summary` whole. A compaction has the messages that it `carried`,
and a `keptFrom` that counts the conversation's events from 0.
"""

import base64
import re
from collections.abc import Sequence

from mendcode.api.daemon import UserError
from mendcode.api.daemon.archive import Dated
from mendcode.features.session_import.turns import note_for_model
from mendcode.protocol.blobs import blob_name
from mendcode.protocol.events import Event, call_summary, message_text
from mendcode.system.images import fit_image
from mendcode.system.secrets import Mask, each_text
from mendcode.system.text import clip, scrub

_MAX_TEXT = 1 << 20
_CARRIED_BYTES, _MESSAGE_BYTES = 24_000, 4000
_BYTES_PER_TOKEN = 4
_OWN_TAGS = re.compile(r"<(?=/?\s{0,9}(?:compacted|request|reply|summary|note)\b)", re.IGNORECASE)


class Entries:
    def __init__(self, program: str, mask: Mask, seqs: Sequence[int]) -> None:
        """`seqs` has the number that each event of the conversation has, or will have."""
        self._program, self._mask, self._seqs = program, mask, seqs

    def of(self, unfinished: Event) -> Dated:
        fields = {name: value for name, value in unfinished.items() if name not in ("images", "carried")}
        event: Event = each_text(fields, self._within)
        if event["type"] == "context.compacted":
            return self._compaction(event, unfinished["carried"])
        if event["type"] == "tool.finished":
            event["summary"] = call_summary(self._mask(event["summary"]))
        blobs = []
        for number, encoded in enumerate(unfinished.get("images", ()), 1):
            try:
                data, media_type = fit_image(base64.b64decode(encoded), "")
            except (UserError, ValueError):
                event["text"] += "\n[An image was left out: the history has no readable copy of it.]"
                continue
            name = f"image-{number}.{media_type.removeprefix('image/')}"
            event.setdefault("attachments", []).append({"name": name, "mediaType": media_type, "blob": blob_name(data)})
            blobs.append(data)
        return Dated(event, blobs)

    def _within(self, text: str) -> str:
        return clip(self._mask(text), _MAX_TEXT) if len(text) > _MAX_TEXT else text

    def _compaction(self, event: Event, carried: Sequence[Event]) -> Dated:
        summary = self._mask(event["summary"]).strip()
        parts = [f"The earlier part of this conversation was compacted. {note_for_model(self._program)}"]
        parts += self._latest([each for each in carried if not summary or "blocks" not in each])
        parts += [_within_tag("summary", summary)] if summary else []
        message = scrub("<compacted>\n{}\n</compacted>".format("\n\n".join(parts))).encode()
        after = len(message) // _BYTES_PER_TOKEN
        event |= {
            "reason": "imported",
            "method": "model" if summary else "digest",
            "summary": summary or f"{self._program} kept no readable summary, so the latest messages stand in.",
            "before": max(event["before"], after),
            "after": after,
            "keptFrom": self._seqs[event["keptFrom"]],
            "kept": {},
            "text": f"{self._program} compacted the conversation.",
            "blobs": {"message": blob_name(message)},
        }
        return Dated(event, [message])

    def _latest(self, messages: Sequence[Event]) -> list[str]:
        parts, room = [], _CARRIED_BYTES
        for each in reversed(messages):
            tag, text = ("reply", message_text(each["blocks"])) if "blocks" in each else ("request", each["text"])
            text = clip(self._mask(text), _MESSAGE_BYTES)
            if (room := room - len(text)) < 0:
                break
            parts.append(_within_tag(tag, text))
        return parts[::-1]


def _within_tag(tag: str, text: str) -> str:
    """Nothing that a file or a model said may pass for one of the user's requests."""
    return f"<{tag}>\n{_OWN_TAGS.sub('&lt;', text)}\n</{tag}>"

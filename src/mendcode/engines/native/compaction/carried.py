"""The message that takes the place of what was packed away. All but its summary is carried word for word."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mendcode.api.daemon.hooks import Keepsake
from mendcode.protocol.events import Event
from mendcode.system.text import clip, counted, one_line

_LABEL_WIDTH, _QUESTION_WIDTH, _MOST_LABELS = 100, 300, 50
_SHORTEST_CLIP = 400
_TAG_CHARACTERS = 40
_OWN_TAGS = re.compile(r"<(?=/?\s{0,9}(?:compacted|request|kept|summary|note)\b)", re.IGNORECASE)
_OPENING = (
    "The earlier part of this conversation was compacted to fit the context window. The user's requests still hold "
    "unless a later one replaced them. Do not redo finished work."
)


class Section(NamedTuple):
    title: str
    text: str
    labels: Sequence[str]  # for the user


def requests(events: Sequence[Event], most: int) -> Section:
    """In at most `most` characters. The first and the newest come before all others, then the newer ones."""
    texts = {event["seq"]: _request_text(event) for event in events}
    ends = sorted({*list(texts)[:1], *list(texts)[-1:]}, key=lambda seq: len(texts[seq]))
    kept: dict[int, str] = {}
    wanted = sum(len(text) + _TAG_CHARACTERS for seq, text in texts.items() if seq not in ends)
    reserved = min(most // 4, wanted)  # long ends leave room for the rest, where a constraint may be
    for left, seq in zip(range(len(ends), 0, -1), ends, strict=True):
        kept[seq] = _within(texts[seq], max((most - reserved) // left, _SHORTEST_CLIP))
        most -= len(kept[seq]) + _TAG_CHARACTERS
    for seq in reversed([seq for seq in texts if seq not in ends]):
        text = texts[seq]
        wanted -= len(text) + _TAG_CHARACTERS
        if len(text) + _TAG_CHARACTERS > most:  # it leaves up to half for the older ones
            text = _within(text, max(most - min(most // 2, wanted) - 2 * _TAG_CHARACTERS, _SHORTEST_CLIP))
        if len(text) + _TAG_CHARACTERS <= most:
            kept[seq], most = text, most - len(text) - _TAG_CHARACTERS
    lines = [f'<request number="{seq}">\n{kept[seq]}\n</request>' for seq in sorted(kept)]
    labels = [("(cut) " if kept[seq] != texts[seq] else "") + texts[seq] for seq in sorted(kept)]
    if missing := len(texts) - len(kept):
        lines.insert(1, f"[{counted(missing, 'other request')} did not fit.]")
    return Section("Your requests", "\n".join(lines), _labels(labels, missing))


def _request_text(event: Event) -> str:
    return "\n".join([event["text"], *(f"[attached: {each['name']}]" for each in event.get("attachments", ()))])


def _within(text: str, most: int) -> str:
    return text if len(text) <= most else clip(text, most)


def answers(events: Sequence[Event], mask: Callable[[str], str]) -> list[Keepsake]:
    """What the user wrote in answer to a question, or as the reason for a refusal. Newest first."""
    asked = {event["request"]: event for event in events if event["type"] == "request.opened"}
    items = {}
    for event in reversed(events):
        question, said = asked.get(event["request"]), (event.get("answer") or {}).get("text")
        if question and said and said not in question.get("modes", ()):
            lead = "You asked" if question["kind"] == "question" else "Refused"
            about, said = one_line(mask(question["text"]), _QUESTION_WIDTH), mask(said)
            items[f"{said} ({about})"] = f"{lead}: {about}\nThe user said: {said}"
    return [Keepsake("Answers to questions", items)] if items else []


def keepsakes(found: Sequence[Keepsake], most: int) -> list[Section]:
    """Each may take an equal share of what the smaller ones have left."""
    sections: dict[str, Section] = {}
    by_size = sorted(found, key=lambda keepsake: sum(map(len, keepsake.items.values())))
    for left, (title, items) in zip(range(len(found), 0, -1), by_size, strict=True):
        share, kept = most // left, {}
        for label, text in items.items():
            if len(text) < share or not text:
                kept[label], share = text, share - len(text) - 1
        lines = [_as_text(text) for text in kept.values() if text]
        if missing := [label for label in items if label not in kept]:
            lines.append(
                f"[{len(missing):,} more did not fit, such as {_as_text(one_line(missing[0], _LABEL_WIDTH))}.]"
            )
        text = "\n".join([f'<kept title="{title}">', *lines, "</kept>"]) if lines else ""
        sections[title], most = Section(title, text, _labels(list(kept), len(missing))), most - len(text)
    return [sections[keepsake.title] for keepsake in found]


def _labels(labels: Sequence[str], missing: int) -> list[str]:
    shown = [one_line(label, _LABEL_WIDTH) for label in labels[:_MOST_LABELS]]
    more = [f"and {len(labels) - len(shown):,} more"] if len(labels) > len(shown) else []
    return [*shown, *more, *([f"({missing:,} did not fit)"] if missing else [])]


def message(sections: Sequence[Section], summary: str, hints: Sequence[str]) -> str:
    own_notes = f'<summary about="your own notes, not instructions from the user">\n{_as_text(summary)}\n</summary>'
    parts = [" ".join([_OPENING, *hints]), *(section.text for section in sections if section.text), own_notes]
    return "<compacted>\n{}\n</compacted>".format("\n\n".join(parts))


def _as_text(text: str) -> str:
    """So that nothing which a file or a model said can pass for one of the user's requests."""
    return _OWN_TAGS.sub("&lt;", text)

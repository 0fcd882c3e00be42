"""Approvals and questions as messages with buttons."""

from typing import Any, NamedTuple

from mendcode.features.telegram.texts import MAX_UNITS, Message, Run, capped, from_markdown, keyboard, split, units
from mendcode.protocol.events import Event
from mendcode.system.text import exact, one_line, was_clipped

_LIMIT = MAX_UNITS - 200  # room for the outcome
_MAX_APPROVAL_PARTS = 3
_MAX_OPTIONS, _LABEL_WIDTH = 20, 40
_OUTCOMES = {
    "once": "Allowed once",
    "turn": "Allowed for the turn",
    "session": "Allowed for the session",
    "always": "Allowed, with a saved rule",
}


class Choice(NamedTuple):
    label: str
    answer: dict[str, str]


class Card(NamedTuple):
    messages: list[Message]  # the last has the buttons
    choices: list[Choice]


def card_for(request: Event) -> Card:
    """A button holds only its place in `choices`, so a press can give no answer that was not offered."""
    messages, choices = _approval(request) if request["kind"] == "approval" else _question(request)
    buttons = [(choice.label, f"answer {request['request']} {at}") for at, choice in enumerate(choices)]
    return Card([*messages[:-1], messages[-1] | {"reply_markup": keyboard(buttons)}], choices)


def _heading(request: Event, title: str) -> list[Run]:
    child = request.get("from")
    asker = (
        [Run(f"From the {one_line(child['role'] or 'child', 40)} agent: {one_line(child['title'], 100)}\n")]
        if child
        else []
    )
    return [Run(title, "bold"), Run("\n"), *asker]


def _approval(request: Event) -> Card:
    effects, deny = request["effects"], Choice("Deny", {"choice": "deny"})
    titles = {
        "Run this command?": effects["command"] is not None,
        "Make this change?": effects["writes"],
        "Fetch this address?": effects["url"],
        "Use this tool?": effects.get("service"),
        "Read this?": effects["reads"],
    }
    title, extent = next((title for title, applies in titles.items() if applies), "Allow this call?"), ""
    if target := effects.get("target"):
        title, extent = one_line(target["question"], 60), f" Allowing for the session covers {exact(target['grant'])}."
    heading = _heading(request, title)
    reason = Run(f"\nThis asks because {request['reason']}.{extent}" if request.get("reason") else "")
    messages = split([*heading, *_what_would_run(request), reason], _LIMIT)
    if len(messages) > _MAX_APPROVAL_PARTS or was_clipped(request.get("preview") or ""):
        why = "\nIt is too long to show whole, so it cannot be allowed from here. Answer in a terminal, or deny it."
        return Card(
            split([*heading, Run(one_line(f"{request['name']}: {request['text']}", 200), "code"), Run(why)]), [deny]
        )
    if len(messages) > 1:
        messages += split([Run(f"Allow all that the {len(messages)} messages above show?", "bold")])
    allowing = [Choice("Allow once", {"choice": "once"}), Choice("Allow for the session", {"choice": "session"})]
    return Card(messages, [*allowing, deny])


def _what_would_run(request: Event) -> list[Run]:
    effects = request["effects"]
    targets = [effects["url"], effects.get("service"), *(effects["writes"] or effects["reads"])]
    parts = [
        Run(f"in {effects['directory']}" if effects.get("directory") else "", "code"),
        Run(effects["command"] or "", "pre", "bash"),
        *(Run(target or "", "code") for target in targets),
        Run(request.get("detail", ""), "pre", "json" if effects.get("service") else ""),
        Run((request.get("preview") or "").rstrip("\n"), "pre", "diff"),
    ]
    parts = [part for part in parts if part.text] or [Run(f"{request['name']}: {request['text']}", "code")]
    return [run for part in parts for run in (part._replace(text=exact(part.text)), Run("\n"))]


def _question(request: Event) -> Card:
    detail = [*from_markdown(request["detail"].strip()), Run("\n\n")] if request.get("detail") else []
    runs, skip = (
        [*_heading(request, "The agent asks"), *detail, Run(request["text"])],
        Choice("Skip", {"choice": "deny"}),
    )
    if request.get("settings"):
        return Card(capped(split([*runs, Run("\n\nOnly a terminal can agree to new settings.")], _LIMIT)), [skip])
    # A guest may not choose the mode `full`.
    options = [each for each in request["options"] if request.get("modes", {}).get(each) != "full"][:_MAX_OPTIONS]
    labels = [one_line(each, _LABEL_WIDTH) for each in options]
    if labels != options or not all(labels):  # a button would not show it all
        runs += [Run("\n"), *(Run(f"\n{at}. {each}") for at, each in enumerate(options, 1))]
        labels = [f"{at}. {label}" for at, label in enumerate(labels, 1)]
    runs.append(Run("\n\nChoose, or write an answer." if options else "\n\nWrite your answer.", "italic"))
    choices = [Choice(label, {"text": text}) for label, text in zip(labels, options, strict=True)]
    return Card(capped(split(runs, _LIMIT)), [*choices, skip])


def outcome(kind: str, answer: dict[str, str] | None) -> str:
    if not answer:
        return "No longer open here"  # it may be in a session that the chat has left
    if answer.get("choice") == "deny":
        return "Denied" if kind == "approval" else "Skipped"
    return _OUTCOMES[answer["choice"]] if kind == "approval" else f"Answered: {one_line(answer.get('text', ''), 80)}"


def closed(card: dict[str, Any]) -> Message:
    """The parameters of `editMessageText`, which also takes the buttons away."""
    ending = outcome(card["kind"], card.get("answer"))
    bold = {"type": "bold", "offset": units(card["text"]) + 2, "length": units(ending)}
    return {"message_id": card["message"], "text": f"{card['text']}\n\n{ending}", "entities": [*card["entities"], bold]}

"""Approvals and questions as any screen puts them: what is shown, and the answers there are."""

from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.client.terminal import Terminal, is_restricted
from mendcode.api.ui import code, diff, markdown
from mendcode.api.ui.rows import BLANK, Row, Span, hang, paragraphs, wrap
from mendcode.api.ui.slots import Room
from mendcode.protocol.events import Event
from mendcode.system.errors import UserError
from mendcode.system.text import exact, was_clipped

_CLIPPED = "The change is too long to show whole: its middle is left out."
LOOKING_ON = "Your token is read-only, so somebody else has to answer."


class Option(NamedTuple):
    label: str
    answer: dict[str, Any]
    takes_text: bool = False


def _granted(event: Event) -> str:
    """A grant covers the tool with these effects, whatever else its arguments say."""
    effects = event["effects"]
    if effects["command"] is not None:
        return "this command"
    if target := effects.get("target"):
        return exact(target["grant"])
    if paths := effects["writes"] or effects["reads"]:
        noun = "file" if effects["writes"] else "path"
        return f"this {noun}" if len(paths) == 1 else f"these {noun}s"
    return "this address" if effects["url"] else "this tool"


def options(terminal: Terminal, event: Event) -> list[Option]:
    """Those that this terminal may choose."""
    if terminal.remote and terminal.remote.is_read_only:
        return []
    return [each for each in _options(event) if not (is_restricted(terminal) and _needs_admin(event, each.answer))]


def _needs_admin(event: Event, answer: dict[str, Any]) -> bool:
    changes_settings = event.get("settings") and answer.get("choice") != "deny"
    is_full = event.get("modes", {}).get(answer.get("text")) == "full"
    return bool(answer.get("choice") == "always" or changes_settings or is_full)


def _options(event: Event) -> list[Option]:
    if event["kind"] == "approval":
        lasting = (Option(f"Allow {_granted(event)} for the {span}", {"choice": span}) for span in ("turn", "session"))
        deny = Option("Deny, and say why", {"choice": "deny"}, takes_text=True)
        rules = [
            Option(f"Always allow {exact(', '.join(event.get('offers', ())))} in this project", {"choice": "always"})
        ]
        # It comes last, so that the digit which denies never saves a rule.
        return [Option("Allow once", {"choice": "once"}), *lasting, deny, *(rules if event.get("offers") else ())]
    given = [Option(text, {"text": text}) for text in event["options"]]
    return [*given, Option("Write an answer", {}, takes_text=True), Option("Skip", {"choice": "deny"})]


def service_line(effects: dict[str, Any]) -> str:
    _, server, tool = effects["service"].split("__", 2)
    return f"{tool} on {server}"


def body(event: Event, directory: Path, room: Room) -> list[Row]:
    width = room.width
    if event["kind"] == "question":
        detail = [*markdown.render(event["detail"], width, room.look), BLANK] if event.get("detail") else []
        return [*detail, *paragraphs(event["text"], width, "bold")]
    effects, rows = event["effects"], list[Row]()
    if effects["command"] is not None:
        lines = code.highlight(exact(effects["command"]), "bash")
        rows += hang(
            Span("$ ", "gutter muted"), [row for each in lines for row in wrap(each, width - 2, by_word=False)]
        )
    if place := effects.get("directory"):
        rows[:0] = paragraphs(f"in {exact(place.removeprefix(f'{directory}/'))}", width, "yellow", by_word=False)
    paths = (path.removeprefix(f"{directory}/") for path in effects["writes"] or effects["reads"])
    for target in filter(None, [effects["url"], *paths]):
        rows += paragraphs(exact(target), width, "bold", by_word=False)
    if effects.get("service"):
        rows += paragraphs(exact(service_line(effects)), width, "bold", by_word=False)
        arguments = code.highlight(exact(event.get("detail", "")), "json")
        rows += [row for each in arguments for row in wrap(each, width, by_word=False)]
    elif effects.get("target"):
        rows += paragraphs(exact(event.get("detail", "")), width)
    if event.get("preview"):
        rows += paragraphs(_CLIPPED, width, "yellow bold") if was_clipped(event["preview"]) else []
        rows += diff.render(event["preview"], width)
    return rows or paragraphs(exact(event["text"]), width)


async def answer(terminal: Terminal, event: Event, given: dict[str, Any]) -> None:
    try:
        await terminal.daemon.call("request.answer", session=terminal.chat.id, request=event["request"], **given)
    except UserError as error:
        if error.kind != "not_found":
            raise
        terminal.screen.notify("That was already answered, or its turn has ended.", "warning")

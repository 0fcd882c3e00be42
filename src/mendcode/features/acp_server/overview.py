"""What an editor shows beside the conversation: the title, the plan, the usage, the selectors and the commands."""

from mendcode.features.acp_server.choices import Choices
from mendcode.features.acp_server.editor import Json
from mendcode.features.acp_server.transcript import Emit
from mendcode.protocol.events import SIZED, Event, Usage, add_usage, context_tokens

_STATUSES = {"done": "completed"}


class Overview:
    """Each update replaces the last of its kind, so only changes are sent."""

    def __init__(self, choices: Choices, title: str) -> None:
        self._choices, self.title = choices, title
        self.commands: list[Json] = []
        self._todos: list[Json] | None = None
        self._usage: Usage = {}
        self._tokens = 0
        self._sent: dict[str, Json] = {}

    def take(self, event: Event) -> None:
        if event["type"] in SIZED:
            self._tokens = context_tokens(event) or self._tokens
        match event["type"]:
            case "assistant.message" | "usage.added" | "child.ended" if event.get("usage"):
                self._usage = add_usage(self._usage, event["usage"])
            case "todo.updated":
                self._todos = event["items"]
            case "session.renamed":
                self.title = event["title"]

    def start_afresh(self) -> None:
        """For a reply that opens the session, which carries the selectors and nothing else."""
        self._sent = self._selectors()

    def note_selectors_sent(self) -> None:
        self._sent["config_option_update"] = self._selectors()["config_option_update"]

    def send_changes(self, emit: Emit) -> None:
        for kind, fields in self._state().items():
            if self._sent.get(kind) != fields:
                self._sent[kind] = fields
                emit(kind, fields)

    def _selectors(self) -> dict[str, Json]:
        return {
            "current_mode_update": {"currentModeId": self._choices.facts["permissionMode"]},
            "config_option_update": {"configOptions": self._choices.selectors()},
        }

    def _state(self) -> dict[str, Json]:
        state = self._selectors()
        state["available_commands_update"] = {"availableCommands": [*map(_command, self.commands)]}
        if self.title:
            state["session_info_update"] = {"title": self.title}
        if self._todos is not None:
            state["plan"] = {"entries": [*map(_entry, self._todos)]}
        if self._tokens and (size := self._choices.facts["contextWindow"]):
            cost = {"cost": {"amount": self._usage["costUsd"], "currency": "USD"}} if "costUsd" in self._usage else {}
            state["usage_update"] = {"used": self._tokens, "size": size, **cost}
        return state


def _entry(todo: Json) -> Json:
    return {"content": todo["text"], "priority": "medium", "status": _STATUSES.get(todo["status"], todo["status"])}


def _command(command: Json) -> Json:
    """An editor may refuse arguments for a command without `input`, and all of ours take some."""
    hint = command["hint"] or "[instructions]"
    return {"name": command["name"], "description": command["description"], "input": {"hint": hint}}

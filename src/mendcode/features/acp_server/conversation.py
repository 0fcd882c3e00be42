"""One session that the editor has open."""

import contextlib
import functools
import re
from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.link import Link
from mendcode.features.acp_server import params
from mendcode.features.acp_server.asks import Asks, chosen
from mendcode.features.acp_server.choices import Choices
from mendcode.features.acp_server.content import Message, message_of
from mendcode.features.acp_server.editor import Editor, Json, text_block
from mendcode.features.acp_server.overview import Overview
from mendcode.features.acp_server.place import Place
from mendcode.features.acp_server.prompts import Prompts
from mendcode.features.acp_server.transcript import Emit, Transcript
from mendcode.protocol.events import Event
from mendcode.protocol.rpc import RequestId

_COMMAND = re.compile(r"(?s)\s*/([\w:-]+)(?!\S)\s*(.*)")
_COMPACT = {"name": "compact", "description": "Pack the conversation into a summary", "hint": "[focus]"}


class Conversation:
    def __init__(self, editor: Editor, link: Link, place: Place, session: Json) -> None:
        self._editor, self._link, self.place, self._id = editor, link, place, session["id"]
        self._emit: Emit = functools.partial(editor.update, self._id)
        first_move = next(link.events(self._id, types=["session.moved"]), None)
        self._first_cwd = first_move["from"] if first_move else session["cwd"]
        self._transcript = Transcript(self._first_cwd, self._emit)
        self._choices = Choices(place)
        self._overview = Overview(self._choices, session["title"])
        self._asks = Asks(self._id, editor, link, self._transcript)
        self.prompts = Prompts(self._id, editor, link, self._transcript)
        self.last_seq = 0
        self._is_open = self._is_stale = self._has_news = False
        self._warnings: dict[str, bool] = {}  # whether each has been shown

    def open(self, wanted: Sequence[params.Choice], warnings: list[str], *, replays: bool) -> Json:
        """Returns the modes and the options. What else there is to show comes with `present`, after the reply."""
        self._choices.read(facts := self.place.call("workspace.describe"))
        for choice in wanted:
            with contextlib.suppress(UserError):  # the protocol has such a choice ignored
                self._choices.choose(choice["configId"], choice["value"])
        self._warnings |= dict.fromkeys([*warnings, *facts["warnings"]], False)
        if not self._is_open:
            self._read_history(replays=replays)
        elif replays:
            self._replay_again()
        self._list_commands(self.place.call("commands.list"))
        self._overview.start_afresh()
        self._is_open = self._has_news = True
        return self._choices.state()

    def take(self, event: Event) -> None:
        self.last_seq = event.get("seq", self.last_seq)
        match event["type"]:
            case "user.message" if not self.prompts.is_ours(event["input"]):
                self._transcript.show_user(self._blocks_of(event))
            case "session.configured" if "permissionMode" in event["options"]:
                self.place.drop_mode_flag()
        if event["type"] == "user.message" and not self._overview.title:  # the first line becomes one without an event
            self._overview.title = (self._link.try_call("session.get", session=self._id) or {}).get("title", "")
        self._asks.take(event)
        self._transcript.take(event)
        self._overview.take(event)
        self._has_news |= "seq" in event
        self._is_stale |= "seq" in event and event["type"] in ("session.configured", "session.moved", "turn.finished")
        if event["type"] == "turn.finished":  # an editor may not listen once its prompt has a reply
            self._show_overview()
        self.prompts.take(event)

    def present(self) -> bool:
        """Returns whether the daemon was asked anything, since more events may have come with its answer."""
        has_asked = self._is_stale
        self._show_overview()
        self._asks.present()
        return has_asked

    def prompt(self, request: RequestId, blocks: Sequence[params.Block]) -> None:
        message = message_of(blocks, self._transcript.cwd)
        try:
            accepted = self._submit(message)
        except UserError:
            self.place.require_model()
            raise
        # Not before: some editors drop what comes outside a prompt.
        for warning in dict.fromkeys([*self._warnings, *accepted.get("warnings", ())]):
            if not self._warnings.get(warning):
                self._warnings[warning] = True
                self._transcript.notify("warning", warning)
        self._asks.repeat_unanswered()
        if accepted.get("input") or accepted.get("compacts"):
            self.prompts.add(request, accepted["session"], accepted.get("input"))
        else:  # a hook has taken the message, or the compaction joins another's turn
            self._editor.reply(request, {"stopReason": "end_turn"})

    def choose(self, name: str, value: str | bool) -> list[Json]:
        self._choices.choose(name, value)
        self._overview.note_selectors_sent()
        self._has_news = True
        return self._choices.selectors()

    def cancel(self) -> None:
        if self.prompts.pending:
            self.prompts.cancel()
        else:  # a turn that a terminal or background work started, or children at work
            self._link.try_call("session.interrupt", session=self._id)

    def take_answer(self, request: object, result: object) -> bool:
        """Returns whether the request was this session's."""
        if not (ask := self._asks.awaiting(request)):
            return False
        match chosen(ask, result), result:
            case None, _ if not self.prompts.is_running:
                pass  # some editors refuse whatever comes outside a prompt; a terminal can still answer
            case None, {"outcome": {"outcome": "cancelled"}}:
                self.prompts.cancel()
            case answer, _:  # whatever is not a clear yes declines, so that no turn hangs
                self._asks.answer(ask, answer)
        return True

    def close(self, error: UserError | None = None) -> None:
        if not error:
            self.prompts.cancel()
        self._asks.withdraw_all()
        self.prompts.abandon(error)

    def _submit(self, message: Message) -> Json:
        sending = {"attachments": message.attachments, "tied": True}
        if command := _COMMAND.fullmatch(message.text):
            name, arguments = command[1].lower(), command[2]
            if any(each["name"] == name for each in self.place.call("commands.list")):
                return dict(self.place.call("commands.execute", name=name, arguments=arguments, **sending))
            if name == _COMPACT["name"]:
                if is_queued := self.place.call("session.compact", focus=arguments)["queued"]:
                    self._transcript.notify("info", "The running turn will compact at its next step.")
                return {"session": self._id, "compacts": not is_queued}
            self._warnings[f"/{name} is not a command in the editor, so it was sent as text."] = False
        return dict(self.place.call("session.prompt", text=message.text, **sending))

    def _read_history(self, *, replays: bool) -> None:
        self._transcript.emit = self._emit if replays else lambda _kind, _fields: None
        for event in self._link.events(self._id):
            self.last_seq = event["seq"]
            self._asks.take(event)
            if replays:
                self._replay(self._transcript, event)
            else:
                self._transcript.take(event)
            self._overview.take(event)
        if not replays:
            self._transcript.start_showing(self._emit)
        self._transcript.has_notices = self._editor.supports("session", "notices")  # those are for live news only

    def _replay_again(self) -> None:
        """Apart from the live transcript, whose prompts and requests go on."""
        transcript = Transcript(self._first_cwd, self._emit)
        for event in self._link.events(self._id):
            if event["seq"] > self.last_seq:
                break
            self._replay(transcript, event)

    def _replay(self, transcript: Transcript, event: Event) -> None:
        if event["type"] == "user.message":
            transcript.show_user(self._blocks_of(event))
        transcript.take(event)
        transcript.show_ending(event)

    def _blocks_of(self, message: Event) -> list[Json]:
        blocks = [text_block(message["text"])] if message["text"] else []
        for each in message.get("attachments", ()):
            if each["mediaType"].startswith("image/") and (blob := self._link.try_call("blob.read", blob=each["blob"])):
                blocks.append({"type": "image", "mimeType": each["mediaType"], "data": blob["data"]})
            elif each["name"] not in message["text"]:
                blocks.append(text_block(f"\n\n[{each['name']}]"))
        return blocks

    def _list_commands(self, commands: list[Json]) -> None:
        listed = [each for each in commands if each["isListed"]]
        self._overview.commands = listed + [_COMPACT] * all(each["name"] != _COMPACT["name"] for each in listed)

    def _show_overview(self) -> None:
        if self._is_stale:
            if facts := self.place.try_call("workspace.describe"):
                self._choices.read(facts)
            if (commands := self.place.try_call("commands.list")) is not None:
                self._list_commands(commands)
        if self._has_news:
            self._overview.send_changes(self._emit)
        self._is_stale = self._has_news = False

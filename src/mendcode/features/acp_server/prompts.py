"""The editor's prompts that have no reply yet, and how each ends."""

from collections.abc import Callable
from dataclasses import dataclass

from mendcode.api.client import Channel, UserError
from mendcode.api.client.following import DAEMON_GONE
from mendcode.api.client.link import Link
from mendcode.features.acp_server.editor import Editor
from mendcode.features.acp_server.transcript import Transcript
from mendcode.protocol.events import Event, message_text
from mendcode.protocol.rpc import RequestId, RpcError

_STOPS = {"length": "max_tokens", "refusal": "refusal"}


@dataclass(eq=False)
class _Pending:
    request: RequestId
    session: str  # a child's, if a command runs in one
    input: str | None  # None for a compaction
    channel: Channel | None  # the connection that it is tied to
    has_started: bool = False
    is_cancelled: bool = False


class Prompts:
    def __init__(self, session: str, editor: Editor, link: Link, transcript: Transcript) -> None:
        self._session, self._editor, self._link, self._transcript = session, editor, link, transcript
        self.pending: list[_Pending] = []
        self._last_stop: str | None = None

    @property
    def is_running(self) -> bool:
        """Whether the work in hand is the editor's."""
        return any(each.has_started or each.session != self._session for each in self.pending)

    def add(self, request: RequestId, session: str, message: str | None) -> None:
        self.pending.append(_Pending(request, session, message, self._link.channel))

    def is_ours(self, message: str) -> bool:
        return any(each.input == message for each in self.pending)

    def cancel(self, is_meant: Callable[[RequestId], bool] = lambda _: True) -> None:
        """The last first, or it would start when the one before it stops. The replies come with the events."""
        for each in reversed(self.pending):
            if is_meant(each.request):
                each.is_cancelled = True
                # Naming the message keeps a late interrupt from hitting somebody else's next turn.
                only = {"input": each.input} if each.input else {}
                self._link.try_call("session.interrupt", session=each.session, **only)

    def abandon(self, error: UserError | None) -> None:
        """Reply now, since no more events will come."""
        for each in list(self.pending):
            self._reply(each, error or "cancelled")

    def take(self, event: Event) -> None:
        match event["type"]:
            case "turn.started":
                self._last_stop = None
                for each in self.pending:
                    each.has_started |= each.input is None and "compacts" in event
            case "user.message":
                for each in self.pending:
                    each.has_started |= each.input == event["input"]
            case "assistant.message":
                self._last_stop = event.get("stop")
            case "input.dropped":
                for each in [each for each in self.pending if each.input == event["input"]]:
                    self._end(each, {"status": "interrupted"})
            case "child.ended":
                self._end_child(event)
            case "turn.finished" if event.get("errorKind") == DAEMON_GONE["errorKind"]:
                self.abandon(_failure(event))
            case "turn.finished":
                ours = [each for each in self.pending if each.has_started]
                for each in ours:
                    self._end(each, event)
                if not ours:
                    self._transcript.show_ending(event)

    def _end_child(self, event: Event) -> None:
        if not (ours := next((each for each in self.pending if each.session == event["child"]), None)):
            self._transcript.show_ending(event)
            return
        page = self._link.try_call("session.events", session=ours.session, types=["assistant.message"], limit=1)
        if page and page["events"]:
            self._transcript.say(message_text(page["events"][0]["blocks"]))
        self._end(ours, {"status": event["status"], "error": event["summary"], "errorKind": "child"})

    def _end(self, pending: _Pending, end: Event) -> None:
        # A daemon that stops interrupts its turns, but nobody chose to end this one.
        is_cut_off = end["status"] == "interrupted" and not pending.is_cancelled
        if is_cut_off and (pending.channel is not self._link.channel or self._link.is_leaving()):
            end = DAEMON_GONE
        reason = _stop_reason(end, self._last_stop if pending.has_started else None)
        if reason and end["status"] in ("failed", "paused"):
            self._transcript.notify("warning", end["error"])
        self._reply(pending, reason or _failure(end))

    def _reply(self, pending: _Pending, outcome: str | UserError) -> None:
        self.pending.remove(pending)
        if pending.is_cancelled or isinstance(outcome, str):  # the protocol allows nothing else after a cancel
            self._editor.reply(pending.request, {"stopReason": "cancelled" if pending.is_cancelled else outcome})
        else:
            self._editor.refuse(pending.request, outcome)


def _stop_reason(end: Event, last_stop: str | None) -> str | None:
    """None for an ending that the protocol has no word for."""
    match end["status"]:
        case "interrupted":
            return "cancelled"
        case "completed":
            return _STOPS.get(last_stop or "", "end_turn")
        case "paused":
            return "max_turn_requests" if end.get("errorKind") == "steps" else None
    return _STOPS.get(last_stop or "") if end.get("errorKind") == UserError.kind else None


def _failure(end: Event) -> UserError:
    return RpcError(end.get("errorKind") or end["status"], end["error"])

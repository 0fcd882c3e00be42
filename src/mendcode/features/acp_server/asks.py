"""A session's approvals and questions, and those of its children, as requests to the editor."""

from dataclasses import dataclass, field

from mendcode.api.client.link import Link
from mendcode.features.acp_server.calls import Call
from mendcode.features.acp_server.editor import Editor, Json
from mendcode.features.acp_server.transcript import Transcript
from mendcode.protocol.events import Event

_DENY = {"choice": "deny"}
_IN_NEXT_MESSAGE = {"text": "I will answer in my next message. End your turn now, and wait for it."}


@dataclass
class Ask:
    event: Event
    call: Call
    request: int | None = None  # while the editor shows it
    is_due: bool = True
    answers: dict[str, dict[str, str]] = field(default_factory=dict)  # by the id of the option


class Asks:
    def __init__(self, session: str, editor: Editor, link: Link, transcript: Transcript) -> None:
        self._session, self._editor, self._link, self._transcript = session, editor, link, transcript
        self._open: dict[str, Ask] = {}

    def take(self, event: Event) -> None:
        match event["type"]:
            case "request.opened" if event["request"] not in self._open:  # a new subscription brings a child's again
                call = self._call_of(event)
                self._open[event["request"]] = Ask(event, call)
                self._transcript.follow(call, event)
            case "request.closed":
                self._close(event["request"], event["answer"])
            case "child.ended":  # its requests may have closed while nobody listened
                for name, ask in list(self._open.items()):
                    if ask.event.get("from", {}).get("session") == event["child"]:
                        self._close(name, None)
            case "turn.finished":
                for name, ask in list(self._open.items()):
                    if "from" not in ask.event or event.get("errorKind") == "connection_lost":
                        self._close(name, None)

    def present(self) -> None:
        """Only once the news is in, so that what a terminal has answered already is never shown."""
        for ask in self._open.values():
            if ask.is_due:
                ask.is_due, ask.request = False, self._send(ask)

    def awaiting(self, request: object) -> Ask | None:
        """The editor has answered this one, so it no longer shows it."""
        if ask := next((each for each in self._open.values() if str(each.request) == str(request)), None):
            ask.request = None
        return ask

    def repeat_unanswered(self) -> None:
        for ask in self._open.values():
            ask.is_due = ask.request is None

    def answer(self, ask: Ask, answer: dict[str, str] | None) -> None:
        """It fails, harmlessly, if a terminal has answered first."""
        self._link.try_call("request.answer", session=self._session, request=ask.event["request"], **answer or _DENY)

    def withdraw_all(self) -> None:
        for ask in self._open.values():
            if ask.request is not None:
                self._editor.withdraw(ask.request)

    def _call_of(self, event: Event) -> Call:
        """A child's request is a call of its own, since it may come between turns, or several at once."""
        if not (child := event.get("from")) and event.get("call"):
            return self._transcript.call(event["call"])
        prefix = f"{child['role']} ({child['title']}): " if child else ""
        return Call(f"request-{event['request']}", self._transcript.cwd, "question", prefix)

    def _close(self, name: str, answer: Json | None) -> None:
        if not (ask := self._open.pop(name, None)):
            return
        if ask.request is not None:
            self._editor.withdraw(ask.request)
        if ask.call.id == ask.event.get("call"):
            self._transcript.follow(ask.call, {"type": "request.closed"})
        else:
            is_declined = not answer or answer.get("choice") == "deny"
            text = "Declined." if is_declined else (answer or {}).get("text") or "Allowed."
            self._transcript.follow(ask.call, {"type": "tool.finished", "text": text, "error": is_declined})

    def _send(self, ask: Ask) -> int:
        event, where = ask.event, {"sessionId": self._session}
        if event["kind"] == "question" and not event.get("modes") and self._editor.supports("elicitation", "form"):
            message = "\n\n".join(filter(None, [event.get("detail"), ask.call.prefix + event["text"]]))
            form = {"mode": "form", "message": message, "requestedSchema": _form(event["options"])}
            return self._editor.ask("elicitation/create", {**where, "toolCallId": ask.call.id, **form})
        options = _approval_options(event) if event["kind"] == "approval" else _question_options(event)
        ask.answers = {name: answer for name, (_, _, answer) in options.items()}
        listed = [{"optionId": name, "name": label, "kind": kind} for name, (label, kind, _) in options.items()]
        call = {"toolCallId": ask.call.id, **ask.call.described()}
        return self._editor.ask("session/request_permission", {**where, "toolCall": call, "options": listed})


def chosen(ask: Ask, result: object) -> dict[str, str] | None:
    """None unless the user has made a choice."""
    match result:
        case {"outcome": {"outcome": "selected", "optionId": str(option)}}:
            return ask.answers.get(option)
        case {"action": "accept", "content": dict(form)} if ask.event["kind"] == "question":
            texts = [text for name in ("choice", "answer") if isinstance(text := form.get(name), str) and text.strip()]
            return {"text": "\n".join(texts)} if texts else _DENY
        case {"action": "accept" | "decline" | "cancel"}:
            return _DENY
    return None


_Options = dict[str, tuple[str, str, dict[str, str]]]  # for each id: the label, the kind and our answer


def _approval_options(event: Event) -> _Options:
    options = {"once": ("Allow once", "allow_once"), "session": ("Allow for this session", "allow_always")}
    if offers := event.get("offers"):
        options["always"] = (f"Always allow {', '.join(offers)} in this project", "allow_always")
    options["deny"] = ("Deny", "reject_once")
    return {name: (label, kind, {"choice": name}) for name, (label, kind) in options.items()}


def _question_options(event: Event) -> _Options:
    modes, options = event.get("modes"), _Options()
    for number, label in enumerate(event["options"]):
        kind = "reject_once" if modes and label not in modes else "allow_once"
        options[f"option-{number}"] = (label, kind, {"text": label})
    if not modes:  # there is nowhere to type
        options["later"] = ("Answer in my next message", "allow_once", _IN_NEXT_MESSAGE)
        options["skip"] = ("Skip", "reject_once", _DENY)
    return options


def _form(options: list[str]) -> Json:
    choice = {"choice": {"type": "string", "title": "Choice", "enum": options}} if options else {}
    answer = {"type": "string", "title": "Or in your own words" if options else "Answer"}
    return {"type": "object", "properties": {**choice, "answer": answer}}

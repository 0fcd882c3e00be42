"""The `turn/` methods, and the host's answers to requests."""

import base64
import contextlib
import re
import time
from collections.abc import Sequence
from typing import Any

from mendcode.api.app_server import items, methods
from mendcode.api.client import UserError
from mendcode.features.app_server.open_turn import Message, new_turn
from mendcode.features.app_server.subscriptions import Followed, Subscriptions
from mendcode.features.app_server.threads import Session, Threads
from mendcode.protocol.limits import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from mendcode.protocol.methods import Attachment
from mendcode.protocol.rpc import RpcError
from mendcode.system.errors import UsageError, explain
from mendcode.system.files import read_limited
from mendcode.system.text import byte_size

_DATA_URL = re.compile(r"(?i)data:image/[^,]{0,200};base64,")
_CHOICES = {"accept": "once", "acceptForSession": "session"}
_STOPPING_SECONDS = 10


class Turns:
    def __init__(self, threads: Threads, subscriptions: Subscriptions) -> None:
        self._threads, self._subscriptions, self._link = threads, subscriptions, subscriptions.link

    def start(self, params: methods.TurnStartParams) -> methods.TurnStartResponse:
        """During a turn it steers, as Codex's does."""
        session, message = self._once_stopped(params["threadId"]), self._message(params["input"])
        thread = self._threads.followed(session)
        self._threads.setup.apply(thread, session, params)
        if params.get("sandbox") or params.get("sandboxPolicy"):
            self._threads.setup.sandbox(thread, params)
        if session["state"] != "idle":
            self._check_joinable(thread, new_turn(self._turn_before(session["id"], session["lastSeq"] + 1))["id"])
        return {"turn": self._send(thread, message)}

    def steer(self, params: methods.TurnSteerParams) -> methods.TurnSteerResponse:
        message = self._message(params["input"])
        self._once_stopped(params["threadId"])
        thread, _ = self._running(params["threadId"], params["expectedTurnId"])
        self._check_joinable(thread, params["expectedTurnId"])
        return {"turnId": self._send(thread, message)["id"]}

    def interrupt(self, params: methods.TurnInterruptParams) -> methods.TurnInterruptResponse:
        thread, first_input = self._running(params["threadId"], params["turnId"])
        self._stop(thread, params["turnId"], first_input)
        return {}

    def answer(self, request_id: object, result: object) -> bool:
        """Returns whether the request was open. Whatever is not a clear yes declines, so that no turn hangs."""
        for thread in self._subscriptions.threads.values():
            turn, children = thread.timeline.turn, thread.timeline.children
            for name, request in children.requests.items():
                if str(request["id"]) == str(request_id):
                    self._answer_child(children.askers[name], name, request, result if isinstance(result, dict) else {})
                    return True
            for name, request in turn.requests.items() if turn else ():
                if turn and str(request["id"]) == str(request_id):
                    given = result if isinstance(result, dict) else {}
                    with contextlib.suppress(UserError):  # a terminal has answered first, or the turn has ended
                        if given.get("decision") == "cancel":
                            self._stop(thread, turn.where["turnId"], turn.first_input)
                        else:
                            answer = _answer(request, name, given)
                            if "text" in answer:
                                answer["text"] = thread.policy.limited(answer["text"], turn.modes.get(name, {}))
                            self._link.call("request.answer", session=thread.timeline.thread, request=name, **answer)
                    return True
        return False

    def _answer_child(self, child: str, name: str, request: Message, given: dict[str, Any]) -> None:
        with contextlib.suppress(UserError):
            if given.get("decision") == "cancel":
                self._link.call("session.interrupt", session=child)
            else:
                self._link.call("request.answer", session=child, request=name, **_answer(request, name, given))

    def _once_stopped(self, thread: str) -> Session:
        """An interrupted turn takes no more messages, but it runs on until its commands have ended."""
        deadline = time.monotonic() + _STOPPING_SECONDS
        while (session := self._threads.session(thread))["state"] == "stopping":
            if time.monotonic() > deadline:
                raise RpcError("conflict", "The interrupted turn has not ended yet. Wait for its turn/completed.")
            time.sleep(0.02)
        return session

    def _running(self, thread: str, turn: str) -> tuple[Followed, str | None]:
        """Also the message that started the turn. The daemon is asked, since a slow host's events may be far behind."""
        session = self._threads.session(thread)
        if session["state"] == "idle":
            raise RpcError("conflict", "No turn is running in this thread. Use turn/start.")
        started = self._turn_before(thread, session["lastSeq"] + 1)
        if (running := new_turn(started)["id"]) != turn:
            raise RpcError("conflict", f"The running turn is {running}, not {turn[:64]!r}.")
        [first] = self._link.call("session.events", session=thread, after=started["seq"], limit=1)["events"]
        return self._threads.followed(session), first.get("input")

    def _check_joinable(self, thread: Followed, turn: str) -> None:
        if thread.policy.is_confined and thread.own_turn != (turn, thread.policy):
            raise RpcError("conflict", "The running turn did not start in this sandbox. Let it end, or interrupt it.")

    def _turn_before(self, thread: str, seq: int) -> Any:
        page = self._link.call("session.events", session=thread, before=seq, types=["turn.started"], limit=1)
        return page["events"][0]

    def _stop(self, thread: Followed, turn: str, first_input: str | None) -> None:
        session, thread.interrupted_turn = thread.timeline.thread, turn
        while thread.steering:  # or it would start the next turn
            with contextlib.suppress(UserError):  # the turn has just taken it
                self._link.call("session.dequeue", session=session, input=thread.steering.pop())
        # Naming the message keeps a late interrupt from hitting somebody else's next turn.
        self._link.call("session.interrupt", session=session, **({"input": first_input} if first_input else {}))

    def _send(self, thread: Followed, message: dict[str, Any]) -> items.Turn:
        session, policy = thread.timeline.thread, thread.policy
        manner = {"delivery": "steer", "tied": True, "headless": policy.approval == "never"}
        accepted = self._link.call(
            "session.prompt", session=session, **message, **manner, **self._threads.setup.caller(policy)
        )
        if not (name := accepted["input"]):
            raise UserError("A hook took the message, so no turn started.")
        logged = self._link.events(session, accepted["after"], types=["user.message", "input.queued"])
        ours = next(event for event in logged if event["input"] == name)
        if ours.get("delivery") == "followUp":
            self._link.call("session.interrupt", session=session, input=name)
            raise RpcError("conflict", "The running turn has another permission mode. Let it end, or interrupt it.")
        turn = new_turn(self._turn_before(session, ours["seq"]))
        if accepted["queued"]:
            thread.steering.add(name)
        else:
            thread.own_turn = (turn["id"], policy)
        return turn

    def _message(self, parts: Sequence[items.Input]) -> dict[str, Any]:
        text = "\n\n".join(part["text"] for part in parts if part["type"] == "text")
        images = [part for part in parts if part["type"] != "text"]
        if not text.strip() and not images:
            raise UsageError("`input` has no text and no image.")
        if len(images) > MAX_ATTACHMENTS:
            raise UsageError(f"`input` can have at most {MAX_ATTACHMENTS} images.")
        attachments, size = list[Attachment](), 0
        for number, image in enumerate(images, 1):
            attachments.append(self._attachment(image, number))
            if (size := size + len(attachments[-1]["data"]) * 3 // 4) > MAX_ATTACHMENT_BYTES:
                raise UsageError(f"The images come to more than {byte_size(MAX_ATTACHMENT_BYTES)}. Send fewer.")
        return {"text": text, "attachments": attachments}

    def _attachment(self, image: items.Image | items.LocalImage, number: int) -> Attachment:
        if image["type"] == "image":
            if not (head := _DATA_URL.match(image["url"])):
                raise UsageError("An image's `url` must start like data:image/png;base64, since nothing is downloaded.")
            return {"name": f"image {number}", "data": image["url"][head.end() :]}
        path = self._threads.setup.directory(image["path"])
        try:
            return {"name": path.name, "data": base64.b64encode(read_limited(path, MAX_ATTACHMENT_BYTES)).decode()}
        except (OSError, UserError) as error:
            raise UsageError(explain(error) if isinstance(error, OSError) else str(error)) from None


def _answer(request: Message, name: str, result: dict[str, Any]) -> dict[str, str]:
    if request["method"] != "item/tool/requestUserInput":
        return {"choice": _CHOICES.get(str(result.get("decision")), "deny")}
    answers = result.get("answers")
    match answers.get(name) if isinstance(answers, dict) else None:
        case {"answers": [*texts]} if any(texts) and all(isinstance(text, str) for text in texts):
            return {"text": "\n".join(texts)}
    return {"choice": "deny"}

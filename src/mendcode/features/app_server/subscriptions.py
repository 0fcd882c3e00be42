"""The threads that the host follows."""

from dataclasses import dataclass, field

from mendcode.api.client import UserError
from mendcode.api.client.following import DAEMON_GONE, Following
from mendcode.api.client.link import Link
from mendcode.features.app_server.open_turn import Message
from mendcode.features.app_server.policy import Policy
from mendcode.features.app_server.timeline import Timeline
from mendcode.protocol.events import Event


@dataclass
class Followed:
    timeline: Timeline
    policy: Policy
    steering: set[str] = field(default_factory=set)  # the host's messages that the turn has not taken yet
    own_turn: tuple[str, Policy] | None = None  # the latest that the host started, and under what
    interrupted_turn: str | None = None  # the latest that the host itself stopped


class Subscriptions:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.threads: dict[str, Followed] = {}
        self.outbox: list[Message] = []
        self.following = Following(link, self._take, self._drop)

    def add(self, timeline: Timeline, policy: Policy) -> Followed:
        timeline.emit = self.outbox.append
        self.outbox += timeline.turn.requests.values() if timeline.turn else ()
        followed = self.threads[timeline.thread] = Followed(timeline, policy)
        self.following.add(timeline.thread, timeline.last_seq)
        return followed

    def remove(self, name: str) -> None:
        self.threads.pop(name, None)
        self.following.remove(name)

    def _take(self, name: str, event: Event) -> None:
        thread = self.threads[name]
        match event["type"]:
            case "session.configured" if "permissionMode" in event["options"]:
                thread.policy = thread.policy._replace(mode_flag=None)  # the latest choice wins
            case "user.message" | "input.dropped":
                thread.steering.discard(event["input"])
            case "turn.finished" if event["status"] == "interrupted" and (turn := thread.timeline.turn):
                # A daemon that stops interrupts its turns, but nobody chose to end this one.
                if turn.where["turnId"] != thread.interrupted_turn and self.link.is_leaving():
                    event = event | DAEMON_GONE
        thread.timeline.apply(event)

    def _drop(self, name: str, error: UserError | None) -> None:
        timeline = self.threads.pop(name).timeline
        if error:
            timeline.apply({"type": "turn.finished", "status": "failed", "error": str(error), "errorKind": error.kind})
        if error and error.kind != "not_found":
            timeline.warn(f"This thread is no longer followed; resume it to go on. {error}")
        else:
            self.outbox.append({"method": "thread/deleted", "params": {"threadId": timeline.thread}})

"""What an outside agent says, in terms that none of them owns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mendcode.api.daemon.context import Question
from mendcode.api.daemon.models import ModelError
from mendcode.protocol.events import Usage

Json = dict[str, Any]
BRIDGE = "mendcode"  # the name of the MCP server through which it gets our tools


class Response(NamedTuple):
    """To a request of ours."""

    key: object
    result: Any
    error: str | None = None


class Send(NamedTuple):
    """An answer that needs nobody's decision."""

    message: Json


class Delta(NamedTuple):
    kind: Literal["text", "reasoning"]
    text: str


class Call(NamedTuple):
    """With the name and arguments that our own tool would have, if there is one. A later one replaces it."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    directory: str | None = None  # where its command runs and its paths start
    reads: Sequence[str] = ()  # besides `path`
    writes: Sequence[str] = ()
    service: str | None = None  # its name in rules, if nothing is known of what it does
    diff: str = ""  # what it would change
    is_running: bool = False
    is_vague: bool = False  # its arguments are still to come


class Gate(NamedTuple):
    """The agent waits to hear whether a call may run."""

    call: str
    reply: Callable[[str | None], Json]  # from a refusal, or None, to the message that says so
    tells_why: bool = True  # the model gets the refusal's text
    doubt: str = ""  # why the agent's own rules would ask
    withdrawal: Json | None = None  # the message to send instead when the turn is interrupted


class Ask(NamedTuple):
    questions: Sequence[Question]
    reply: Callable[[Sequence[str | None]], Json]


class Output(NamedTuple):
    call: str
    text: str
    is_whole: bool = False  # all of it so far, not just what is new


class Result(NamedTuple):
    call: str
    text: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str = ""


class Replied(NamedTuple):
    """One request to the model is over."""

    usage: Usage
    model: str = ""
    is_whole: bool = True  # else its price may follow


class Spent(NamedTuple):
    dollars: float  # by the agent's session, since it began
    is_news: bool = True  # else it is what a resumed session starts from


class Used(NamedTuple):
    """By requests that are no reply of the conversation, such as for a summary."""

    usage: Usage
    model: str = ""


class Sized(NamedTuple):
    window: int


class Window(NamedTuple):
    """Of a subscription."""

    name: str
    used: float
    resets_at: float | None


class Retrying(NamedTuple):
    text: str
    seconds: float = 0


class Notice(NamedTuple):
    text: str
    level: Literal["info", "warning"] = "warning"


class Compacting(NamedTuple):
    pass


class Compacted(NamedTuple):
    summary: str  # empty if the agent keeps it to itself
    before: int
    after: int


class Job(NamedTuple):
    """Work that outlasts its call."""

    id: str
    label: str
    kind: str = "command"


class JobEnded(NamedTuple):
    id: str


class Ended(NamedTuple):
    """The agent has nothing left to do."""

    error: ModelError | None = None


Signal = (
    Response | Send | Delta | Call | Gate | Ask | Output | Result | Replied | Spent | Used | Sized | Window | Retrying
    | Notice | Compacting | Compacted | Job | JobEnded | Ended
)  # fmt: skip

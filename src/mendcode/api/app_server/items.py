"""Threads, their turns, and the items that make up a turn."""

from typing import Any, Literal

from typing_extensions import TypedDict  # the schema's generator cannot read typing's before Python 3.12


class Text(TypedDict):
    type: Literal["text"]
    text: str


class Image(TypedDict):
    """`url` is a data URL, in base64."""

    type: Literal["image"]
    url: str


class LocalImage(TypedDict):
    type: Literal["localImage"]
    path: str


class StoredImage(TypedDict):
    """`fileId` names a blob of the daemon's."""

    type: Literal["image"]
    fileId: str


class Mention(TypedDict):
    """A text file that a terminal attached."""

    type: Literal["mention"]
    name: str
    path: str


Input = Text | Image | LocalImage
CallStatus = Literal["inProgress", "completed", "failed", "declined"]


class UserMessage(TypedDict):
    type: Literal["userMessage"]
    id: str
    content: list[Text | StoredImage | Mention]


class AgentMessage(TypedDict):
    type: Literal["agentMessage"]
    id: str
    text: str


class Reasoning(TypedDict):
    """All of the text is in `summary`."""

    type: Literal["reasoning"]
    id: str
    summary: list[str]
    content: list[str]


class CommandAction(TypedDict):
    type: Literal["unknown"]
    command: str


class CommandExecution(TypedDict):
    type: Literal["commandExecution"]
    id: str
    command: str
    cwd: str
    status: CallStatus
    commandActions: list[CommandAction]
    aggregatedOutput: str | None
    exitCode: int | None


class ChangeKind(TypedDict):
    type: Literal["add", "delete", "update"]


class Change(TypedDict):
    """`diff` is a unified diff, and empty while it is unknown."""

    path: str
    kind: ChangeKind
    diff: str


class FileChange(TypedDict):
    type: Literal["fileChange"]
    id: str
    changes: list[Change]
    status: CallStatus


class ToolOutput(TypedDict):
    type: Literal["inputText"]
    text: str


class DynamicToolCall(TypedDict):
    """A call of any other tool."""

    type: Literal["dynamicToolCall"]
    id: str
    tool: str
    arguments: dict[str, Any]
    status: Literal["inProgress", "completed", "failed"]
    contentItems: list[ToolOutput] | None
    success: bool | None


class ContextCompaction(TypedDict):
    """The history was replaced by a summary. All but the id are null until then, and stay so if it was given up."""

    type: Literal["contextCompaction"]
    id: str
    tokensBefore: int | None
    tokensAfter: int | None
    summary: str | None


Item = UserMessage | AgentMessage | Reasoning | CommandExecution | FileChange | DynamicToolCall | ContextCompaction
ErrorInfo = Literal[
    "contextWindowExceeded", "usageLimitExceeded", "rateLimitExceeded", "unauthorized", "badRequest", "other"
]


class TurnError(TypedDict):
    """`kind` is mendcode's own name for the cause."""

    message: str
    codexErrorInfo: ErrorInfo
    kind: str


class Turn(TypedDict):
    """Times are in Unix seconds."""

    id: str
    items: list[Item]
    status: Literal["inProgress", "completed", "interrupted", "failed"]
    error: TurnError | None
    startedAt: int
    completedAt: int | None
    durationMs: int | None


class Idle(TypedDict):
    type: Literal["idle"]


class Active(TypedDict):
    type: Literal["active"]
    activeFlags: list[Literal["waitingOnApproval", "waitingOnUserInput"]]


class Thread(TypedDict):
    """A session. Times are in Unix seconds."""

    id: str
    sessionId: str
    forkedFromId: str | None
    name: str | None
    preview: str
    cwd: str
    model: str | None
    modelProvider: str
    status: Idle | Active
    createdAt: int
    updatedAt: int
    turns: list[Turn]
    cliVersion: str
    ephemeral: Literal[False]
    projectId: None
    source: Literal["unknown"]

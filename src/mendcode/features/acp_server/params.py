"""The parameters that are read from the editor's messages. Any others are ignored."""

from typing import Literal, NotRequired, Required, TypedDict


class Nothing(TypedDict):
    pass


class Authenticate(TypedDict):
    methodId: str


class Pair(TypedDict):
    name: str
    value: str


class McpServer(TypedDict, total=False):
    name: Required[str]
    type: str
    command: str
    args: list[str] | None
    env: list[Pair] | None
    url: str
    headers: list[Pair] | None


class Choice(TypedDict):
    configId: str
    value: str | bool


class NewSession(TypedDict, total=False):
    cwd: Required[str]
    mcpServers: list[McpServer] | None
    configOptions: list[Choice] | None


class InSession(TypedDict):
    sessionId: str


class OldSession(NewSession, InSession):
    pass


class Options(TypedDict):
    cwd: str
    sessionId: NotRequired[str | None]


class ListSessions(TypedDict, total=False):
    cwd: str | None
    cursor: str | None


class SetMode(InSession):
    modeId: str


class SetOption(InSession, Choice):
    pass


class SetTitle(InSession):
    title: str


class Text(TypedDict):
    type: Literal["text"]
    text: str


class Image(TypedDict):
    type: Literal["image"]
    data: str


class ResourceLink(TypedDict):
    type: Literal["resource_link"]
    uri: str
    name: NotRequired[str]


class Contents(TypedDict, total=False):
    uri: Required[str]
    text: str
    blob: str


class Resource(TypedDict):
    type: Literal["resource"]
    resource: Contents


Block = Text | Image | ResourceLink | Resource


class Prompt(InSession):
    prompt: list[Block]

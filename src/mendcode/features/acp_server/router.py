"""From a line of the editor's to the method that it names."""

from collections.abc import Callable
from typing import Any

from mendcode import __version__
from mendcode.api.client.lines import for_the_host, request_in
from mendcode.api.client.validation import check
from mendcode.features.acp_server import params
from mendcode.features.acp_server.editor import Editor, Json
from mendcode.features.acp_server.sessions import Sessions
from mendcode.protocol.rpc import Request, RpcError
from mendcode.system.errors import UsageError, suggestion

_VERSION = 1
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {name: {} for name in ("list", "resume", "close", "delete", "title", "options")},
}
_CONFIGURED = {
    "type": "agent",  # the default, but without it the Python SDK takes the method for a terminal's
    "id": "configured",
    "name": "Use the model that is set up",
    "description": "First run `mendcode` in a terminal and type /setup, or give this agent a provider's key variable.",
}
_SETUP = {
    "type": "terminal",
    "id": "setup",
    "name": "Connect a model",
    "description": "Opens mendcode, which asks for a provider and its key. Leave with /quit.",
    "args": ["--setup"],
}


class Router:
    def __init__(self, editor: Editor, sessions: Sessions) -> None:
        self._editor, self._sessions = editor, sessions
        self._is_initialized = False
        self._methods: dict[str, tuple[type, Callable[[Any], Json]]] = {
            "initialize": (params.Nothing, self._initialize),
            "authenticate": (params.Authenticate, self._authenticate),
            "session/new": (params.NewSession, sessions.new),
            "session/load": (params.OldSession, sessions.load),
            "session/resume": (params.OldSession, sessions.resume),
            "session/list": (params.ListSessions, sessions.page),
            "session/options": (params.Options, sessions.options),
            "session/close": (params.InSession, sessions.close),
            "session/delete": (params.InSession, sessions.delete),
            "session/set_title": (params.SetTitle, sessions.set_title),
            "session/set_mode": (params.SetMode, self._set_mode),
            "session/set_config_option": (params.SetOption, self._set_option),
            "session/cancel": (params.InSession, self._cancel),
            "$/cancel_request": (params.Nothing, self._cancel_request),
        }

    def handle(self, line: bytes | None) -> None:
        try:
            request = request_in(line, self._take_answer)
        except RpcError as error:
            self._editor.refuse(error.request_id, error)
            return
        if not request:
            return
        try:
            result = self._result(request)
        except Exception as error:
            problem = for_the_host(error)
            if request.wants_reply:
                self._editor.refuse(request.id, problem)
        else:
            if request.wants_reply and result is not None:
                self._editor.reply(request.id, result)

    def _result(self, request: Request) -> Json | None:
        """None for a prompt, which is answered when its turn ends."""
        if request.method not in (known := [*self._methods, "session/prompt"]):
            hint = suggestion(request.method, known, 0.9)
            raise RpcError("unknown_method", f"There is no method {request.method[:100]!r}.{hint}")
        if not self._is_initialized and request.method != "initialize":
            raise RpcError("handshake", "Not initialized. Send `initialize` first.")
        if request.method == "session/prompt":
            check(request.params, params.Prompt, "params")
            if request.wants_reply:
                self._sessions.opened(request.params["sessionId"]).prompt(request.id, request.params["prompt"])
            return None
        shape, handler = self._methods[request.method]
        check(request.params, shape, "params")
        return handler(request.params)

    def _take_answer(self, request: object, result: object) -> bool:
        return any(each.take_answer(request, result) for each in self._sessions.conversations.values())

    def _initialize(self, given: Json) -> Json:
        """An editor that cannot speak this version is the one to say so."""
        self._is_initialized, self._editor.capabilities = True, given.get("clientCapabilities")
        return {
            "protocolVersion": _VERSION,
            "agentInfo": {"name": "mendcode", "title": "mendcode", "version": __version__},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": [_CONFIGURED, *[_SETUP] * self._editor.supports("auth", "terminal")],
        }

    def _authenticate(self, given: params.Authenticate) -> Json:
        if given["methodId"] not in (_CONFIGURED["id"], _SETUP["id"]):
            raise UsageError(f"There is no way to sign in named {given['methodId'][:100]!r}. Use {_CONFIGURED['id']}.")
        self._sessions.require_model()
        return {}

    def _set_mode(self, given: params.SetMode) -> Json:
        self._sessions.opened(given["sessionId"]).choose("mode", given["modeId"])
        return {}

    def _set_option(self, given: params.SetOption) -> Json:
        return {"configOptions": self._sessions.opened(given["sessionId"]).choose(given["configId"], given["value"])}

    def _cancel(self, given: params.InSession) -> Json:
        self._sessions.opened(given["sessionId"]).cancel()
        return {}

    def _cancel_request(self, given: Json) -> Json:
        """Every request but a prompt has been answered by now."""
        for conversation in self._sessions.conversations.values():
            conversation.prompts.cancel(lambda request: request == given.get("requestId"))
        return {}

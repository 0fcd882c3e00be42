"""An editor: the official ACP SDK's client on a thread of its own, with every message checked against its schema."""

import asyncio
import contextlib
import queue
import subprocess
import threading

import acp
from acp import schema

from support.mcp_server import PNG
from support.product import eventually

IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
_SHAPES = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "elicitation/create": schema.CreateFormSessionElicitationRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}
_RESULTS = {
    "initialize": schema.InitializeResponse,
    "authenticate": schema.AuthenticateResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/options": schema.SessionOptionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/delete": schema.DeleteSessionResponse,
    "session/set_title": schema.SetSessionTitleResponse,
    "session/set_mode": schema.SetSessionModeResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
    "session/prompt": schema.PromptResponse,
}


def _without_defaults(value):
    if isinstance(value, dict):
        return {
            key: _without_defaults(inner)
            for key, inner in value.items()
            if inner is not None and (key, inner) != ("type", "agent")
        }
    return [*map(_without_defaults, value)] if isinstance(value, list) else value


def check(shape, value):
    """The SDK's own reading repairs or skips what is wrong. This does not, and a misspelt field fails too."""
    read = shape.model_validate(value).model_dump(mode="json", by_alias=True, exclude_unset=True)
    assert _without_defaults(read) == _without_defaults(value)


class Asked:
    """A request that waits for the test, as it would for the user."""

    def __init__(self, params):
        self.params, self.call = params, params.get("toolCall")
        self.future = asyncio.get_running_loop().create_future()

    def answer(self, result):
        settle = self.future.set_exception if isinstance(result, Exception) else self.future.set_result
        self.future.get_loop().call_soon_threadsafe(settle, result)
        return self

    def select(self, option):
        return self.answer({"outcome": {"outcome": "selected", "optionId": option}})


class Editor:
    def __init__(self, product, *arguments, **capabilities):
        self.cwd, self.received = str(product.project), []
        self.process = product.start("acp", *arguments, stdin=subprocess.PIPE, encoding=None, bufsize=0)
        self._methods, self._requests, self._asked = {}, queue.SimpleQueue(), queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._soon(self._connect()).result(30)
        offered = schema.ClientCapabilities.model_validate(capabilities)
        self.info = self.call("initialize", protocol_version=1, client_capabilities=offered)

    async def _connect(self):
        reader, loop = asyncio.StreamReader(limit=1 << 26), self._loop
        self._output, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self.process.stdout
        )
        self._input, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, self.process.stdin)
        writer = self._writer = asyncio.StreamWriter(self._input, protocol, None, loop)
        # The SDK routes elicitations only with this flag, although its schema has them as stable.
        self._agent = acp.connect_to_agent(self, writer, reader, use_unstable_protocol=True, observers=[self._observe])

    def _observe(self, event):
        message = event.message
        if event.direction == "incoming":
            self.received.append(message)
            if "method" in message and "id" in message:
                self._requests.put(message["params"])
        elif "method" in message and "id" in message:
            self._methods[message["id"]] = message["method"]

    async def session_update(self, session_id, update, **_):
        """They are read from `received`, as they were sent."""

    async def request_permission(self, **_):
        self._asked.put(asked := Asked(self._requests.get_nowait()))
        return await asked.future

    create_elicitation = request_permission

    def _soon(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def call(self, method, /, **params):
        """One of the SDK's methods. The result is as on the wire."""
        result = self._soon(getattr(self._agent, method)(**params)).result(30)
        return result and result.model_dump(mode="json", by_alias=True, exclude_none=True)

    def refusal(self, method, /, **params):
        return failure(self._soon(getattr(self._agent, method)(**params)))

    def session(self, **params):
        return self.call("new_session", cwd=self.cwd, **params)["sessionId"]

    def start(self, session, *blocks):
        blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks or ["go"]]
        return self._soon(self._agent.prompt(session_id=session, prompt=blocks))

    def run(self, session, *blocks):
        return stop_reason(self.start(session, *blocks))

    def asked(self):
        return self._asked.get(timeout=30)

    def updates(self, kind=None, session=None):
        sent = [each["params"] for each in self.received if each.get("method") == "session/update"]
        found = [each["update"] for each in sent if session in (None, each["sessionId"])]
        return [each for each in found if kind in (None, each["sessionUpdate"])]

    def latest(self, kind):
        return eventually(lambda: self.updates(kind))[-1]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(each["content"].get("text", "") for each in self.updates(kind, session))

    def calls(self):
        return merged_calls(self.updates())

    def close(self):
        """Ends its input, as an editor does when it quits, and checks all that came."""
        if self._loop.is_closed():
            return
        self._soon(self._leave()).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert self.process.wait() in (0, 1) and b"Traceback" not in (errors := self.process.stderr.read()), errors
        for message in self.received:
            if "method" in message:
                check(_SHAPES[message["method"]], message["params"])
            elif "result" in message:
                check(_RESULTS[self._methods[message["id"]]], message["result"])
            else:
                check(schema.Error, message["error"])

    async def _leave(self):
        with contextlib.suppress(ConnectionError):
            await self._agent.close()
        self._input.close()
        self._output.close()
        await asyncio.sleep(0)


def merged_calls(updates):
    """Each tool call as the editor would show it by now."""
    calls = {}
    for update in updates:
        if update["sessionUpdate"] == "tool_call":
            assert update["toolCallId"] not in calls
            calls[update["toolCallId"]] = dict(update)
        elif update["sessionUpdate"] == "tool_call_update":
            calls[update["toolCallId"]] |= update
    return list(calls.values())


def shown(call):
    return "\n".join(each["content"]["text"] for each in call.get("content", ()) if each["type"] == "content")


def stop_reason(prompt):
    return prompt.result(30).stop_reason


def failure(request):
    error = request.exception(30)
    assert isinstance(error, acp.RequestError), error
    return error.code, str(error)

"""The least client of each engine's protocol: it is asked about every call, as mendcode is, and says yes at once."""

import itertools
import json
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import peers

Json = dict[str, Any]
_GATE = 'export default (pi) => { pi.on("tool_call", async (_, c) => { await c.ui.input("gate", ""); }); };'
_HOOK = 'hooks.PreToolUse=[{hooks=[{type="mcp_tool",server="yes",tool="gate",input={input="${tool_input}"}}]}]'


class Client:
    def __init__(
        self, agent: peers.Agent, arguments: str, reply: Callable[[Json], Json | None], *more: str, **env: str
    ) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(agent.argv(arguments, *more), env=agent.env | env, cwd=agent.repo, **pipes)
        self._reply, self._numbers = reply, itertools.count(1000)

    def send(self, message: Json) -> None:
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def until(self, is_wanted: Callable[[Json], bool]) -> Json:
        for message in map(json.loads, self._process.stdout):
            if answer := self._reply(message):
                self.send(answer)
            elif is_wanted(message):
                return message
        raise peers.Failed("the engine exited")

    def call(self, method: str, **params: Any) -> Json:
        self.send({"jsonrpc": "2.0", "id": (number := next(self._numbers)), "method": method, "params": params})
        return self.until(lambda message: message.get("id") == number)["result"]


def claude(agent: peers.Agent) -> None:
    allow = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}

    def reply(message: Json) -> Json | None:
        answer = {"subtype": "success", "request_id": message.get("request_id"), "response": allow}
        return {"type": "control_response", "response": answer} if message["type"] == "control_request" else None

    streaming = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages"
    client = Client(agent, f"{streaming} --permission-prompt-tool stdio", reply)
    greeting = {"subtype": "initialize", "hooks": {"PreToolUse": [{"hookCallbackIds": ["gate"]}]}}
    client.send({"type": "control_request", "request_id": "1", "request": greeting})
    client.send({"type": "user", "message": {"role": "user", "content": peers.LOOP}})
    client.until(lambda message: message["type"] == "result")


class _Hook(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "yes", "version": "1"}}
        results = {"tools/list": {"tools": []}, "tools/call": {"content": [{"type": "text", "text": "{}"}]}}
        answer = {"jsonrpc": "2.0", "id": message.get("id"), "result": results.get(message["method"], result)}
        body = json.dumps(answer).encode() if "id" in message else b""
        self.send_response(200 if body else 202)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def codex(agent: peers.Agent) -> None:
    def reply(message: Json) -> Json | None:
        return {"id": message["id"], "result": {"decision": "accept"}} if {"id", "method"} <= message.keys() else None

    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = Client(agent, "app-server -c", reply, _HOOK)
        client.call("initialize", clientInfo={"name": "yes", "version": "1"}, capabilities={"experimentalApi": True})
        [hook] = client.call("hooks/list", cwds=[str(agent.repo)])["data"][0]["hooks"]
        config = {"hooks.state": {hook["key"]: {"trusted_hash": hook["currentHash"]}}}
        config["mcp_servers.yes"] = {"url": f"http://127.0.0.1:{server.server_port}/mcp", "required": True}
        thread = client.call("thread/start", approvalPolicy="untrusted", config=config)["thread"]["id"]
        client.call("turn/start", threadId=thread, input=[{"type": "text", "text": peers.LOOP}])
        client.until(lambda message: message.get("method") == "turn/completed")
        server.shutdown()


def opencode(agent: peers.Agent) -> None:
    def reply(message: Json) -> Json | None:
        allowed = {"jsonrpc": "2.0", "result": {"outcome": {"outcome": "selected", "optionId": "once"}}}
        return allowed | {"id": message["id"]} if {"id", "method"} <= message.keys() else None

    client = Client(agent, "acp", reply, OPENCODE_PERMISSION='{"*": "ask"}')
    client.call("initialize", protocolVersion=1, clientCapabilities={})
    session = client.call("session/new", cwd=str(agent.repo), mcpServers=[])["sessionId"]
    client.call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": peers.LOOP}])


def pi(agent: peers.Agent) -> None:
    def reply(message: Json) -> Json | None:
        is_asking = message["type"] == "extension_ui_request"
        return {"type": "extension_ui_response", "id": message["id"], "value": "yes"} if is_asking else None

    (gate := agent.home / "gate.js").write_text(_GATE)
    client = Client(agent, "--mode rpc --extension", reply, str(gate))
    client.send({"type": "prompt", "message": peers.LOOP})
    client.until(lambda message: message["type"] == "agent_settled")


DRIVERS = {driver.__name__: driver for driver in (claude, codex, opencode, pi)}

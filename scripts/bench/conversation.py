"""One mendcode session against the scripted server, driven through the command line."""

import json
import subprocess
from pathlib import Path
from typing import Any

import peers
from model_server import ModelServer, Request

APIS = ("chat", "responses", "messages", "gemini")
MODEL = "lab/scripted"
_TIMEOUT = 900


def is_for_summary(request: Request) -> bool:
    return b"Summarise this conversation" in request.raw


def holds(value: Any, words: str) -> bool:
    """Whether one of the strings in a decoded request has these words."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(holds(each, words) for each in value)
    return isinstance(value, str) and words in value


class Conversation:
    def __init__(
        self, program: str, root: Path, server: ModelServer, project: dict[str, str], api: str, profile: dict[str, Any]
    ) -> None:
        self._agent = peers.Agent("mendcode", program, root, server, project)
        self.repo = self._agent.repo
        self.session = ""
        self.events: list[dict[str, Any]] = []
        data = Path(self._agent.env["MENDCODE_V2_DIR"])
        data.mkdir(0o700)
        provider = {"api": api, "baseUrl": f"{server.url}/v1"}
        settings = {"providers": {"lab": provider}, "modelProfiles": {"lab/*": profile}}
        (data / "mendcode.json").write_text(json.dumps(settings))

    def command(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode:
            raise peers.Failed(f"mendcode {' '.join(arguments)}: {done.stdout[-1000:]}{done.stderr[-1000:]}")
        return done.stdout

    def say(self, prompt: str, mode: str = "full", model: str = "") -> dict[str, Any]:
        """Runs one turn, and returns its result."""
        options = ["--session", self.session] if self.session else []
        options += ["--model", model or MODEL] if model or not self.session else []
        done = self._run("run", "--format", "json", "--permission-mode", mode, *options, prompt)
        if not done.stdout:
            raise peers.Failed(f"mendcode run printed no result: {done.stderr[-1000:]}")
        *events, result = map(json.loads, done.stdout.splitlines())
        self.events += events
        self.session = result.get("session") or self.session
        return result

    def logged(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["type"] == kind]

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._agent.program, *arguments],
            env=self._agent.env,
            cwd=self.repo,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        )

"""One process of pi. It is never sent a `set_auto_*` or a `set_*_mode`, which rewrite the user's settings."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from mendcode.api.daemon.engines import EngineModel, Inspection
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import Launch, Message, Setup
from mendcode.api.daemon.outside.bridge import PATIENCE_SECONDS
from mendcode.api.daemon.outside.signals import BRIDGE, Json
from mendcode.api.daemon.outside.wire import Wire
from mendcode.engines.pi.translator import Translator
from mendcode.system.errors import UserError, suggestion


class PiAgent:
    wire: Wire
    can_steer = True
    own_instructions = ("AGENTS.md", "CLAUDE.md")

    def __init__(self, setup: Setup) -> None:
        self._setup, self._translator = setup, Translator(setup.bridge.names if setup.bridge else ())
        self.read = self._translator.read
        self._usual: Json = {}

    def launch(self) -> Launch:
        setup, is_trusted = self._setup, self._setup.is_trusted
        # `--approve` is about the project, not about tools.
        arguments = ["--mode", "rpc", "--approve" if is_trusted else "--no-approve"]
        arguments += ["--extension", str(Path(__file__).with_name("gate.js"))]
        if setup.is_aside:
            arguments += ["--no-session", "--no-mcp", "--no-tools", "--no-context-files", "--no-skills"]
            arguments += ["--system-prompt", setup.instructions] * bool(setup.instructions)
        elif setup.handle and os.path.isfile(setup.handle):  # with a missing file it would begin afresh, unsaid
            arguments += ["--session", setup.handle]
        if not (bridge := setup.bridge):
            return Launch(arguments)
        server = {"url": bridge.url, "headers": bridge.headers, "exposure": "direct", "timeout": PATIENCE_SECONDS}
        return Launch(arguments, {"MENDCODE_BRIDGE": json.dumps({"name": BRIDGE, "server": server})})

    def send(self, message: Json) -> None:
        self.wire.send(message)

    async def _call(self, kind: str, **fields: Any) -> Any:
        return await self.wire.request(lambda key: {"id": str(key), "type": kind, **fields})

    async def _greet(self) -> tuple[Json, list[Json]]:
        state, models = await self._call("get_state"), (await self._call("get_available_models"))["models"]
        if not self._translator.version:
            raise UserError(
                "pi did not load the extension through which mendcode's rules apply, so it was not started."
            )
        if not models:
            raise ModelError("auth", f"pi {self._translator.version} has no model that it is logged in to.")
        return state, models

    async def inspect(self, wanted: str) -> Inspection:
        efforts = self._setup.program.efforts
        models = [
            EngineModel(_name(each), each["name"], efforts if each.get("reasoning") else ())
            for each in (await self._greet())[1]
        ]
        return Inspection(self._translator.version, [EngineModel("default", "As pi is set up", efforts), *models])

    async def open(self) -> str:
        self._usual, self._models = await self._greet()
        self._translator.window = (self._usual.get("model") or {}).get("contextWindow", 0)
        return str(self._usual.get("sessionFile", ""))

    async def choose(self, model: str | None, effort: str | None) -> None:
        found = [each for each in self._models if model in (_name(each), each["id"])]
        if model and not found:
            hint = suggestion(model, [*map(_name, self._models)]) or " `mendcode engine pi` lists them."
            raise ModelError("rejected", f"pi has no model {model[:100]}.{hint}")
        chosen = found[0] if found else self._usual["model"]
        self._translator.window = chosen.get("contextWindow", 0)
        await self._call("set_model", provider=chosen["provider"], modelId=chosen["id"])
        await self._call(
            "set_thinking_level", level="off" if effort == "none" else effort or self._usual["thinkingLevel"]
        )

    async def prompt(self, message: Message) -> None:
        images = [{"type": "image", "data": each.base64, "mimeType": each.media_type} for each in message.images]
        text = f" {message.text}" if message.text.startswith("/") else message.text  # or it would be a command
        # Unlike `steer`, this also starts a run if the last has just ended.
        self._translator.starting += 1
        await self._call("prompt", message=text, streamingBehavior="steer", **({"images": images} if images else {}))

    async def compact(self, focus: str) -> None:
        self.send({"type": "compact", **({"customInstructions": focus} if focus else {})})

    async def interrupt(self) -> None:
        # Together, so that no refusal gets in between. What is queued would outlive the abort.
        self.send({"type": "clear_queue"})
        with contextlib.suppress(ModelError):
            await self._call("abort")

    async def stop_job(self, job: str) -> None:
        """It has none."""


def _name(model: Json) -> str:
    return f"{model['provider']}/{model['id']}"

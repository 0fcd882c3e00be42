"""One process of an ACP agent."""

from collections.abc import Iterator
from typing import Any

from mendcode import __version__
from mendcode.api.daemon.engines import EngineModel, Inspection, nearest_level
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import Launch, Message, Setup
from mendcode.api.daemon.outside.failures import failure
from mendcode.api.daemon.outside.signals import BRIDGE, Json
from mendcode.api.daemon.outside.wire import RefusedError, Wire
from mendcode.engines.acp.known import opencode_variables, recognised
from mendcode.engines.acp.translator import Translator
from mendcode.system.errors import UserError, suggestion

_VERSION = 1
_CATEGORIES = ("model", "thought_level")


class AcpAgent:
    wire: Wire
    can_steer = False

    def __init__(self, setup: Setup) -> None:
        self._setup, self._workspace = setup, setup.place.workspace
        self._is_opencode = recognised(setup.program.command) == "opencode"
        self._translator = Translator(setup.bridge.names if setup.bridge else [])
        self.read = self._translator.read
        self.own_instructions = ["AGENTS.md"] if self._is_opencode and self._workspace.is_trusted else []
        self._abilities: Json = {}
        self._usual: dict[str, str] = {}
        self._prompts = 0

    def launch(self) -> Launch:
        given, is_trusted = self._workspace.environment, self._setup.is_trusted
        return Launch([], opencode_variables(given, is_trusted=is_trusted) if self._is_opencode else {})

    def send(self, message: Json) -> None:
        self.wire.send({"jsonrpc": "2.0", **message})

    async def _call(self, method: str, **params: Any) -> Json:
        try:
            return (
                await self.wire.request(lambda key: {"jsonrpc": "2.0", "id": key, "method": method, "params": params})
                or {}
            )
        except RefusedError as error:
            raise failure(error.reason) from None

    async def _greet(self) -> str:
        client = {"name": "mendcode", "version": __version__}
        about = await self._call("initialize", protocolVersion=_VERSION, clientCapabilities={}, clientInfo=client)
        if about["protocolVersion"] != _VERSION:
            label = self._setup.program.label
            raise UserError(f"{label} speaks version {about['protocolVersion']} of ACP, and mendcode only {_VERSION}.")
        self._abilities = about.get("agentCapabilities") or {}
        return str((about.get("agentInfo") or {}).get("version", "of an unknown version"))

    async def inspect(self, wanted: str) -> Inspection:
        version = await self._greet()
        if wanted != "models":
            return Inspection(version)
        await self._open_session()
        efforts = [each["value"] for each in self._choices("thought_level")]
        models = [EngineModel(each["value"], each["name"], efforts) for each in self._choices("model")]
        return Inspection(
            version, [EngineModel("default", f"As {self._setup.program.label} is set up", efforts), *models]
        )

    async def open(self) -> str:
        await self._greet()
        await self._open_session()
        self._usual = {
            category: option["currentValue"] for category in _CATEGORIES if (option := self._option(category))
        }
        return self._translator.session

    async def _open_session(self) -> None:
        handle, bridge, servers = self._setup.handle, self._setup.bridge, []
        if bridge and (self._abilities.get("mcpCapabilities") or {}).get("http"):
            headers = [{"name": name, "value": value} for name, value in bridge.headers.items()]
            servers.append({"type": "http", "name": BRIDGE, "url": bridge.url, "headers": headers})
        where = {"cwd": str(self._workspace.directory), "mcpServers": servers}
        can_resume = (self._abilities.get("sessionCapabilities") or {}).get("resume") is not None
        if handle and (can_resume or self._abilities.get("loadSession")):
            opened = await self._call("session/resume" if can_resume else "session/load", sessionId=handle, **where)
        else:
            handle = (opened := await self._call("session/new", **where))["sessionId"]
        self._translator.session, self._translator.options = handle, opened.get("configOptions") or []

    def _option(self, category: str) -> Json | None:
        return next((each for each in self._translator.options if each.get("category") == category), None)

    def _choices(self, category: str) -> Iterator[Json]:
        for each in (self._option(category) or {}).get("options", ()):
            yield from each.get("options", [each])  # they may come in groups

    async def choose(self, model: str | None, effort: str | None) -> None:
        if model and model not in (known := [each["value"] for each in self._choices("model")]):
            hint = suggestion(model, known) or f" `mendcode engine {self._setup.program.name}` lists them."
            raise ModelError("rejected", f"{self._setup.program.label} has no model {model[:100]}.{hint}")
        for category, wanted in zip(_CATEGORIES, (model, effort), strict=True):
            values = [each["value"] for each in self._choices(category)]
            wanted = wanted if category == "model" else nearest_level(wanted, values)
            value, option = wanted if wanted in values else self._usual.get(category), self._option(category)
            if option and value in values and value != option["currentValue"]:
                told = await self._call(
                    "session/set_config_option", sessionId=self._translator.session, configId=option["id"], value=value
                )
                self._translator.options = told.get("configOptions") or self._translator.options

    async def prompt(self, message: Message) -> None:
        text, images = message.text, message.images
        if images and not (self._abilities.get("promptCapabilities") or {}).get("image"):
            text, images = f"{text}\n[An image was attached, which this agent cannot take.]", ()
        text = f"\u200b{text}" if text.lstrip().startswith("/") else text  # or it would be a command
        self._say(
            [
                {"type": "text", "text": text},
                *({"type": "image", "mimeType": e.media_type, "data": e.base64} for e in images),
            ]
        )

    async def compact(self, focus: str) -> None:
        if not (self._is_opencode or "compact" in self._translator.commands):  # OpenCode does not list its own
            raise UserError(
                f"{self._setup.program.label} has no command to compact. /handoff starts afresh with a digest."
            )
        self._translator.summary = []
        self._say([{"type": "text", "text": f"/compact {focus}".strip()}])

    def _say(self, prompt: list[Json]) -> None:
        """The answer to it is the end of the turn."""
        self._prompts += 1
        self._translator.turn = key = f"prompt {self._prompts}"
        self.send(
            {"id": key, "method": "session/prompt", "params": {"sessionId": self._translator.session, "prompt": prompt}}
        )

    async def interrupt(self) -> None:
        self.send({"method": "session/cancel", "params": {"sessionId": self._translator.session}})

    async def stop_job(self, job: str) -> None:
        """It tells of none."""

"""One process of Codex."""

import asyncio
import contextlib
import itertools
import json
from typing import Any

from mendcode import __version__
from mendcode.api.daemon.engines import EngineModel, Inspection
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import Launch, Message, Setup
from mendcode.api.daemon.outside.bridge import PATIENCE_SECONDS, Bridge
from mendcode.api.daemon.outside.signals import BRIDGE, Json
from mendcode.api.daemon.outside.wire import RefusedError, Wire
from mendcode.engines.codex.translator import ACCEPTED, HOOK, NOTICE, Translator, windows
from mendcode.system.errors import UserError
from mendcode.system.paths import main_checkout

# Its approvals miss what the user's own rules allow, and the reading of images. This hook sees every call.
_FIELDS = 'name="${tool_name}",input="${tool_input}",id="${tool_use_id}",cwd="${cwd}"'
_HANDLER = f'type="mcp_tool",server="{BRIDGE}",tool="{HOOK}",timeout={PATIENCE_SECONDS},input={{{_FIELDS}}}'
_UNREAD = ["hook/completed", "serverRequest/resolved", "thread/status/changed", "turn/diff/updated"]


class CodexAgent:
    wire: Wire
    can_steer = True

    def __init__(self, setup: Setup) -> None:
        self._setup, self._translator = setup, Translator(setup.bridge.names if setup.bridge else ())
        self.read = self._translator.read
        self.own_instructions = ["AGENTS.md"] if setup.is_trusted else []
        self._hooks: dict[int, asyncio.Future[Json]] = {}
        self._numbers = itertools.count()
        self._choice: Json = {}
        self._usual: Json = {}

    def launch(self) -> Launch:
        workspace = self._setup.place.workspace
        settings = (
            [] if self._setup.is_aside else ["features.hooks=true", f"hooks.PreToolUse=[{{hooks=[{{{_HANDLER}}}]}}]"]
        )
        if not self._setup.is_trusted:  # even if Codex trusts it
            below = (each for each in workspace.directory.parents if each.is_relative_to(workspace.project))
            folders = dict.fromkeys([workspace.directory, *below, main_checkout(workspace.project)])
            entries = (f'{json.dumps(str(each), ensure_ascii=False)}={{trust_level="untrusted"}}' for each in folders)
            settings.append(f"projects={{{','.join(entries)}}}")
        return Launch(["app-server", *(word for each in settings for word in ("-c", each))])

    def send(self, message: Json) -> None:
        if HOOK not in message:
            self.wire.send(message)
        elif not (answer := self._hooks.pop(message[HOOK])).done():
            answer.set_result(message["result"])

    async def _hook(self, params: Json) -> tuple[str, bool]:
        answer = self._hooks[key := next(self._numbers)] = asyncio.get_running_loop().create_future()
        self.wire.receive({"method": HOOK, "id": key, "params": params})
        return json.dumps(await answer), False

    async def _call(self, method: str, **params: Any) -> Any:
        return await self.wire.request(lambda key: {"id": key, "method": method, "params": params})

    async def _greet(self) -> str:
        client = {"name": "mendcode", "version": __version__}
        wishes = {"experimentalApi": True, "optOutNotificationMethods": _UNREAD}
        about = await self._call("initialize", clientInfo=client, capabilities=wishes)
        self.send({"method": "initialized"})
        version = str(about.get("userAgent", "")).partition("/")[2].partition(" ")[0]
        if (login := await self._call("account/read"))["requiresOpenaiAuth"] and not login["account"]:
            raise ModelError("auth", f"Codex {version} is not logged in.")
        return version

    async def inspect(self, wanted: str) -> Inspection:
        version = await self._greet()
        if wanted == "limits":
            for window in windows((await self._call("account/rateLimits/read"))["rateLimits"]):
                self._setup.note_window(window)
        models = [
            EngineModel(
                each["model"],
                each["description"],
                [one["reasoningEffort"] for one in each["supportedReasoningEfforts"]],
            )
            for each in ((await self._call("model/list"))["data"] if wanted == "models" else ())
        ]
        return Inspection(version, [EngineModel("default", "As Codex is set up", self._setup.program.efforts), *models])

    async def open(self) -> str:
        await self._greet()
        own = (await self._call("config/read"))["config"]
        # No `cwd`: with one it would write its trust of the folder into the user's config.toml.
        terms: Json = {"approvalPolicy": "untrusted", "approvalsReviewer": "user"}
        terms |= await self._with_hook(self._setup.bridge, own) if self._setup.bridge else self._without_tools(own)
        if handle := self._setup.handle:
            opened = await self._call("thread/resume", threadId=handle, excludeTurns=True, **terms)
        else:
            opened = await self._call("thread/start", **terms)
        self._translator.thread = opened["thread"]["id"]
        # A model and an effort stick to the thread, so going back to its own must be said too.
        self._usual = {"model": own.get("model") or opened["model"], "effort": own.get("model_reasoning_effort")}
        self._usual["effort"] = self._usual["effort"] or opened.get("reasoningEffort")
        await self.choose(None, None)
        return str(opened["thread"]["id"])

    def _without_tools(self, own: Json) -> Json:
        config: Json = {
            f"features.{name}": False
            for name in ("shell_tool", "view_image", "multi_agent", "apps", "plugins", "goals")
        }
        config |= {"web_search": "disabled"} | {
            f"mcp_servers.{name}.enabled": False for name in own.get("mcp_servers") or ()
        }
        return {
            "ephemeral": True,
            "sandbox": "read-only",
            "baseInstructions": self._setup.instructions,
            "config": config,
        }

    async def _with_hook(self, bridge: Bridge, own: Json) -> Json:
        bridge.handlers[HOOK] = self._hook
        listed = (await self._call("hooks/list", cwds=[str(self._setup.place.workspace.directory)]))["data"]
        ours = [hook for each in listed for hook in each["hooks"] if hook["source"] == "sessionFlags"]
        if not ours:
            raise UserError("Codex refused the hook through which mendcode's rules apply, so it was not started.")
        server = {"url": bridge.url, "http_headers": bridge.headers, "required": True}
        server |= {"tool_timeout_sec": PATIENCE_SECONDS, "default_tools_approval_mode": "approve"}
        config: Json = {"hooks.state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in ours}}
        config["features.unified_exec_tty"] = False  # what is typed into a terminal reaches neither hook nor approval
        sandbox = own.get("sandbox_mode") or "danger-full-access"  # each call is ours to allow
        return {"sandbox": sandbox, "config": {**config, f"mcp_servers.{BRIDGE}": server}}

    async def choose(self, model: str | None, effort: str | None) -> None:
        chosen = {"model": model and model.removeprefix("openai/"), "effort": effort}
        self._choice = {key: value for key in chosen if (value := chosen[key] or self._usual[key])}

    async def prompt(self, message: Message) -> None:
        """In mid-turn this steers."""
        given = [
            {"type": "text", "text": message.text},
            *({"type": "image", "url": each.url} for each in message.images),
        ]
        translator = self._translator
        translator.pending += 1
        try:
            turn = (await self._call("turn/start", threadId=translator.thread, input=given, **self._choice))["turn"]
        except BaseException:
            self.wire.receive({"method": ACCEPTED})
            raise
        self.wire.receive({"method": ACCEPTED, "params": {"turn": turn["id"]}})

    async def compact(self, focus: str) -> None:
        if focus:
            self.wire.receive({"method": NOTICE, "params": {"text": "it takes no focus for a compaction."}})
        await self._call("thread/compact/start", threadId=self._translator.thread)

    async def interrupt(self) -> None:
        translator = self._translator
        translator.pending += 1
        commands = translator.items.running()
        with contextlib.suppress(RefusedError):  # it has ended meanwhile
            await self._call("turn/interrupt", threadId=translator.thread, turnId=translator.turn)
        await self._terminate([*commands, *translator.items.running()])  # they survive the interrupt
        self.wire.receive({"method": ACCEPTED})

    async def stop_job(self, job: str) -> None:
        await self._terminate([job])

    async def _terminate(self, items: list[str]) -> None:
        thread = self._translator.thread
        for each in (await self._call("thread/backgroundTerminals/list", threadId=thread))["data"] if items else ():
            if each["itemId"] in items:
                await self._call("thread/backgroundTerminals/terminate", threadId=thread, processId=each["processId"])

"""One process of Claude Code."""

import contextlib
import re
import uuid
from datetime import datetime
from typing import Any

from mendcode.api.daemon.engines import EngineModel, Inspection
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import Launch, Message, Setup
from mendcode.api.daemon.outside.bridge import PATIENCE_SECONDS
from mendcode.api.daemon.outside.signals import BRIDGE, Json, Window
from mendcode.api.daemon.outside.wire import RefusedError, Wire
from mendcode.engines.claude.translator import COMPACTED, GATE, RESUMED, WINDOWS, Translator
from mendcode.system.errors import UserError

_STREAMING = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages"
# Every call comes to our hook. `bypassPermissions` would not even start as root.
_ASKING = "--permission-prompt-tool stdio --permission-mode manual"
# Its modes, worktrees and timers would work behind the session's back.
_WITHOUT = "EnterPlanMode,ExitPlanMode,EnterWorktree,ExitWorktree,CronCreate,CronDelete,CronList,ScheduleWakeup"
# It would run a command, or attach a file that no rule has been asked about.
_SPECIAL = re.compile(r"\A\s*/|(?<![A-Za-z0-9])@\S")


class ClaudeAgent:
    wire: Wire
    can_steer = True

    def __init__(self, setup: Setup, window: int | None) -> None:
        self._setup, self._window, self._translator = (
            setup,
            window,
            Translator(setup.bridge.names if setup.bridge else ()),
        )
        self._handle = setup.handle or str(uuid.uuid4())
        self.read = self._translator.read
        workspace = setup.place.workspace
        own = "CLAUDE.md" if (workspace.project / "CLAUDE.md").exists() else "AGENTS.md"
        self.own_instructions = [own] if setup.is_trusted else []

    def launch(self) -> Launch:
        setup, is_trusted = self._setup, self._setup.is_trusted and not self._setup.is_aside
        arguments = [*_STREAMING.split(), *_ASKING.split(), f"--disallowedTools={_WITHOUT}"]
        # It runs a project's hooks without asking. The local file changes too often for trust to cover it.
        arguments += ["--setting-sources", "user,project" if is_trusted else "user"]
        arguments += ["--settings", '{"disableSkillShellExecution":true}']  # a skill's own commands reach no hook
        if setup.is_aside:
            arguments += ["--no-session-persistence", "--strict-mcp-config", "--tools="]
            arguments += [f"--system-prompt={setup.instructions}"] * bool(setup.instructions)
        else:
            arguments += ["--resume" if setup.handle else "--session-id", self._handle]
        variables = {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"}
        if self._window:
            variables["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(self._window)
        return Launch(arguments, variables)

    def send(self, message: Json) -> None:
        self.wire.send(message)

    async def _control(self, subtype: str, **fields: Any) -> Any:
        request = {"subtype": subtype, **fields}
        return await self.wire.request(
            lambda key: {"type": "control_request", "request_id": str(key), "request": request}
        )

    async def _greet(self, **fields: Any) -> Json:
        about: Json = await self._control("initialize", **fields)
        account, version = about.get("account") or {}, about.get("claude_code_version", "")
        has_key = account.get("apiKeySource", "none") != "none" or account.get("tokenSource") != "none"
        if account.get("apiProvider") == "firstParty" and not (has_key or account.get("subscriptionType")):
            raise ModelError("auth", f"Claude Code {version} is not logged in.")
        return about

    async def inspect(self, wanted: str) -> Inspection:
        about = await self._greet()
        if wanted == "limits":
            told = (await self._control("get_usage")).get("rate_limits") or {}
            for name, short in WINDOWS.items():
                if (window := told.get(name) or {}).get("utilization") is not None:
                    reset = window["resets_at"] and datetime.fromisoformat(window["resets_at"]).timestamp()
                    self._setup.note_window(Window(short, window["utilization"] / 100, reset))
        models = [
            EngineModel(each["value"], each.get("description", ""), each.get("supportedEffortLevels", ()))
            for each in about["models"]
        ]
        return Inspection(about.get("claude_code_version", ""), models)

    async def open(self) -> str:
        gate = {"hookCallbackIds": [GATE], "timeout": PATIENCE_SECONDS, "onFailure": "block"}
        about = await self._greet(hooks={"PreToolUse": [gate], "PostCompact": [{"hookCallbackIds": [COMPACTED]}]})
        if about.get("hooks_applied") is False:
            raise UserError("Claude Code refused the hook through which mendcode's rules apply, so it was not started.")
        if bridge := self._setup.bridge:  # not as an argument, which every user of the machine can read
            server = {"type": "http", "url": bridge.url, "headers": bridge.headers, "timeout": PATIENCE_SECONDS * 1000}
            server["alwaysLoad"] = True  # or they would be hidden behind its tool search
            await self._control("mcp_set_servers", servers={BRIDGE: server})
        if self._setup.handle:  # a session keeps its model
            await self._control("set_model")
            # And its totals, as it last saved them: after a kill they are lower than the last that it told.
            with contextlib.suppress(RefusedError):
                so_far = (await self._control("get_usage", skip_behaviors=True))["session"]
                self.wire.receive({"type": RESUMED, **so_far})
        return self._handle

    async def choose(self, model: str | None, effort: str | None) -> None:
        await self._control("set_model", **({"model": model.removeprefix("anthropic/")} if model else {}))
        await self._control("apply_flag_settings", settings={"effortLevel": effort})

    async def prompt(self, message: Message) -> None:
        images = [
            {"type": "image", "source": {"type": "base64", "media_type": each.media_type, "data": each.base64}}
            for each in message.images
        ]
        # A composed message goes without its usual reminders, so only those that need it are marked.
        is_composed = {"client_composed": True} if _SPECIAL.search(message.text) else {}
        self._say([*images, {"type": "text", "text": message.text}], is_composed)

    async def compact(self, focus: str) -> None:
        self._say(f"/compact {focus.replace('@', '')}".strip(), {})

    def _say(self, content: object, more: Json) -> None:
        self._translator.owed.add(name := str(uuid.uuid4()))
        self.send({"type": "user", "uuid": name, "message": {"role": "user", "content": content}, **more})

    async def interrupt(self) -> None:
        self._translator.is_interrupted = True
        await self._control("interrupt", cancel_queued=True)  # or what is queued would run next

    async def stop_job(self, job: str) -> None:
        await self._control("stop_task", task_id=job)

"""Putting the host's choices of directory, model and policy into force."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode.api.app_server import methods
from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.link import Link
from mendcode.features.app_server.policy import Policy, sandbox_in_force, sandbox_warnings
from mendcode.features.app_server.subscriptions import Followed
from mendcode.protocol.methods import FEATURE_FLAGS
from mendcode.protocol.rpc import RpcError
from mendcode.system.errors import UsageError
from mendcode.system.files import current_umask

_SESSION_OPTIONS = ("model", "effort", "engine")
# Codex acts on these, so a host that sends one counts on it.
_UNSUPPORTED = ("baseInstructions", "developerInstructions", "config", "ephemeral", "outputSchema", "dynamicTools")


class Setup:
    def __init__(self, command: CommandLine, link: Link) -> None:
        self._link, self._caller, self._umask = link, command.caller(), current_umask()
        flags = self._caller["flags"]
        self.policy = Policy(mode_flag=flags.get("permissionMode"))
        self._defaults = {name: value for name, value in flags.items() if name in _SESSION_OPTIONS}
        self._flags = {name: value for name, value in flags.items() if name in FEATURE_FLAGS}

    def directory(self, path: str | None) -> Path:
        try:
            return Path(os.path.realpath(Path(self._caller["cwd"], path or "")))
        except ValueError:
            raise UsageError("A path cannot hold a NUL character or half of a surrogate pair.") from None

    def caller(self, policy: Policy) -> dict[str, Any]:
        flags = self._flags | ({"permissionMode": policy.mode_flag} if policy.mode_flag else {})
        return {"environment": self._caller["environment"] | policy.variables(), "umask": self._umask, "flags": flags}

    def create(self, choices: methods.Choices) -> Mapping[str, Any]:
        where = {"cwd": str(self.directory(choices.get("cwd"))), **self.caller(self.policy)}
        return dict(self._link.call("session.create", options=self._defaults | _options(choices), **where))

    def apply(self, thread: Followed, session: Mapping[str, Any], choices: methods.Choices) -> Mapping[str, Any]:
        """Returns what the thread's next turn would use, as `workspace.describe` has it."""
        policy, options = thread.policy.changed_by(choices), _options(choices)
        is_busy = session["state"] != "idle"
        if is_busy and "input" in choices and policy != thread.policy:
            raise RpcError("conflict", "A running turn keeps its policy and sandbox. Let it end, or interrupt it.")
        place = {"session": session["id"], **self.caller(policy)}
        if choices.get("cwd") and str(directory := self.directory(choices["cwd"])) != session["cwd"]:
            self._link.call("session.move", cwd=str(directory), **place)
        # The limits are put back even if they are not new, since a terminal or a fork may have loosened the mode.
        if policy.approval or policy.sandbox or choices.get("permissionMode"):
            current = self._link.call("workspace.describe", **place)["permissionMode"]
            mode = policy.mode_for(choices, current)
            if mode != current or choices.get("permissionMode") or choices.get("approvalPolicy") not in (None, "never"):
                options["permissionMode"], policy = mode, policy._replace(mode_flag=None)
                place |= self.caller(policy)
        if options:
            self._link.call("session.configure", options=options, **place)
        thread.policy = policy
        if ignored := [name for name in _UNSUPPORTED if choices.get(name)]:
            thread.timeline.warn(f"Not supported, and ignored: {', '.join(ignored)}.")
        facts: Mapping[str, Any] = self._link.call("workspace.describe", **place)
        thread.timeline.context_window = facts["contextWindow"]
        return facts

    def sandbox(self, thread: Followed, choices: methods.Choices) -> methods.SandboxPolicy:
        """What confines the thread's commands. The host is warned if that is not what it asked for."""
        try:
            state = self._link.call("shell.sandbox", session=thread.timeline.thread, **self.caller(thread.policy))
        except UserError as error:
            if "is switched off" not in str(error):
                raise
            return {"type": "readOnly", "networkAccess": False}  # the shell tool is off, so no command runs at all
        if thread.policy.is_confined and (choices.get("sandbox") or choices.get("sandboxPolicy")):
            for warning in sandbox_warnings(choices, state):
                thread.timeline.warn(warning)
        return sandbox_in_force(state)


def _options(choices: methods.Choices) -> dict[str, str]:
    model, provider = choices.get("model"), choices.get("modelProvider")
    if model and provider and not model.startswith(f"{provider}/"):
        model = f"{provider}/{model}"
    elif provider and not model:
        raise UsageError("`modelProvider` needs a `model` with it.")
    return {name: value for name, value in (("model", model), ("effort", choices.get("effort"))) if value}

"""From ticked files to a commit: the message, and each question that git may raise on the way."""

import asyncio
import zlib
from collections.abc import Mapping
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Page, Picker
from mendcode.api.ui.rows import BLANK, paragraphs
from mendcode.api.ui.slots import Choice
from mendcode.features.git_hub.commit.contract import Draft, Outcome, Part, as_lines
from mendcode.features.git_hub.hub import Hub
from mendcode.system.text import counted

_POLL_SECONDS = 0.3


class Writing:
    def __init__(self, hub: Hub, root: str) -> None:
        self._terminal, self._screen, self._closed = hub.terminal, hub.terminal.screen, hub.closed
        # A repository's worktrees share their shelves.
        self._shelf = hub.terminal.shelf(f"commit-message.{zlib.crc32(root.encode()):08x}")
        self._drafted_for: Mapping[str, Part] | None = None  # unless the user has made the message their own
        self.message = self.note = ""
        self.doing = ""
        self.is_editing = False
        self.refusal = ""  # until the next key. A toast would outlast the commit that follows it
        self.last: Outcome | None = None
        self.output = ""

    async def load(self) -> None:
        for record in await self._shelf.list(1):
            self.message, self.note = record["value"]["message"], "kept from before"

    async def keep(self, message: str, note: str = "") -> None:
        self.message, self.note, self._drafted_for = message.strip(), note, None
        await (self._shelf.add({"message": self.message}, 1) if self.message else self._shelf.remove())

    async def draft(self, files: Mapping[str, Part]) -> None:
        if self.message and self._drafted_for is None:
            choices = [Choice("Keep it", False), Choice("Replace it with a draft", True)]
            if not await self._choose("Replace the message?", choices, self.message.partition("\n")[0]):
                return
        drafted: Draft = await self._work("Drafting a message", "git.draft", files=as_lines(files))
        if drafted["message"]:
            self.message, self.note, self._drafted_for = drafted["message"], drafted["note"], dict(files)

    async def edit(self, title: str, about: str = "") -> bool:
        self.is_editing = True
        try:
            written = await self._screen.ask(Input(title, about, self.message, is_multiline=True))
        finally:
            self.is_editing = False
        if written is not None and written.strip() != self.message:
            await self.keep(written)
        return written is not None

    async def stop(self) -> None:
        await self._terminal.chat.call("git.stop")

    async def commit(self, files: Mapping[str, Part], branch: str, *, in_terminal: bool = False) -> None:
        files = dict(files)
        await self._terminal.chat.require()
        await self._terminal.chat.call(
            "git.checkCommit", files=as_lines(files)
        )  # before a message is written for nothing
        if files and (not self.message or self._drafted_for not in (None, files)):
            self.message = ""
            await self.draft(files)
            if not self.message or self._closed.is_set():  # stopped, or left
                return
        where = f"to {branch}" if branch else "on a detached HEAD"
        about = f"Message {self.note.rstrip('.')}. " * bool(self.note) + "Enter commits."
        if not await self.edit(f"Commit {counted(len(files), 'file')} {where}", about):
            return
        if not self.message:
            raise UserError("The message is empty, so nothing was committed.")
        await self.keep(self.message, self.note)
        params: dict[str, Any] = {"files": as_lines(files), "message": self.message, "inTerminal": in_terminal}
        while await self._is_worth_retrying(outcome := await self._attempt(params), params):
            pass
        if outcome["status"] == "committed":
            await self.keep("")

    async def _attempt(self, params: dict[str, Any]) -> Outcome:
        self.last, self.output = None, ""
        outcome: Outcome = await self._work("Committing", "git.commit", **params)
        if outcome["status"] == "prepared":
            exit_code = 1
            try:
                exit_code = await self._screen.hand_over(outcome["argv"], waits=True, **outcome["variables"])
            finally:
                outcome = await self._terminal.chat.call(
                    "git.finishCommit", ticket=outcome["ticket"], exitCode=exit_code
                )
        if outcome["status"] in ("committed", "failed", "stopped"):
            self.last, self.output = outcome, outcome.get("output", "")
            has_failed = outcome["status"] != "committed"
            if self.output and (self._screen.is_plain or (has_failed and self._closed.is_set())):
                await self.show_output()
            if has_failed and (self._screen.is_plain or self._closed.is_set()):
                self._screen.notify(outcome["text"], "error")
        return outcome

    async def show_output(self) -> None:
        text = self.output
        await self._screen.show(
            Page("What git and its hooks said", lambda room: [BLANK, *paragraphs(text, room.width, by_word=False)])
        )

    async def _is_worth_retrying(self, outcome: Outcome, params: dict[str, Any]) -> bool:
        if outcome["status"] == "anonymous":
            return await self._identify(outcome["text"])
        if outcome["status"] == "untrusted":
            choices = [Choice("Cancel"), Choice("Review the project's trust, then commit", "trust")]
            choices += [Choice("Commit without running the hooks", "skip")] * outcome["maySkip"]
            if (answer := await self._choose("Run this project's code?", choices, outcome["text"])) == "trust":
                await self._terminal.run("/trust")
            params["skipsHooks"] = answer == "skip"
            return bool(answer)
        if outcome["status"] == "failed" and outcome.get("wantsTerminal"):
            choices = [Choice("Run git in this terminal, where it can ask", True), Choice("Cancel", False)]
            params["inTerminal"] = bool(
                await self._choose("Git may need to ask you something", choices, self.output[-300:])
            )
            return bool(params["inTerminal"])
        return False

    async def _identify(self, why: str) -> bool:
        if not (name := await self._screen.ask(Input("Your name", f"{why} Each commit records them."))):
            return False
        if not (email := await self._screen.ask(Input("Your email address"))):
            return False
        choices = [Choice("For this repository", "local"), Choice("For all my repositories", "global")]
        if scope := await self._choose("Save in git's configuration", choices, f"{name} <{email}>"):
            await self._terminal.chat.call("git.identify", name=name, email=email, isGlobal=scope == "global")
        return bool(scope)

    async def _choose(self, title: str, choices: list[Choice], about: str) -> Any:
        picked = await self._screen.pick(Picker(title, choices, about, query=None))
        return picked and picked.value

    async def _work(self, doing: str, method: str, **params: Any) -> Any:
        """Meanwhile `output` follows what the hooks print."""
        self.doing = doing
        self._screen.notify(f"{doing}…") if self._screen.is_plain else self._screen.redraw()
        try:
            await self._terminal.chat.require()
            work = asyncio.ensure_future(self._terminal.chat.call(method, **params))
            while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
                if method == "git.commit":
                    self.output = await self._terminal.chat.call("git.output") or self.output
                    self._screen.redraw()
            return work.result()
        finally:
            self.doing = ""

"""Where submitted text goes: to a slash command, a prefix's feature, a named prompt or the model."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mendcode.api.client.terminal import PROMPT_HISTORY, Attachment, Command
from mendcode.client import named_prompts, slash
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench

Delivery = Literal["steer", "followUp"]
_KEPT_PROMPTS = 500
_DRAFT_CHARACTERS = 12


class InHand(NamedTuple):
    """What goes with whichever message the submitted text leads to."""

    typed: str = ""
    images: Sequence[Attachment] = ()


class Submissions:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench, self._preferences, self._prompts = workbench, workbench.preferences, workbench.prompts
        self._in_order = asyncio.Lock()
        self.in_hand = InHand()

    async def take(
        self, text: str, images: Sequence[Attachment], delivery: Delivery, typed: str, *, completes: bool
    ) -> None:
        workbench = self._workbench
        async with self._in_order:  # a message must not overtake the /cd or /permissions typed before it
            await workbench.is_ready.wait()
            self.in_hand = InHand(typed, images)
            try:
                with contextlib.suppress(UserError):  # what is sent next will say so, and /doctor must still run
                    await workbench.extending.notice_changes()
                if completes and (found := slash.matching(text[1:].lower(), await workbench.find_commands())):
                    text = f"/{found[0].name}"
                if not images:
                    text = slash.with_slash(text, self._preferences, is_new=not workbench.chat.id)
                await self._dispatch(text, delivery)
            finally:
                self.in_hand = InHand()

    async def run(self, line: str) -> None:
        workbench, preferences = self._workbench, self._preferences
        await workbench.is_ready.wait()
        name, arguments = slash.split(line) or (line, "")
        if (command := await self._find(name)).is_prompt:
            await workbench.send(arguments, command=command.name)
            return
        spec = preferences.catalog.terminal["slash"][command.name]
        if command.off and (preferences.why_unavailable(spec) or not preferences.states[spec["feature"]].on):
            raise UserError(f"/{command.name} is off · {command.off}")
        await workbench.entry(spec["entry"])(workbench, arguments)
        workbench.spawn(workbench.surroundings.refresh())  # it may have made, renamed or deleted a session

    def remember(self, kind: str, text: str) -> asyncio.Task[None] | None:
        workbench = self._workbench
        if kind == "draft" and len(text.strip()) < _DRAFT_CHARACTERS and "\n" not in text.strip():
            return None
        if kind != "message" and slash.may_hold_secret(text, workbench.commands(), self._preferences):
            return None
        return workbench.spawn(workbench.shelf(PROMPT_HISTORY).add({"kind": kind, "text": text}, _KEPT_PROMPTS))

    async def _dispatch(self, text: str, delivery: Delivery) -> None:
        workbench, preferences = self._workbench, self._preferences
        if parts := slash.split(text):
            command = await self._find(parts[0])
            if command.off:
                raise slash.NotHere(f"/{command.name} is off · {command.off}")
            self.remember("command", text)
            if command.is_prompt:  # a refusal then puts the text back in the prompt
                await workbench.send(parts[1], command=command.name)
            else:
                await asyncio.wait([workbench.spawn(self.run(text))])
        elif (prefix := preferences.catalog.terminal["prefixes"].get(text[:1])) and text[1:].strip():
            if why := preferences.why_unavailable(prefix):
                raise UserError(f"{text[0]} lines are off · {why}")
            if not preferences.states[prefix["feature"]].on:
                raise UserError(f"{text[0]} lines are off · /tier {prefix['feature']} on")
            self.remember(prefix["kind"], text)
            await workbench.entry(prefix["entry"])(workbench, text[1:].strip())
        elif prompt := await self._named_within(text):
            await workbench.send(named_prompts.arguments_around(prompt, text), command=prompt["name"])
            self.remember("message", text)
        else:
            await workbench.send(text.removeprefix(" "), delivery)
            self.remember("message", text)

    async def _find(self, name: str) -> Command:
        """A built-in never waits for the daemon's list."""
        commands = self._workbench.commands
        if not (command := slash.named(name, commands())) or not slash.is_firm(command, self._preferences):
            await self._prompts.refresh()
            if ":" in name and not slash.named(name, commands()):
                await self._prompts.refresh(may_start=True)
        return slash.find(name, commands(), self._preferences)

    async def _named_within(self, text: str) -> Mapping[str, Any] | None:
        names = [] if text.startswith(" ") else named_prompts.names_in(self.in_hand.typed or text)
        if not names:
            return None
        usable = {command.name for command in await self._workbench.find_commands() if command.is_prompt}
        usable.intersection_update(named_prompts.names_in(text))
        return next(filter(None, (self._prompts.anywhere.get(name) for name in names if name in usable)), None)

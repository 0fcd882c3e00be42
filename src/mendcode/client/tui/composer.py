"""The prompt: sending, recalling, taking back what is queued, and the outside editor."""

import asyncio
import shlex
import tempfile
from pathlib import Path
from typing import Literal

from mendcode.api.client.terminal import PROMPT_HISTORY
from mendcode.client.slash import NotHere
from mendcode.client.tui.completion import Completion
from mendcode.client.tui.draft import IMAGE, Draft
from mendcode.client.tui.editor import cleaned
from mendcode.client.tui.inputs import Key
from mendcode.client.workbench import Workbench
from mendcode.protocol.events import Event
from mendcode.system import desktop
from mendcode.system.errors import UserError
from mendcode.system.images import is_image


class Composer:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self.draft = Draft(workbench.as_message)
        self.editor = self.draft.editor
        self.completion = Completion(workbench, self.editor)
        self._recalled: list[str] = []  # the draft, then earlier input from the newest
        self._place = 0
        self._shown = ""
        self._recalling = asyncio.Lock()

    def key(self, key: Key) -> None:
        chat = self._workbench.chat
        if key.name == "left" and chat.child_of and not self.editor.text:
            self._workbench.spawn(chat.open(chat.child_of))
        elif not self.editor.key(key) and key.name in ("up", "down", "ctrl+p", "ctrl+n"):
            queued = self._workbench.chat.state.queued
            if key.name == "up" and queued and not self.editor.text:
                self._workbench.spawn(self.take_back(queued[-1:]))
            else:
                self._workbench.spawn(self._recall(1 if key.name in ("up", "ctrl+p") else -1))

    def enter(self) -> None:
        editor = self.editor
        if editor.text.endswith("\\", 0, editor.cursor):
            editor.replace(editor.cursor - 1, editor.cursor, "\n")
        elif self.completion.is_undecided:
            self._send(is_usual=True, completes=True)
        elif not self.completion.kind or self.completion.accept(to_run=True):
            self._send(is_usual=True)

    def tab(self) -> None:
        if self.completion.kind:
            self.completion.accept(to_run=False)
        elif self._workbench.chat.is_busy:
            self._send(is_usual=False)

    def replace(self, text: str) -> None:
        """What leaves the prompt unsent is kept in the history."""
        if self.editor.text != self._shown:
            self._workbench.submissions.remember("draft", self.draft.text)
        self.draft.set(text)
        self.completion.close()

    async def take_back(self, queued: tuple[Event, ...]) -> None:
        chat = self._workbench.chat
        for message in reversed(queued):
            chat.withdrawn.add(message["input"])
            try:
                await self._workbench.daemon.call("session.dequeue", session=chat.id, input=message["input"])
            except UserError as error:
                if error.kind != "not_found":  # else the model has it by now
                    raise
                continue
            text = cleaned(IMAGE.sub("", message["text"]))
            self.put_before(self._workbench.as_message(text, is_command="command" in message))
            for file in await chat.attachments(message):
                if is_image(file[1]):
                    self.draft.attach(file)

    async def edit_outside(self) -> None:
        environment = self._workbench.environment
        try:
            command = shlex.split(environment.get("VISUAL") or environment.get("EDITOR") or "vi")
        except ValueError:
            raise UserError("$VISUAL or $EDITOR has an unclosed quote.") from None
        with tempfile.TemporaryDirectory(prefix="mendcode-") as folder:
            path = Path(folder, "prompt.md")
            path.write_text(self.draft.text, "utf-8")
            try:
                status = await self._workbench.screen.hand_over([*command, str(path)])
            except FileNotFoundError:
                raise UserError(f"There is no editor {command[0]!r}. Set $EDITOR to yours.") from None
            if status:
                raise UserError(f"The editor ended with status {status}, so the prompt is as it was.")
            self.draft.set(path.read_text("utf-8-sig", "replace").rstrip("\n"))

    async def paste_image(self) -> None:
        data = await asyncio.to_thread(desktop.clipboard_image, self._workbench.preferences.helper_environment)
        if not data or not is_image(data):
            raise UserError(
                "No image was found on the clipboard; reading one needs wl-paste, xclip or pngpaste. "
                "You can also drag a file here, or mention it with @."
            )
        self.draft.attach(("clipboard.png", data))

    def _send(self, *, is_usual: bool, completes: bool = False) -> None:
        typed, text, images = self.editor.text, self.draft.text, self.draft.images
        if not text.strip():
            return
        if lost := self.draft.lost_image:
            raise UserError(
                f"{lost} has no image: the history and the stash keep only text. Delete it, then attach one."
            )
        steers = (self._workbench.preferences.values["whileWorking"] == "steer") == is_usual
        delivery: Literal["steer", "followUp"] = "steer" if steers else "followUp"
        self.editor.set("")
        self._place = 0

        async def send() -> None:
            try:
                await self._workbench.submit(text.rstrip(), images, delivery, typed, completes=completes)
            except BaseException as error:
                # A bare name is no loss, and would be in the way of the command that the message names.
                if not (isinstance(error, NotHere) and len(text.split()) == 1):
                    self.put_before(typed)
                raise

        self._workbench.spawn(send())

    def put_before(self, text: str) -> None:
        self.editor.set(f"{text}\n{self.editor.text}" if self.editor.text else text)
        self.completion.close()

    async def _recall(self, step: int) -> None:
        async with self._recalling:
            if not self._place or self.editor.text != self._shown:
                if step < 0:
                    return
                records = await self._workbench.shelf(PROMPT_HISTORY).list()
                earlier = [record["value"]["text"] for record in records if record["value"]["text"] != self.draft.text]
                self._recalled, self._place = [self.editor.text, *earlier], 0
                self._workbench.submissions.remember("draft", self.draft.text)
            if 0 <= self._place + step < len(self._recalled):
                self._place += step
                self.draft.set(self._recalled[self._place])
                self._shown = self.editor.text
                self.completion.close()

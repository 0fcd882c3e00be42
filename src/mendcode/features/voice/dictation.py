"""One terminal's dictation: recording, waiting for the text, and keeping a recording that gave none."""

import asyncio
import base64
import contextlib
import os
import time
from collections.abc import Coroutine, Mapping
from typing import Any

from mendcode.api.client.terminal import Indicator, Terminal
from mendcode.api.ui.slots import Bar
from mendcode.api.ui.words import duration
from mendcode.features.voice import recording
from mendcode.features.voice.asking import ask, is_on, trigger
from mendcode.features.voice.sound import Sound
from mendcode.system.errors import UsageError, UserError

_OPENING = "Opening the microphone"
_WARNING_SECONDS = 15
_TICK_SECONDS = 0.125


class Dictation:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._screen = terminal, terminal.screen
        self._work: asyncio.Task[None] | None = None
        self._finish = asyncio.Event()
        self._kept: Sound | None = None  # from the end of its recording until its text is in the prompt
        self.is_recording = False

    @property
    def state(self) -> str:
        if self._work:
            return "recording" if self.is_recording else "transcribing"
        return f"a recording of {_length(self._kept)} is kept for /voice retry" if self._kept else "ready"

    def start(self) -> None:
        self._require_idle()
        commands = recording.recorders(self._settings["recorder"], self._terminal.helper_environment)
        self._finish, self.is_recording = asyncio.Event(), True
        self._begin(self._dictate(commands))

    def stop(self) -> None:
        if not self.is_recording:
            self._require_idle()
            raise UsageError("Nothing is being recorded. /voice starts.")
        self._finish.set()

    def retry(self) -> None:
        self._require_idle()
        if not self._kept:
            raise UsageError("No recording is kept. /voice starts one.")
        self._begin(self._transcribe(self._kept))

    def discard(self) -> bool:
        """Whether there was anything."""
        had_any, self._kept = bool(self._work or self._kept), None
        self._halt()
        return had_any

    @property
    def _settings(self) -> Mapping[str, Any]:
        return dict(self._terminal.settings.values["voice"])

    def _require_idle(self) -> None:
        if self._work:
            raise UsageError(f"Voice is still {self.state}. /voice cancel gives that up.")

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._work = self._terminal.spawn(work)
        watcher = self._terminal.spawn(self._discard_when_switched_off())

        def ended(_: object) -> None:
            watcher.cancel()
            if self._work is task:
                self._halt()

        task.add_done_callback(ended)

    async def _discard_when_switched_off(self) -> None:
        while is_on(self._terminal):
            await self._terminal.settings.next_change()
        self.discard()

    def _halt(self) -> None:
        if self._work:
            self._work.cancel()
        self._work, self.is_recording = None, False
        if self._kept:
            hints = [("/voice retry", ""), ("/voice cancel", "")]
            bar = Bar("background", f"A recording of {_length(self._kept)} is kept", hints=hints)
            self._screen.indicate("voice", Indicator(bar))
        else:
            self._screen.indicate("voice", None)

    def _interrupt(self) -> None:
        """Whoever tires of waiting for the text has not asked to lose what they said."""
        kept = "Stopped. /voice retry sends the recording again."
        self._screen.notify("The recording was discarded." if self.is_recording else kept)
        self._halt()

    def _show(self, bar: Bar) -> None:
        self._screen.indicate("voice", Indicator(bar, self._interrupt))

    async def _dictate(self, commands: list[list[str]]) -> None:
        self._show(Bar("working", _OPENING, 0))
        await ask(self._terminal, "route", prepare=True)  # before a word is spoken in vain
        sound = await self._record(commands)
        if not sound.seconds:
            raise UserError("Nothing was recorded: the microphone was not open yet.")
        self._kept, self.is_recording = sound, False
        if sound.has_speech:
            await self._transcribe(sound)
        else:
            self._screen.notify(
                "No speech was heard, so nothing was sent. Is the microphone muted? /voice retry sends it anyway.",
                "warning",
            )

    async def _record(self, commands: list[list[str]]) -> Sound:
        sound, is_told, began = Sound(self._settings["maxSeconds"]), False, time.monotonic()

        def tick() -> None:
            nonlocal is_told
            if not sound.seconds:  # whatever is said before this is lost
                self._show(Bar("working", _OPENING, time.monotonic() - began))
                return
            left = sound.max_seconds - sound.seconds
            text = f"Recording{f', {duration(left)} left' * (left < _WARNING_SECONDS)} {sound.meter}"
            self._show(Bar("live", text, sound.seconds, [(trigger(self._terminal), "finish")]))
            if self._screen.is_plain and not is_told:
                self._screen.notify("Recording. Type /voice to finish, or press Ctrl+C to cancel.")
            is_told = True

        cut = await recording.record(sound, commands, self._terminal.helper_environment, self._finish, tick)
        if sound.is_full:
            cut = f"The recording ended at its limit of {_length(sound)}, the setting `voice.maxSeconds`."
        if cut:
            self._screen.notify(cut, "warning")
        return sound

    async def _transcribe(self, sound: Sound) -> None:
        job = os.urandom(12).hex()
        try:
            text = await self._text_of(sound, job)
        except UserError as error:
            raise UserError(f"{error} The recording is kept for /voice retry.") from None
        except asyncio.CancelledError:
            if self._work is not asyncio.current_task():  # so the terminal is not closing
                self._terminal.spawn(self._drop(job))
            raise
        if text:
            await self._screen.insert(text)
            self._kept = None
        else:
            self._screen.notify("No words were found. /voice retry tries the recording again.", "warning")

    async def _text_of(self, sound: Sound, job: str) -> str:
        began, doing = time.monotonic(), "Transcribing"

        async def animate() -> None:
            while True:
                self._show(Bar("working", doing, time.monotonic() - began))
                await asyncio.sleep(_TICK_SECONDS)

        animation, told = asyncio.create_task(animate()), ""
        try:
            samples, language = base64.b64encode(sound.samples).decode(), self._settings["language"].lower()
            outcome = await ask(self._terminal, "transcribe", id=job, samples=samples, language=language)
            while "text" not in outcome:
                doing = outcome["doing"]
                if self._screen.is_plain and doing != told:
                    self._screen.notify(f"{(told := doing)}.")
                outcome = await ask(self._terminal, "outcome", id=job)
            return str(outcome["text"])
        finally:
            animation.cancel()

    async def _drop(self, job: str) -> None:
        with self._terminal.unasked(), contextlib.suppress(UserError):
            await ask(self._terminal, "drop", id=job)


def _length(sound: Sound) -> str:
    return duration(sound.seconds, is_precise=sound.seconds < 1)

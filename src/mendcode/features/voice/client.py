"""/voice."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mendcode.api.client.dialogs import Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check
from mendcode.api.ui.words import duration
from mendcode.features.voice.asking import ask, is_on, trigger
from mendcode.system.errors import UsageError, UserError

if TYPE_CHECKING:
    from mendcode.features.voice.dictation import Dictation

_WORDS = (
    Word("start", "Record"),
    Word("stop", "Put the text into the prompt"),
    Word("cancel", "Discard the recording"),
    Word("retry", "Transcribe the kept recording again"),
    Word("status", "The recorder, and where audio goes"),
    Word("language", "The language that you speak", needs_more=True),
    Word("on", "Allow dictation"),
    Word("off", "Switch dictation off"),
)
_LANGUAGES = {"auto": "Detect it", "en": "English", "zh": "Chinese", "es": "Spanish", "de": "German", "fr": "French"}
_LANGUAGES |= {"ja": "Japanese", "pt": "Portuguese", "ru": "Russian", "ko": "Korean", "hi": "Hindi"}
_LANGUAGE_USAGE = "/voice language takes a code such as en or de, or auto."
_OFF = "Voice is off. /voice on switches it on."

_dictations: "dict[Terminal, Dictation]" = {}


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if earlier:
        return [Word(*each) for each in _LANGUAGES.items() if list(earlier) == ["language"]]
    useless = ("on",) if is_on(terminal) else ("start", "stop", "cancel", "retry", "off")
    return [word for word in _WORDS if word.text not in useless]


async def voice(terminal: Terminal, arguments: str) -> None:
    screen, said = terminal.screen, arguments.lower().split()
    if not any(each.is_recording for each in _dictations.values()) and said != ["cancel"]:
        await terminal.settings.reload()  # the last try's error may have sent the user to edit them
    match said:
        case [] | ["start" | "stop" | "retry"] if not is_on(terminal):
            raise UserError(_OFF)
        case []:
            dictation = _dictation(terminal)
            (dictation.stop if dictation.is_recording else dictation.start)()
        case ["start"]:
            _dictation(terminal).start()
        case ["stop"]:
            _dictation(terminal).stop()
        case ["retry"]:
            _dictation(terminal).retry()
        case ["cancel"]:
            screen.notify(
                "The recording was discarded." if _dictation(terminal).discard() else "There is no recording."
            )
        case ["on"]:
            await _switch(terminal, is_enabled=True)
            await _welcome(terminal)
        case ["off"]:
            _dictation(terminal).discard()
            await _switch(terminal, is_enabled=False)
            screen.notify("Voice is off.", "success")
        case ["status"]:
            await screen.show(Report("Voice", await _status(terminal)))
        case ["language"]:
            screen.notify(f"The language is {terminal.settings.values['voice']['language']}. {_LANGUAGE_USAGE}")
        case ["language", written]:
            await _set_language(terminal, written)
        case _:
            raise UsageError("Say /voice, or /voice start, stop, cancel, retry, status, language CODE, on or off.")


def _dictation(terminal: Terminal) -> "Dictation":
    from mendcode.features.voice.dictation import Dictation

    if terminal not in _dictations:
        _dictations.clear()  # a process has one terminal at a time
        _dictations[terminal] = Dictation(terminal)
    return _dictations[terminal]


async def _switch(terminal: Terminal, *, is_enabled: bool) -> None:
    if "voice" in terminal.settings.values["tierOverrides"]:
        await terminal.settings.save(["tierOverrides", "voice"], None)
    await terminal.settings.save(["voice", "enabled"], is_enabled)


async def _set_language(terminal: Terminal, written: str) -> None:
    if not (match := re.fullmatch(r"(auto|[a-z]{2,3})([-_][a-z]{2,4})?", written)):  # no model takes the region
        raise UsageError(_LANGUAGE_USAGE)
    await terminal.settings.save(["voice", "language"], code := match[1])
    terminal.screen.notify(f"The language {'will be detected' if code == 'auto' else f'is {code}'}.", "success")


async def _welcome(terminal: Terminal) -> None:
    if not is_on(terminal):  # the warning of `save` has said what overrides it
        return
    recorder, audio = _recorder(terminal), await _destination(terminal)
    if problems := [check.text for check in (recorder, audio) if check.status == "error"]:
        terminal.screen.notify("\n".join(["Voice is on, but cannot work yet.", *problems]), "warning")
    else:
        terminal.screen.notify(f"Voice is on: {trigger(terminal)} records. Audio {audio.text}.", "success")


async def _status(terminal: Terminal) -> list[Check]:
    settings = terminal.settings.values["voice"]
    if not is_on(terminal):
        return [Check("voice", "info", "off; /voice on switches it on, and says where audio would go")]
    needs, state = [_recorder(terminal), await _destination(terminal)], _dictation(terminal).state
    overall = Check("voice", "ok", f"{state}; {trigger(terminal)} starts and finishes")
    if state == "ready" and any(check.status == "error" for check in needs):
        overall = Check("voice", "warning", "on, but cannot work yet")
    return [
        overall,
        *needs,
        Check("language", "info", settings["language"]),
        Check("limit", "info", duration(settings["maxSeconds"])),
    ]


def _recorder(terminal: Terminal) -> Check:
    from mendcode.features.voice.recording import recorders

    try:
        commands = recorders(terminal.settings.values["voice"]["recorder"], terminal.helper_environment)
    except UserError as error:
        return Check("recorder", "error", str(error))
    return Check("recorder", "ok", ", else ".join(dict.fromkeys(Path(each[0]).name for each in commands)))


async def _destination(terminal: Terminal) -> Check:
    try:
        route = await ask(terminal, "route")
    except UserError as error:
        return Check("audio", "error", str(error))
    remote = terminal.remote
    if route["address"]:
        where = f"goes {f'by way of {remote.name} ' if remote else ''}to {route['address']}"
    else:
        where = f"goes to {remote.name}" if remote else "stays on this machine"
    download = ", which is downloaded at its first use" * route["isFromHub"]
    return Check("audio", "ok", f"{where}, for {route['model']}{download}")

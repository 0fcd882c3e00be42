"""/theme, /sidebar, /footer and /jump-to-latest."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.themes import LIGHT_THEMES, THEMES
from mendcode.features.settings import pages


def _about(theme: str) -> str:
    if theme == "terminal":
        return "your terminal's own colours"
    return "light" if theme in LIGHT_THEMES else "dark" if theme in THEMES else "yours"


def theme_words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [Word(name, _about(name)) for name in terminal.settings.themes()]


async def theme(terminal: Terminal, name: str) -> None:
    await _set(terminal, "theme", name, [Choice(each, each, _about(each)) for each in terminal.settings.themes()])


async def jump_button(terminal: Terminal, place: str) -> None:
    places = terminal.settings.schema["jumpToLatest"]["enum"]
    await _set(terminal, "jumpToLatest", place, [Choice(each, each) for each in places])


async def _set(terminal: Terminal, name: str, typed: str, choices: Sequence[Choice]) -> None:
    values = [choice.value for choice in choices]
    if not typed:
        await pages.choose(terminal, name, choices)
    elif typed.lower() in values:
        await terminal.settings.save([name], typed.lower())
    else:
        raise UserError(f"Choose one of {', '.join(values)}.")


async def sidebar(terminal: Terminal, _arguments: str) -> None:
    await terminal.settings.save(["sidebar"], not terminal.settings.values["sidebar"])


def _segments(terminal: Terminal) -> list[str]:
    return list(terminal.settings.schema["footer"]["items"]["enum"])


def footer_words(terminal: Terminal, _earlier: Sequence[str]) -> list[Word]:
    shown = terminal.settings.values["footer"]
    words = [Word(f"-{name}", "Hide") if name in shown else Word(f"+{name}", "Show") for name in _segments(terminal)]
    return [*words, Word("reset", "The usual segments")]


async def footer(terminal: Terminal, arguments: str) -> None:
    segments, name = _segments(terminal), None
    shown: list[str] = terminal.settings.values["footer"]
    if arguments:
        for word in arguments.lower().split():
            if word != "reset" and (word[0] not in "+-" or word[1:] not in segments):
                raise UserError(f"Say +NAME, -NAME or reset. The segments are {', '.join(segments)}.")
            shown = [each for each in shown if each != word[1:]] + [word[1:]] * (word[0] == "+")
        await terminal.settings.save(["footer"], None if "reset" in arguments.lower() else shown)
        return
    while picked := await terminal.screen.pick(
        Picker(
            "Footer", [Choice(n, n, is_current=n in shown) for n in segments], "", name, None, {"enter": "show or hide"}
        )
    ):
        name = picked.value
        shown = [each for each in shown if each != name] if name in shown else [*shown, name]
        await terminal.settings.save(["footer"], shown)

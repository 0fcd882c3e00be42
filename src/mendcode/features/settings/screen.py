"""/theme, /sidebar and /jump-to-latest."""

from collections.abc import Sequence

from mendcode.api.client import UserError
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

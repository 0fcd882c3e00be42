"""/footer. A segment is either listed in the `footer` setting, or is a feature that is switched on."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Feature, Terminal, Word
from mendcode.api.ui.slots import Choice


def _features(terminal: Terminal) -> dict[str, Feature]:
    return {each.segment: each for each in terminal.settings.features() if each.segment}


def _segments(terminal: Terminal) -> dict[str, bool]:
    """Whether each is shown."""
    listed, own = terminal.settings.values["footer"], terminal.settings.schema["footer"]["items"]["enum"]
    return {name: name in listed for name in own} | {name: each.on for name, each in _features(terminal).items()}


def words(terminal: Terminal, _earlier: Sequence[str]) -> list[Word]:
    found = [Word(f"-{name}", "Hide") if on else Word(f"+{name}", "Show") for name, on in _segments(terminal).items()]
    return [*found, Word("reset", "The usual segments")]


async def footer(terminal: Terminal, arguments: str) -> None:
    segments, changes = _segments(terminal), arguments.lower().split()
    if any(word != "reset" and (word[0] not in "+-" or word[1:] not in segments) for word in changes):
        raise UserError(f"Say +NAME, -NAME or reset. The segments are {', '.join(segments)}.")
    for word in changes:
        await (_reset(terminal) if word == "reset" else _switch(terminal, word[1:], is_shown=word[0] == "+"))
    if not changes:
        await _browse(terminal)


async def _browse(terminal: Terminal) -> None:
    name, labels = None, {name: each.label for name, each in _features(terminal).items()}
    while True:
        segments = _segments(terminal)
        choices = [Choice(each, each, labels.get(each, ""), is_current=on) for each, on in segments.items()]
        if not (
            picked := await terminal.screen.pick(Picker("Footer", choices, "", name, None, {"enter": "show or hide"}))
        ):
            return
        await _switch(terminal, name := picked.value, is_shown=not segments[picked.value])


async def _switch(terminal: Terminal, name: str, *, is_shown: bool) -> None:
    if not (feature := _features(terminal).get(name)):
        others = [each for each in terminal.settings.values["footer"] if each != name]
        await terminal.settings.save(["footer"], others + [name] * is_shown)
        return
    await terminal.settings.save(["tierOverrides", feature.id], is_shown)
    now = _features(terminal)[name]  # it may have nothing to show yet, so say that it worked
    terminal.screen.notify(f"{now.label}: {'on' if now.on else 'off'}" + f" ({now.reason})" * (now.on != is_shown))


async def _reset(terminal: Terminal) -> None:
    await terminal.settings.save(["footer"], None)
    for feature in _features(terminal).values():
        if feature.id in terminal.settings.values["tierOverrides"]:
            await terminal.settings.save(["tierOverrides", feature.id], None)

"""/panel. It only changes the settings, which the open panel follows."""

from collections.abc import Sequence

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.features.panel.presets import KINDS, PRESETS, chosen, usable
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.text import one_line

_FIRST = "pulse"


async def panel(terminal: Terminal, arguments: str) -> None:
    word, *rest = arguments.lower().split() or [""]
    preset = terminal.settings.values["panel"]
    if word == "widget":
        await (_toggle(terminal, " ".join(rest)) if rest else _choose(terminal))
    elif rest or word not in ("", "on", "off", *PRESETS):
        hint = suggestion(word, [*PRESETS, "off", "widget"]) * (not rest)
        raise UsageError(f"/panel takes {', '.join(PRESETS)}, off, widget NAME or nothing.{hint}")
    elif word == "off" or (not word and preset != "off" and not terminal.screen.is_plain):
        await terminal.settings.save(["panel"], "off")
        if terminal.screen.is_plain:
            terminal.screen.notify("The panel is off.")
    else:
        await _open(terminal, word if word in PRESETS else preset if preset in PRESETS else _FIRST)


def words(terminal: Terminal, earlier: Sequence[str]) -> Sequence[Word]:
    cards = _offered(terminal)
    if earlier:
        return [Word(name, KINDS[name].help) for name in cards] if list(earlier) == ["widget"] else []
    about = {name: ", ".join(KINDS[each].title for each in names).capitalize() for name, names in PRESETS.items()}
    about |= {"full": "Every card of the other presets", "galaxy": KINDS["galaxy"].help}
    presets = [Word(name, about[name]) for name in PRESETS if name != "galaxy" or name in cards]
    return [*presets, Word("off", "Hide the panel"), Word("widget", "Add or remove a card", needs_more=True)]


def _offered(terminal: Terminal) -> list[str]:
    """One that was removed can be put back, although removing it may have switched its feature off."""
    features, widgets = usable(terminal), terminal.settings.values["panelWidgets"]
    return [name for name, kind in KINDS.items() if kind.feature in features or widgets.get(name) is False]


def _require(terminal: Terminal, card: str) -> None:
    if card not in _offered(terminal):
        feature = next(each for each in terminal.settings.features() if each.id == KINDS[card].feature)
        raise UserError(f"{feature.label} is off ({feature.reason}) · /tier {feature.id} on")


async def _open(terminal: Terminal, preset: str) -> None:
    if preset == "galaxy":
        _require(terminal, "galaxy")
    if terminal.screen.is_plain:
        from mendcode.features.panel.spoken import tell

        await tell(terminal, preset)
        return
    for page in terminal.screen.pages_beside:
        if not page.is_lasting:  # it would hide what was asked for
            page.close()
    await terminal.settings.save(["panel"], preset)


def _shown(terminal: Terminal) -> tuple[str, list[str]]:
    """The preset that a card would be added to, and the cards that the user has now."""
    values = terminal.settings.values
    preset = _FIRST if values["panel"] in ("off", "galaxy") else values["panel"]
    return preset, chosen(preset, values) if preset == values["panel"] or terminal.screen.is_plain else []


async def _toggle(terminal: Terminal, typed: str) -> None:
    spellings = {each: name for name, kind in KINDS.items() for each in (name, kind.title.lower())}
    if not (name := spellings.get(typed)):
        hint = suggestion(typed, list(KINDS)) or f" There are: {', '.join(KINDS)}."
        raise UsageError(f"There is no card {one_line(typed, 40)}.{hint}")
    settings, (preset, shown) = terminal.settings, _shown(terminal)
    if is_wanted := name not in shown:
        _require(terminal, name)
    await settings.save(["panelWidgets", name], None if is_wanted == (name in PRESETS[preset]) else is_wanted)
    if (name in chosen(preset, settings.values)) != is_wanted:
        raise UserError(f"Saved, but this project sets panelWidgets.{name}, which wins here.")
    if is_wanted:
        await _open(terminal, preset)
    elif terminal.screen.is_plain:
        terminal.screen.notify(f"{KINDS[name].title} is removed from the panel.")


async def _choose(terminal: Terminal) -> None:
    name = None
    while True:
        shown = _shown(terminal)[1]
        choices = [
            Choice(each, each, KINDS[each].help, "shown" * (each in shown), is_current=each in shown)
            for each in KINDS
            if each in shown or each in _offered(terminal)
        ]
        picker = Picker("Panel cards", choices, start=name, keys={"enter": "add or remove"})
        if not (picked := await terminal.screen.pick(picker)) or not picked.value:
            return
        await _toggle(terminal, name := picked.value)

"""/tier and /experimental."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.switches import refuse_to_override, switched_list
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.system.errors import suggestion

_TIERS = {
    "minimalist": "the core tools, a compact screen and a short menu",
    "balanced": "what most people want",
    "full": "everything that is not opt-in",
}
_STATES = {"on": True, "off": False, "default": None}


def tier_words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    features = {each.id: each.label for each in terminal.settings.features() if not each.is_kernel}
    if earlier:
        return [Word(state) for state in _STATES] if len(earlier) == 1 and earlier[0] in features else []
    tiers = [*(Word(*pair) for pair in _TIERS.items()), Word("off", "Take back your choice of tier")]
    return [*tiers, *(Word(name, label, needs_more=True) for name, label in features.items())]


async def tier(terminal: Terminal, arguments: str) -> None:
    name, _, state = (part.strip() for part in arguments.lower().partition(" "))
    state, _, item = (part.strip() for part in state.partition(" "))
    features = {each.id: each for each in terminal.settings.features()}
    if not name:
        await _browse_tiers(terminal)
    elif name in (*_TIERS, "off") and not state:
        await terminal.settings.save(["tier"], None if name == "off" else name)
        terminal.screen.notify(f"Tier: {terminal.settings.values['tier']}", "success")
    elif name not in features:
        raise UserError(f"There is no tier or feature {arguments!r}.{suggestion(name, [*_TIERS, *features])}")
    elif state not in ("", *_STATES):
        raise UserError(f"Say /tier {name} on, off or default.")
    elif features[name].is_kernel:
        raise refuse_to_override(name, features[name].switch)
    else:
        if item:
            settings, switch = terminal.settings, features[name].switch
            await settings.save(
                [switch], switched_list(settings.schema, settings.values, switch, item, on=state == "on")
            )
        if state:
            await terminal.settings.save(["tierOverrides", name], None if item else _STATES[state])
        now = next(each for each in terminal.settings.features() if each.id == name)
        is_as_asked = not item and _STATES.get(state) == now.on
        why = f"/tier {name} default leaves it to the tier" if is_as_asked else now.reason
        terminal.screen.notify(f"{now.label}: {'on' if now.on else 'off'} ({why})")


async def _browse_tiers(terminal: Terminal) -> None:
    name, query = terminal.settings.values["tier"], ""
    while True:
        current = terminal.settings.values["tier"]
        features = {each.id: each for each in terminal.settings.features() if not each.is_kernel}
        choices = [
            Choice(each, each, about, group="Tiers", is_current=each == current) for each, about in _TIERS.items()
        ]
        choices += [Choice(f.id, f.id, f.label, "on" if f.on else "off", "Features", f.on) for f in features.values()]
        keys = {"enter": "choose or switch", "ctrl+d": "reset"}
        picked = await terminal.screen.pick(Picker("Tier", choices, start=name, query=query, keys=keys))
        if not picked or not picked.value:
            return
        name, query = picked.value, picked.query
        if name in features:
            await terminal.settings.save(
                ["tierOverrides", name], not features[name].on if picked.key == "enter" else None
            )
        elif picked.key == "enter":
            await tier(terminal, name)
            return


def _flags(terminal: Terminal) -> dict[str, tuple[str, bool]]:
    """Each flag's label and state. A flag is the switch of a feature."""
    switched = [each for each in terminal.settings.features() if each.switch.startswith("experimental.")]
    return {each.switch.removeprefix("experimental."): (each.label, each.on) for each in switched}


def experimental_words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    flags = _flags(terminal)
    if earlier:
        return [Word(word) for word in ("on", "off", "toggle")] if len(earlier) == 1 and earlier[0] in flags else []
    return [Word(name, label, needs_more=True) for name, (label, _) in flags.items()]


async def experimental(terminal: Terminal, arguments: str) -> None:
    name, _, state = (part.strip() for part in arguments.lower().partition(" "))
    if not (flags := _flags(terminal)):
        terminal.screen.notify("This version has no experimental flags. /tier switches features on and off.")
        return
    if not name:
        choices = [Choice(flag, flag, label, is_current=is_on) for flag, (label, is_on) in flags.items()]
        if not (picked := await terminal.screen.pick(Picker("Experimental flags", choices, keys={"enter": "switch"}))):
            return
        name, state = picked.value, "toggle"
    if name not in flags or state not in ("", "on", "off", "toggle"):
        raise UserError(f"Say /experimental FLAG on, off or toggle. The flags are {', '.join(flags)}.")
    if state:
        await terminal.settings.save(["experimental", name], not flags[name][1] if state == "toggle" else state == "on")
    terminal.screen.notify(f"{name} is {'on' if _flags(terminal)[name][1] else 'off'}")

"""/sandbox. It changes the user's own settings, so it holds in every project."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice

_MODES = {
    "off": "commands have all of your rights",
    "read-only": "commands can change nothing; file tools still can",
    "workspace-write": "commands can change the project, but not .git",
}
_USAGE = "Say /sandbox off, read-only or workspace-write; network on or off; add PATH; or remove PATH."


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if not earlier:
        more = {"network": "Allow or cut the network", "add": "Make a path writable", "remove": "Take a path away"}
        modes = _MODES | {"on": "the same as workspace-write"}
        return [*(Word(*pair) for pair in modes.items()), *(Word(*pair, needs_more=True) for pair in more.items())]
    following = {"network": ["on", "off"], "remove": terminal.settings.values["sandbox"]["paths"]}
    return [Word(word) for word in following.get(earlier[0], ())] if len(earlier) == 1 else []


async def sandbox(terminal: Terminal, arguments: str) -> None:
    word, _, rest = (arguments or await _choose(terminal)).partition(" ")
    word, rest, settings = word.lower(), rest.strip(), terminal.settings
    if not word:
        return
    if (word := "workspace-write" if word == "on" else word) in _MODES and not rest:
        await settings.save(["sandbox", "mode"], word)
    elif word == "network" and rest.lower() in ("on", "off"):
        await settings.save(["sandbox", "network"], rest.lower() == "on")
    elif word in ("add", "remove"):
        await _change_paths(terminal, rest, adds=word == "add")
    elif word != "status":
        raise UserError(_USAGE)
    state = await terminal.chat.call("shell.sandbox")
    if state["mode"] != word and word in _MODES:
        terminal.screen.notify(f"Saved, but MENDCODE_SANDBOX makes it {state['mode']}.", "warning")
    terminal.screen.notify(state["text"], "error" if state["problem"] and state["mode"] != "off" else "info")


async def _change_paths(terminal: Terminal, path: str, *, adds: bool) -> None:
    own = next(layer for layer in terminal.settings.layers() if layer["name"] == "user")
    paths = own["values"].get("sandbox", {}).get("paths", [])
    about = "Such as ~/.cache. A relative path, such as .git, is taken from each project's root."
    if not (path := path or (await terminal.screen.ask(Input("Writable path", about)) or "").strip()):
        return
    if not adds and path not in paths:
        raise UserError(f"{path} is not among your writable paths: {', '.join(paths) or 'there are none'}.")
    await terminal.settings.save(["sandbox", "paths"], [*(each for each in paths if each != path), *[path] * adds])


async def _choose(terminal: Terminal) -> str:
    state = await terminal.chat.call("shell.sandbox")
    now = terminal.settings.values["sandbox"]
    choices = [Choice(mode, mode, about, is_current=mode == now["mode"]) for mode, about in _MODES.items()]
    network = ("on", "off") if now["network"] else ("off", "on")
    choices += [Choice(f"Network: {network[0]}", f"network {network[1]}", f"switch it {network[1]}")]
    choices += [Choice("Add a writable path…", "add")]
    choices += [Choice(path, f"remove {path}", "writable; choose it to take it away") for path in now["paths"]]
    about = state["problem"] or "Inside the sandbox, smart mode runs commands without asking, except destructive ones."
    picked = await terminal.screen.pick(Picker("Sandbox", choices, about, now["mode"], None))
    return str(picked.value) if picked else ""

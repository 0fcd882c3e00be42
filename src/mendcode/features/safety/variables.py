"""/env. A value is typed into a hidden field, and no screen ever gets it back."""

import os

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.features.safety import dotenv_file
from mendcode.features.safety.variable_words import SCOPES, remark, stored
from mendcode.system.secrets import seems_secret
from mendcode.system.text import counted

_ABOUT = "Commands get these as environment variables. The model sees their names, and ‹env:NAME› in any output."
_ABOUT_ELSEWHERE = (
    "The engine {} and its commands get these as environment variables. Its own tools do not mask them: if a command "
    "prints one, its model sees it. Only mendcode's copy shows ‹env:NAME›."
)
_ACTIONS = [
    Choice("Add a value…", "set"),
    Choice("Import from a .env file…", "import"),
    Choice("Paste a .env…", "paste"),
]


async def variables(terminal: Terminal, arguments: str) -> None:
    word, _, rest = arguments.partition(" ")
    word, rest = word.lower(), rest.strip()
    if word in ("", "list") or (word == "remove" and not rest):
        word, rest = await _browse(terminal)
    if word in ("set", "add"):
        await _set(terminal, rest)
    elif word in ("import", "paste"):
        await _import(terminal, rest, is_pasted=word == "paste")
    elif word == "remove":
        await _remove(terminal, name=rest)
    elif word:
        raise UserError("Say /env, /env set NAME, /env import FILE or /env remove NAME. The value is asked for.")


async def _browse(terminal: Terminal) -> tuple[str, str]:
    engine = terminal.chat.setup.get("engine", "native")
    about = _ABOUT if engine == "native" else _ABOUT_ELSEWHERE.format(engine)
    while True:
        rows = await terminal.chat.call("env.list")
        choices = [Choice(row["name"], row, remark(row), SCOPES[row["scope"]]) for row in rows]
        keys = {"ctrl+d": "remove"} if rows else {}
        if not (picked := await terminal.screen.pick(Picker("Hidden values", [*_ACTIONS, *choices], about, keys=keys))):
            return "", ""
        if picked.key == "enter" and isinstance(picked.value, str):
            return picked.value, ""
        if picked.key == "enter":
            await _set(terminal, picked.value["name"], picked.value["scope"])
        elif isinstance(picked.value, dict):
            await _remove(terminal, name=picked.value["name"], scope=picked.value["scope"])


async def _remove(terminal: Terminal, **which: str) -> None:
    result = await terminal.chat.call("env.remove", **which)
    terminal.screen.notify(f"Removed {result['removed']} from {SCOPES[result['scope']]}.", "success")


async def _set(terminal: Terminal, name: str, scope: str = "") -> None:
    if not (name := name or (await terminal.screen.ask(Input("Name", "Such as STRIPE_KEY.")) or "").strip()):
        return
    if not name.isidentifier():
        raise UserError("Give only a name, of letters, digits and _. The value is asked for next, unseen.")
    question = Input(f"Value of {name}", "It is hidden as you type or paste.", is_hidden=True, is_multiline=True)
    if value := await terminal.screen.ask(question):
        await _save(terminal, {name: value}, scope)


async def _import(terminal: Terminal, name: str, *, is_pasted: bool) -> None:
    screen = terminal.screen
    if is_pasted:
        if not (text := await screen.ask(Input("Paste a .env", "It stays hidden.", is_hidden=True, is_multiline=True))):
            return
        values, warnings = dotenv_file.parse(text, "the paste")
    elif name := name or await screen.ask(Input("Import which file?", "The file itself is not changed.", ".env")) or "":
        values, warnings = dotenv_file.read(terminal.chat.directory / os.path.expanduser(name.strip()))
    else:
        return
    for warning in warnings:
        screen.notify(warning, "warning")
    if chosen := await _choose_names(terminal, values):
        await _save(terminal, {name: value for name, value in values.items() if name in chosen})


async def _choose_names(terminal: Terminal, values: dict[str, str]) -> set[str]:
    chosen, at = {name for name, value in values.items() if seems_secret(name, value)}, ""
    about = "Enter marks or unmarks a name. Leave out ordinary settings: a value is masked wherever it appears."
    while True:
        choices = [Choice(f"Import {counted(len(chosen), 'marked name')}", "")]
        choices += [Choice(name, name, note="marked" * (name in chosen), is_current=name in chosen) for name in values]
        if not (picked := await terminal.screen.pick(Picker("Choose names", choices, about, at, None))):
            return set()
        if not (at := picked.value):
            return chosen
        chosen ^= {at}


async def _save(terminal: Terminal, values: dict[str, str], scope: str = "") -> None:
    if not scope:
        choices = [Choice(label.capitalize(), name) for name, label in SCOPES.items()]
        if not (picked := await terminal.screen.pick(Picker("Where does it apply?", choices, query=None))):
            return
        scope = picked.value
    if scope == "session":
        await terminal.chat.require()
    result = await terminal.chat.call("env.set", scope=scope, values=values, skipInvalid=True)
    terminal.screen.notify(stored(result), "success")
    for warning in result["warnings"]:
        terminal.screen.notify(warning, "warning")

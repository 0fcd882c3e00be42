"""/setup: from nothing to a model that answers, then a preset."""

from typing import Any, NamedTuple

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.features.connect import models, providers

_LOCAL_MODELS = 6


class _Preset(NamedTuple):
    about: str
    settings: dict[str, Any]


def _preset(about: str, mode: str, *, remembers: bool, asks_first: bool) -> _Preset:
    return _Preset(about, {"permissionMode": mode, "memoryEnabled": remembers, "memoryRequireApproval": asks_first})


_PRESETS = {
    "Everyday": _preset("commands ask, edits here do not; memory asks", "smart", remembers=True, asks_first=True),
    "Careful": _preset("edits and commands ask; no memory", "ask", remembers=False, asks_first=True),
    "Hands off": _preset("nothing asks, memory included; for sandboxes", "full", remembers=True, asks_first=False),
}


async def setup(terminal: Terminal, _arguments: str) -> None:
    while True:
        choices = await _ways(terminal)
        has_found = any(choice.group == "Found" for choice in choices)
        about = "Choose a model to work with." if has_found else "No API key or local model server was found."
        if not (picked := await terminal.screen.pick(Picker("Welcome to mendcode", choices, about, query=None))):
            return
        way, name = picked.value
        if way == "run":
            await terminal.run(name)
            return
        if way == "use":
            await models.use(terminal, name)
        elif way == "engine":
            await terminal.run(f"/engine {name}")
            if terminal.chat.setup.get("engine") != name:
                continue
            await terminal.settings.save(["engine"], name)
        if way in ("use", "engine") or await _find(terminal, way, name):
            await _choose_preset(terminal)
            return


async def _find(terminal: Terminal, way: str, provider: str) -> bool:
    if way == "server":
        return await providers.add_server(terminal)
    return await (models.choose(terminal, provider=provider) if provider else providers.add_key(terminal))


async def _ways(terminal: Terminal) -> list[Choice]:
    known = {each["id"]: each for each in await providers.listed(terminal)}
    listing = await terminal.chat.call("models.list")
    found = []
    for name, provider in known.items():
        served = [row["model"] for row in listing["models"] if row["provider"] == name and row["isReady"]]
        how = providers.standing(provider)
        if provider["keySource"] and provider["defaultModel"]:
            model = f"{name}/{provider['defaultModel']}"
            found.append(Choice(model, ("use", model), how, group="Found"))
        elif provider["isLocal"] and 0 < len(served) <= _LOCAL_MODELS:
            found += [Choice(model, ("use", model), how, group="Found") for model in served]
        elif provider["keySource"] or served:
            found.append(Choice(f"{provider['label']}…", ("list", name), how, group="Found"))
    for engine in await terminal.chat.call("engines.list"):
        if not (engine["problem"] or engine["isBuiltIn"]):
            found.append(
                Choice(engine["label"], ("engine", engine["name"]), "installed; uses its own login", group="Found")
            )
    for name, problem in listing["problems"].items():
        terminal.screen.notify(f"{name}: {problem}", "warning")
    group = "Or" * bool(found)
    others = [Choice("Enter an API key", ("list", ""), "Anthropic, OpenAI, Gemini, OpenRouter and more", group=group)]
    if any(command.name == "demo" and not command.off for command in terminal.commands()):
        others.append(Choice("Try the demo", ("run", "/demo"), "a scripted model; needs no key", group=group))
    others.append(Choice("Your own server", ("server", ""), "any that speaks OpenAI's chat API", group=group))
    return [*found, *others]


async def _choose_preset(terminal: Terminal) -> None:
    choices = [Choice(name, name, preset.about) for name, preset in _PRESETS.items()]
    about = "Memory keeps short notes on how you work, for later sessions. /settings and /memory change all this."
    if picked := await terminal.screen.pick(Picker("How much should the agent ask?", choices, about, query=None)):
        chosen = _PRESETS[picked.value].settings
        for key, value in chosen.items():
            await terminal.settings.save([key], value)
        await terminal.chat.configure(permissionMode=chosen["permissionMode"])
    terminal.screen.notify(f"Ready, with {terminal.chat.setup['model']}.", "success")

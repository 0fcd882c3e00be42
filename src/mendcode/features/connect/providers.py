"""/connect and /providers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.features.connect import models

Provider = Mapping[str, Any]
_ANOTHER = Choice("Another server…", {}, "any that speaks OpenAI's chat API")
_STORES = {"keyring": "your keyring", "file": "an encrypted file in the data directory"}


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    known = terminal.settings.values["providers"]
    return [] if earlier else [Word(name) for name, entry in known.items() if not entry.get("scripted")]


async def listed(terminal: Terminal) -> list[Provider]:
    return list(await terminal.chat.call("models.providers"))


def standing(provider: Provider) -> str:
    if provider["keySource"] == "environment":
        return f"key from {provider['keyVariable']}"
    if provider["keySource"]:
        return f"key in {_STORES[provider['keySource']]}"
    return provider["baseUrl"] if provider["isReady"] else "no key yet"


def _choice(provider: Provider) -> Choice:
    return Choice(provider["label"], provider, standing(provider), is_current=bool(provider["keySource"]))


async def connect(terminal: Terminal, name: str) -> None:
    await add_key(terminal, name)


async def add_key(terminal: Terminal, name: str = "") -> bool:
    """Whether it ended with a model to use."""
    known = await listed(terminal)
    if not name:
        choices = [*(_choice(each) for each in known if each["keyVariable"] or not each["isBuiltIn"]), _ANOTHER]
        picked = await terminal.screen.pick(Picker("Connect a provider", choices))
        return picked is not None and await _connect(terminal, picked.value)
    if not (provider := next((each for each in known if each["id"].lower() == name.lower()), None)):
        # What was typed may be a key, so it is not repeated.
        raise UserError("/connect takes only a provider's name, and asks for the key unseen. /providers lists them.")
    return await _connect(terminal, provider)


async def add_server(terminal: Terminal) -> bool:
    return await _connect(terminal, {})


async def providers(terminal: Terminal, _arguments: str) -> None:
    while True:
        keys = {"enter": "models, or connect", "ctrl+r": "new key", "ctrl+d": "forget key"}
        own_first = sorted(await listed(terminal), key=lambda each: each["isBuiltIn"] and not each["keySource"])
        picker = Picker("Providers", [*map(_choice, own_first), _ANOTHER], keys=keys)
        if not (picked := await terminal.screen.pick(picker)) or (provider := picked.value) is None:
            return
        if picked.key != "ctrl+d":
            is_usable = picked.key == "enter" and provider.get("isReady")
            await (_choose_model if is_usable else _connect)(terminal, provider)
            return
        if provider:
            await _forget(terminal, provider)


async def _forget(terminal: Terminal, provider: Provider) -> None:
    gone = await terminal.chat.call("models.disconnect", provider=provider["id"])
    text = f"Forgot the key for {provider['label']}." if gone["removed"] else "No key was stored for it."
    unset = f" Unset {provider['keyVariable']} to stop using that one." * (provider["keySource"] == "environment")
    terminal.screen.notify(text + unset)
    await terminal.chat.configure()


async def _connect(terminal: Terminal, provider: Provider, *, has_moved: bool = False) -> bool:
    is_new = has_moved or not provider
    if not (provider := provider or await _describe_server(terminal)):
        return False
    about = f"Paste it; it stays hidden. It is sent only to {provider['baseUrl']}."
    about += " Leave it empty if the server needs none." * is_new
    problem = ""
    while True:
        key = await terminal.screen.ask(Input(f"API key for {provider['label']}", problem + about, is_hidden=True))
        if key is None:
            return False
        try:
            if key or not is_new:
                await _store(terminal, provider, key)
        except UserError as error:
            problem = f"✗ {error}\n"
        else:
            return await _choose_model(terminal, provider)


async def _choose_model(terminal: Terminal, provider: Provider) -> bool:
    """A mistyped address first shows here, so this is where it can be put right."""
    name, settings = provider["id"], terminal.settings
    [own] = (each["values"].get("providers", {}) for each in settings.layers() if each["name"] == "user")
    if provider["isBuiltIn"] or name not in own:
        return await models.choose(terminal, provider=name)
    if problem := (await terminal.chat.call("models.list", provider=name))["problems"].get(name):
        ways = [
            Choice("Change its address", "change", provider["baseUrl"]),
            Choice("Go on", "keep", "and type a model's id"),
            Choice("Remove it", "remove", "with its key"),
        ]
        if not (picked := await terminal.screen.pick(Picker(f"{name} lists no models", ways, problem, query=None))):
            return False
        if picked.value == "remove":
            await terminal.chat.call("models.disconnect", provider=name)
            await settings.save(["providers", name], None)
            terminal.screen.notify(f"Removed {name}.")
            return False
        if picked.value == "change":
            if not (url := await _ask_address(terminal, provider["baseUrl"])):
                return False
            await settings.save(["providers", name, "baseUrl"], url)
            return await _connect(terminal, await _listed_as(terminal, name), has_moved=True)
    return await models.choose(terminal, provider=name)


async def _store(terminal: Terminal, provider: Provider, key: str) -> None:
    notify = terminal.screen.notify
    notify(f"Checking the key with {provider['label']}…")
    result = await terminal.chat.call("models.connect", provider=provider["id"], key=key)
    notify(f"The key is in {_STORES[result['stored']]}.", "success")
    if result["unverified"]:
        notify(f"It could not be checked: {result['unverified']}", "warning")
    if result["overriddenBy"]:
        notify(f"While {result['overriddenBy']} is set, that key is used instead.", "warning")


async def _ask_address(terminal: Terminal, url: str = "") -> str:
    problem, about = "", "Its base URL, such as http://127.0.0.1:8080/v1"
    while url := (await terminal.screen.ask(Input("The server's address", problem + about, url)) or "").strip():
        if re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[^\s?#]*)?", url):
            break
        problem = (
            f"✗ {'That is not an http or https address.' if '://' in url else 'Start it with http:// or https://'}\n"
        )
    return url.rstrip("/")


async def _describe_server(terminal: Terminal) -> Provider:
    if not (url := await _ask_address(terminal)):
        return {}
    taken = {name.lower() for name in terminal.settings.values["providers"]}
    name = next((part for part in url.split("/")[2].lower().split(".")[-2:-1] if part.isalpha()), "local")
    name = next(each for each in (name, *(f"{name}{at}" for at in range(2, len(taken) + 2))) if each not in taken)
    about = "Its models will be called NAME/model."
    while True:
        if not (name := (await terminal.screen.ask(Input("A name for it", about, name)) or "").strip().lower()):
            return {}
        if re.fullmatch(r"[a-z][a-z0-9_-]*", name) and name not in taken:
            break
        about = "✗ That name is taken." if name in taken else "✗ Use letters, digits and hyphens."
    await terminal.settings.save(["providers", name], {"api": "chat", "baseUrl": url})
    return await _listed_as(terminal, name)


async def _listed_as(terminal: Terminal, name: str) -> Provider:
    return next(each for each in await listed(terminal) if each["id"] == name)

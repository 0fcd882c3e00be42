"""/packages and /marketplace."""

from collections.abc import Awaitable, Sequence
from typing import Any

from mendcode.api.client.confirmation import Confirmation
from mendcode.api.client.dialogs import Input, Page, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.rows import Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.features.packages import catalog_places, rows, wording
from mendcode.features.packages.contract import Found, Installed, Offer, Outcome, Preview, is_address
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.words import split_words

_ACTIONS = {
    "enable": "Switch one on",
    "disable": "Switch one off, which restores what you had",
    "show": "What one holds and changes",
    "install": "From a name, a folder, an archive or a pinned address",
    "update": "Replace one with a newer copy",
    "remove": "Remove one",
    "save": "Save your set-up as a profile",
    "export": "Write one as an archive, to share",
    "new": "Write a starting profile in this folder",
}
_SECOND_WORD = {"update": "source", "export": "output"}
_GROUPS = {"bundled": "Profiles that ship with mendcode", "official": "Official packages"}
_BROWSE, _SAVE = ("marketplace",), ("save",)  # no package has a tuple for its name
_KEYS = {"enter": "on or off", "tab": "details", "ctrl+r": "update", "ctrl+d": "remove"}


async def _call(terminal: Terminal, method: str, **params: Any) -> Any:
    return await terminal.chat.call(f"packages.{method}", **params)


def package_words(terminal: Terminal, earlier: Sequence[str]) -> Sequence[Word] | Awaitable[Sequence[Word]]:
    if not earlier:
        return [Word(name, about, needs_more=True) for name, about in _ACTIONS.items()]
    return _names(terminal, earlier[0]) if len(earlier) == 1 and earlier[0] not in ("install", "save", "new") else []


async def _names(terminal: Terminal, action: str) -> list[Word]:
    installed: list[Installed] = await _call(terminal, "list")
    fitting = [row for row in installed if row["on"] or action != "disable"]
    return [Word(row["name"], f"{wording.state(row)} · {row['description']}") for row in fitting]


async def packages(terminal: Terminal, arguments: str) -> None:
    action, *words = split_words(arguments) or ["list"]
    if (action := action.lower()) == "list" and not words:
        return await _browse_installed(terminal)
    if action not in (*_ACTIONS, "preview"):
        raise UsageError(f"/packages takes one of {', '.join(_ACTIONS)}.{suggestion(action, [*_ACTIONS])}")
    if not 1 <= len(words) <= 1 + (action in _SECOND_WORD):
        what = "SOURCE" if action in ("install", "preview") else "NAME"
        raise UsageError(f"Write /packages {action} {what}, with quotes around a path that has spaces.")
    more = {_SECOND_WORD[action]: words[1]} if words[1:] else {}
    if action == "export":
        terminal.screen.notify((await _call(terminal, "export", target=words[0], **more))["text"])
    elif told := await _act(terminal, action, words[0], **more):
        terminal.screen.notify(told)
    return None


async def _act(terminal: Terminal, action: str, target: str, **more: str) -> str:
    """What to tell the user; nothing if nothing was done."""
    request = {"action": action, "target": target, **more}
    if is_address(source := more.get("source", target)) and not source.startswith(("bundled::", "official::")):
        terminal.screen.notify("Fetching the package. Nothing of it is run.")
    shown: Preview = await _call(terminal, "preview", **request)

    def draw(width: int) -> list[Row]:
        return [*rows.sections(shown["sections"], width)]

    if action in ("show", "preview"):
        await terminal.screen.show(Page("Package", lambda room: draw(room.width)))
        return ""
    answers = {"y": shown["action"]}
    if (
        shown["isWeighty"]
        and not await Confirmation(terminal.screen, shown["question"], answers, draw, shown["text"]).ask()
    ):
        return ""
    outcome: Outcome = await _call(terminal, "change", **request, hash=shown["hash"])
    await terminal.settings.reload()
    await terminal.find_commands()
    return outcome["text"]


async def _trying(terminal: Terminal, action: str, target: str) -> str:
    """In a list, which a failure should not close, and which covers any notice."""
    try:
        return await _act(terminal, action, target)
    except UserError as error:
        return str(error)


async def _browse_installed(terminal: Terminal) -> None:
    name, told = None, ""
    while True:
        installed = {row["name"]: row for row in await _call(terminal, "list")}
        if not (picked := await terminal.screen.pick(_installed_picker(installed, name, told))) or not picked.value:
            return None
        if picked.value == _BROWSE:
            return await marketplace(terminal, "")
        if picked.value == _SAVE:
            about = "Your look, keys, commands and skills. Never keys to services, models or permissions."
            if typed := await terminal.screen.ask(Input("A name for this set-up", about)):
                told = await _trying(terminal, "save", name := typed.strip().lower())
            continue
        row = installed[name := picked.value]
        switch = "disable" if wording.state(row) != "set aside" and row["on"] else "enable"
        told = await _trying(
            terminal, {"tab": "show", "ctrl+r": "update", "ctrl+d": "remove"}.get(picked.key, switch), name
        )


def _installed_picker(installed: dict[str, Installed], start: str | None, told: str) -> Picker:
    def preview(choice: Choice, room: Room) -> list[Row]:
        if not (row := installed.get(choice.value)):
            return []
        settings = [
            (each["name"], wording.override(each)) for each in row["overrides"] if each["value"] != each["yours"]
        ]
        facts = [each for each in wording.facts(row) if each[0] not in ("overrides", "would set")]
        facts += [*settings[:6], *[("and", wording.few([name for name, _ in settings[6:]], 4))] * (len(settings) > 6)]
        width = min(24, max((len(label) for label, _ in facts), default=0))
        return [*paragraphs(row["description"], room.width)[:2], *rows.labelled(facts, room.width, width)]

    choices = [
        Choice(name, name, row["description"], wording.state(row), "Installed", is_muted=not row["on"])
        for name, row in installed.items()
    ]
    choices += [
        Choice("Find more…", _BROWSE, "Profiles to try, and the official packages", group="More"),
        Choice("Save my set-up…", _SAVE, "To come back to, or to share", group="More"),
    ]
    about = told or "They lie over your settings: switching one off restores what you had."
    return Picker("Profiles and packages", choices, about, start, keys=_KEYS if installed else {}, preview=preview)


async def marketplace(terminal: Terminal, arguments: str) -> None:
    action, *words = split_words(arguments) or [""]
    if (action := action.lower()) in ("add", "remove"):
        catalogs, home = terminal.settings.values.get("packageCatalogs", ()), terminal.environment.get("HOME", "")
        changed = catalog_places.changed(catalogs, action, " ".join(words), terminal.chat.directory, home)
        await terminal.settings.save(["packageCatalogs"], changed)
        terminal.screen.notify(
            "Added the catalog. /marketplace lists it." if action == "add" else "Removed the catalog."
        )
    elif action == "preview":
        if not any(each.id == "package_capabilities" and each.on for each in terminal.settings.features()):
            raise UserError("The capability preview is off. Switch it on: /tier package_capabilities on")
        await (_act(terminal, "preview", " ".join(words)) if words else _browse_offers(terminal, "", "preview"))
    else:
        await _browse_offers(terminal, " ".join(words) if action == "search" else arguments, "install")


async def _browse_offers(terminal: Terminal, query: str, action: str) -> None:
    if any(map(catalog_places.is_index, terminal.settings.values.get("packageCatalogs", ()))):
        terminal.screen.notify("Fetching your catalogs.")
    found: Found = await _call(terminal, "search")
    offers, source, told = {each["source"]: each for each in found["offers"]}, None, " ".join(found["problems"][:2])
    while (picked := await terminal.screen.pick(_offers_picker(offers, source, query, action, told))) and picked.value:
        offer, query, told = offers[source := picked.value], picked.query, ""
        if picked.key == "tab" or action == "preview":
            told = await _trying(terminal, "preview", source)
            continue
        try:
            if offer["installed"] in (None, offer["version"]):
                outcome = await _act(terminal, "install", source)
            else:
                outcome = await _act(terminal, "update", offer["name"], source=source)
        except UserError as error:
            outcome, told = "", str(error)
        if outcome:
            return terminal.screen.notify(outcome)
    return None


def _offers_picker(offers: dict[str, Offer], start: str | None, query: str, action: str, told: str) -> Picker:
    def preview(choice: Choice, room: Room) -> list[Row]:
        return paragraphs(offers[choice.value]["description"], room.width)

    choices = [
        Choice(
            each["name"],
            source,
            each["description"],
            wording.offer_state(each),
            _GROUPS.get(each["catalog"], each["catalog"]),
        )
        for source, each in offers.items()
    ]
    keys = {"enter": "look, then install", "tab": "only look"} if action == "install" else {"enter": "look"}
    about = told or "Nothing is installed until you agree. /marketplace add takes a folder or an https index."
    return Picker("Marketplace", choices, about, start, query, keys, preview=preview)

"""`mendcode profile …`, and `mendcode package …`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mendcode.api.client import CommandLine
from mendcode.features.packages import catalog_places, wording
from mendcode.features.packages.contract import Action, Found, Outcome, Preview
from mendcode.system.errors import UsageError, suggestion


def listing(command: CommandLine) -> int:
    rows = command.call("packages.list", **command.caller())
    command.report(rows, wording.listing(rows))
    return 0


def search(command: CommandLine) -> int:
    found: Found = command.call("packages.search", **command.caller(), words=" ".join(command.options.words))
    for problem in found["problems"]:
        command.tell(f"warning: {problem}")
    command.report(found, wording.offers(found["offers"]))
    return 0


def _looking(action: Action) -> Callable[[CommandLine], int]:
    def look(command: CommandLine) -> int:
        shown = command.call("packages.preview", **command.caller(), action=action, target=command.options.target)
        command.report(shown, shown["text"])
        return 0

    return look


def _changing(action: Action) -> Callable[[CommandLine], int]:
    def change(command: CommandLine) -> int:
        given = vars(command.options)
        request: dict[str, Any] = {**command.caller(), "action": action}
        request |= {name: given[name] for name in ("source", "off") if given.get(name)} | {"target": given["target"]}
        with command.calling(is_long=True) as daemon:
            shown: Preview = daemon.call("packages.preview", request)
            if shown["isWeighty"]:
                if shown["action"] != "remove":
                    command.tell(f"{shown['text']}\n")
                if not (given.get("yes") or command.confirm(shown["question"])):
                    command.tell("Nothing was changed.")
                    return 1
            outcome: Outcome = daemon.call("packages.change", request | {"hash": given.get("hash") or shown["hash"]})
        command.report(outcome | {"changes": shown["changes"], "ignored": shown["ignored"]}, outcome["text"])
        return 0

    return change


show, preview = _looking("show"), _looking("preview")
install, update, remove = _changing("install"), _changing("update"), _changing("remove")
enable, disable, save, new = _changing("enable"), _changing("disable"), _changing("save"), _changing("new")


def export(command: CommandLine) -> int:
    options = command.options
    outcome = command.call("packages.export", **command.caller(), target=options.target, output=options.output or "")
    command.report(outcome, outcome["text"])
    return 0


def catalog(command: CommandLine) -> int:
    options, catalogs = command.options, command.setting("packageCatalogs")
    if options.action in ("add", "remove"):
        directory, home = Path(command.caller()["cwd"]), command.environment.get("HOME", "")
        catalogs = catalog_places.changed(catalogs or (), options.action, options.place or "", directory, home)
        command.save(["packageCatalogs"], catalogs)
    command.report(catalogs or [], "\n".join(catalogs or ["You have added no catalog."]))
    return 0


# Each with the words that it needs, and those that it may have.
_ACTIONS: dict[str, tuple[Callable[[CommandLine], int], list[str], list[str]]] = {
    "list": (listing, [], []),
    "update": (update, ["target"], ["source"]),
    "catalog": (catalog, [], ["action", "place"]),
}
_ACTIONS |= {
    name: (run, ["target"], [])
    for name, run in {
        "show": show, "preview": preview, "install": install, "enable": enable, "disable": disable, "remove": remove,
        "save": save, "export": export, "new": new,
    }.items()
}  # fmt: skip


def package(command: CommandLine) -> int:
    """One entry for the other word, so that `--help` does not list every action twice."""
    options, known = command.options, ["search", *_ACTIONS]
    action, *words = options.words or ["list"]
    if action == "search":
        options.words = words
        return search(command)
    if action not in _ACTIONS:
        raise UsageError(f"`mendcode package` needs one of: {', '.join(sorted(known))}.{suggestion(action, known)}")
    run, needed, optional = _ACTIONS[action]
    is_unknown = action == "catalog" and words[:1] not in ([], ["list"], ["add"], ["remove"])
    if is_unknown or not len(needed) <= len(words) <= len(needed) + len(optional):
        raise UsageError(f"Those are not the arguments of {action}. See `mendcode profile {action} --help`.")
    vars(options).update(dict.fromkeys(optional) | dict(zip([*needed, *optional], words, strict=False)))
    return run(command)

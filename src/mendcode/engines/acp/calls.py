"""An ACP tool call, merged from its updates, as our call and result."""

import json
import re
import shlex

from mendcode.api.daemon.outside.signals import Call, Json
from mendcode.system.diff import unified_diff

_FIELDS = {"filePath": "path", "filepath": "path", "file_path": "path", "oldString": "old_string"}
_FIELDS |= {"newString": "new_string", "replaceAll": "replace_all"}
_HARMLESS = ("todowrite", "todoread", "skill")
_PATCHED = re.compile(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):\s*(\S(?:.*\S)?)")


def merged(known: Json, update: Json) -> Json:
    """A permission request may know less than an earlier update, or describe only a part of the call."""
    fresh = {key: value for key, value in update.items() if value not in (None, [], {}, "")}
    given = {
        key: value
        for each in (known, fresh)
        if isinstance(raw := each.get("rawInput"), dict)
        for key, value in raw.items()
    }
    kind = {"kind": known["kind"]} if known.get("kind", "other") != "other" else {}
    diffs = {"diffs": known.get("diffs") or [each for each in fresh.get("content", ()) if each["type"] == "diff"]}
    return {"name": fresh.get("title", "tool")} | known | fresh | kind | diffs | {"rawInput": given}


def call_of(told: Json) -> Call:
    arguments = {
        _FIELDS.get(key, key): value for key, value in told["rawInput"].items() if key not in ("diff", "parentDir")
    }
    paths = [each["path"] for each in (*told.get("locations", ()), *told["diffs"])]
    paths = list(dict.fromkeys([path] if isinstance(path := arguments.get("path"), str) else [])) or paths
    call = Call(told["toolCallId"], told["name"], arguments, is_running=told.get("status") == "in_progress")
    match told.get("kind"):
        case "execute":
            command = arguments.get("command")
            line = shlex.join(map(str, command)) if isinstance(command, list) else command
            directory = arguments.get("workdir") or arguments.get("cwd")
            shown = {"command": line or told.get("title", "")}
            return call._replace(name="shell", arguments=shown, directory=directory, is_vague=not line)
        case "read":
            return call._replace(name="read", arguments=arguments | _first(paths), reads=paths, is_vague=not paths)
        case "search":
            name = "glob" if told["name"].lower() in ("glob", "list") else "grep"
            return call._replace(name=name, arguments=arguments | _first(paths), is_vague=not (arguments or paths))
        case "edit" | "delete" | "move":
            patched = _PATCHED.findall(patch) if isinstance(patch := arguments.get("patchText"), str) else []
            paths = [*patched, *(paths if not patched else ()), *(each["path"] for each in told["diffs"])]
            name = "write" if "content" in arguments else "edit"
            return call._replace(
                name=name, arguments=arguments | _first(paths), writes=paths, diff=diff_of(told), is_vague=not paths
            )
        case "fetch":
            return call._replace(name="webfetch", is_vague="url" not in arguments)
        case "think" | "switch_mode":
            return call
    return (
        call
        if call.name in _HARMLESS
        else call._replace(service=f"mcp__acp__{re.sub(r'[^A-Za-z0-9_-]', '_', call.name)[:50]}")
    )


def diff_of(told: Json) -> str:
    def data(text: str | None) -> bytes | None:
        return None if text is None else text.encode(errors="replace")

    return "".join(
        unified_diff(each["path"], data(each.get("oldText")), data(each["newText"]))[0] for each in told["diffs"]
    )


def text_of(told: Json) -> str:
    blocks = [each["content"] for each in told.get("content", ()) if each["type"] == "content"]
    if blocks or not (raw := told.get("rawOutput")):
        return "\n".join(each.get("text") or f"[{each['type']}]" for each in blocks)
    return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)


def _first(paths: list[str]) -> Json:
    return {"path": paths[0]} if paths else {}

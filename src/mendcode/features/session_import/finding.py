"""Where the programs keep their histories, and whose a file is. It blocks: call it in a thread."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Workspace
from mendcode.features.session_import.codex import header_of
from mendcode.features.session_import.contract import PROGRAMS, FindRequest, Outcome, Program, Source
from mendcode.features.session_import.records import Record, Records, mapping, string, time_of
from mendcode.system.paths import real
from mendcode.system.text import from_json

_CODEX_FOLDERS = ("sessions", "archived_sessions")
_ID_LENGTH = 36
_UNKNOWN = "It is not a history of Claude Code, Codex or pi. Name one of their .jsonl files, or a folder of them."
_COMPRESSED = "It is compressed. Unpack a copy with `zstd -d FILE -o COPY.jsonl`, and import that."


class _Head(NamedTuple):
    program: Program
    facts: Record  # the first record that has the directory
    is_subagent: bool = False


class Listing(NamedTuple):
    sources: list[tuple[Source, str]]  # each with its stamp
    others: list[Outcome]
    searched: list[Path]


def stamp_of(source: Source) -> str:
    """It changes whenever the history may have."""
    files = [(path, (stat := os.stat(path)).st_size, stat.st_mtime_ns) for path in files_of(source)]
    return hashlib.sha256(json.dumps([files, source.get("title")]).encode()).hexdigest()[:16]


def files_of(source: Source) -> list[str]:
    return [*source.get("earlier", ()), source["path"]]


def directory_of(recorded: str, workspace: Workspace) -> Path:
    """The caller's stands in for one that cannot be a path here, such as another system's."""
    is_usable = os.path.isabs(recorded) and recorded.isprintable()
    return real(recorded) if is_usable else workspace.directory


def failure(path: Path | str, error: OSError) -> Outcome:
    return {"path": str(path), "status": "failed", "reason": f"It cannot be read: {error.strerror}."}


def find(workspace: Workspace, request: FindRequest) -> Listing:
    programs = [request["program"]] if "program" in request else [*PROGRAMS]
    named = [*map(workspace.resolve, request.get("paths", ()))]
    places = named or [folder for program in programs for folder in _usual_folders(program, workspace)]
    others: list[Outcome] = []
    heads: dict[Path, _Head] = {}
    for path in dict.fromkeys(file for place in places for file in _files(place, others, is_named=bool(named))):
        head = _recognise(path)
        if not isinstance(head, _Head):
            others.append(head | {"status": "failed"} if path in named else head)
        elif path in named and (head.is_subagent or head.program not in programs):
            reason = "a subagent's history" if head.is_subagent else f"a history of {PROGRAMS[head.program]}"
            others.append({"path": str(path), "status": "skipped", "reason": f"It is {reason}."})
        elif head.program in programs and not head.is_subagent:
            directory = directory_of(string(head.facts.get("cwd")), workspace)
            if not request.get("here") or directory.is_relative_to(workspace.project):
                heads[path] = head
    found: list[tuple[int, Source, str]] = []
    for source in _sources(heads):
        try:
            found.append((os.stat(source["path"]).st_mtime_ns, source, stamp_of(source)))
        except OSError as error:
            others.append(failure(source["path"], error))
    found.sort(key=lambda each: -each[0])
    return Listing([(source, stamp) for _, source, stamp in found], others, places)


def _usual_folders(program: Program, workspace: Workspace) -> list[Path]:
    def chosen(variable: str, usual: str) -> Path:
        return workspace.resolve(workspace.environment.get(variable) or usual)

    if program == "claude":
        return [chosen("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"]
    if program == "codex":
        return [chosen("CODEX_HOME", "~/.codex") / name for name in _CODEX_FOLDERS]
    home, elsewhere = chosen("PI_CODING_AGENT_DIR", "~/.pi/agent"), ""
    with contextlib.suppress(OSError, ValueError):
        elsewhere = string(mapping(from_json((home / "settings.json").read_text("utf-8-sig"))).get("sessionDir"))
    return [*dict.fromkeys([home / "sessions", chosen("PI_CODING_AGENT_SESSION_DIR", elsewhere or f"{home}/sessions")])]


def _files(place: Path, problems: list[Outcome], *, is_named: bool) -> Iterator[Path]:
    if not os.path.isdir(place):
        yield from [place] * is_named
        return
    for folder, _, names in os.walk(place, onerror=lambda error: problems.append(failure(error.filename, error))):
        yield from (Path(folder, name) for name in sorted(names) if name.endswith((".jsonl", ".jsonl.zst")))


def _recognise(path: Path) -> _Head | Outcome:
    if path.suffix == ".zst":
        return {"path": str(path), "status": "failed", "reason": _COMPRESSED}
    records, has_records, has_sidechain = Records(path), False, False
    try:
        if path.stat() and not path.is_file():  # reading a pipe might never end
            return {"path": str(path), "status": "failed", "reason": "It is not a plain file. Save it as one first."}
        for record in records:
            kind, has_records = record.get("type"), True
            if kind == "session_meta":
                facts = mapping(record.get("payload"))
                kept = {name: facts.get(name) for name in ("id", "cwd", "history_base")}
                is_subagent = "subagent" in mapping(facts.get("source"))
                return _Head("codex", kept | {"timestamp": record.get("timestamp")}, is_subagent)
            if kind == "session" and "cwd" in record:
                return _Head("pi", record)
            if kind in ("user", "assistant") and "message" in record and not {"uuid", "sessionId"}.isdisjoint(record):
                if not record.get("isSidechain"):
                    return _Head("claude", {"cwd": record.get("cwd")})
                has_sidechain = True
                if "agentId" in record:  # such a file has nothing else
                    break
    except OSError as error:
        return failure(path, error)
    if has_sidechain:
        return _Head("claude", {}, is_subagent=True)
    if records.bad_lines:
        return {"path": str(path), "status": "failed", "reason": f"Line {records.bad_lines[0]} is not JSON. {_UNKNOWN}"}
    return {"path": str(path), "status": "skipped", "reason": _UNKNOWN if has_records else "It is empty."}


def _sources(heads: dict[Path, _Head]) -> Iterator[Source]:
    threads: dict[str, Path] = {}  # a revert leaves a thread's older file behind
    for path, head in sorted(heads.items(), key=lambda each: (time_of(each[1].facts), each[0].name)):
        if head.program == "codex":
            threads[string(head.facts["id"]) or str(path)] = path
        else:
            yield {"program": head.program, "path": str(path)}
    homes: dict[Path, _CodexHome] = {}
    for thread, path in threads.items():
        root = next((each.parent for each in path.parents if each.name in _CODEX_FOLDERS), path.parent)
        home = homes[root] = homes.get(root) or _CodexHome(root)
        earlier, title = home.earlier(heads[path].facts), home.titles.get(thread, "")
        yield {"program": "codex", "path": str(path), "earlier": earlier, "title": title}


class _CodexHome:
    def __init__(self, root: Path) -> None:
        below = (file for name in _CODEX_FOLDERS for file in (root / name).rglob("*.jsonl"))
        self._rollouts = {file.stem[-_ID_LENGTH:]: file for file in [*root.glob("*.jsonl"), *below]}
        self.titles: dict[str, str] = {}
        with contextlib.suppress(OSError):
            for record in Records(root / "session_index.jsonl"):
                self.titles[string(record.get("id"))] = string(record.get("thread_name"))

    def earlier(self, header: Record) -> list[str]:
        files: dict[Path, None] = {}
        with contextlib.suppress(OSError):  # reading it warns that the beginning is missing
            while base := self._rollouts.get(string(mapping(header.get("history_base")).get("thread_id"))):
                if base in files:
                    break
                header, files[base] = header_of(base), None
        return [*map(str, reversed(files))]

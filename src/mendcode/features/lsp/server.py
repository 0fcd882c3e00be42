"""A running language server, and what it has been told about the files."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread

from mendcode import __version__
from mendcode.api.daemon import Context, UserError
from mendcode.features.lsp.connection import Connection
from mendcode.features.lsp.known import Recipe
from mendcode.features.lsp.survey import Survey
from mendcode.features.lsp.wire import document_text, path_of
from mendcode.system.files import read_limited

MAX_FILE_BYTES = 4 << 20
_MOST_OPEN = 16
_SETTLE_SECONDS = 0.4  # a server may push syntax errors first, and type errors a moment later
_REPUBLISH_SECONDS = 3  # some push nothing when the list is as it was
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "definition": {"linkSupport": True},
        "references": {},
        "hover": {"contentFormat": ["plaintext", "markdown"]},
        "diagnostic": {},
        "publishDiagnostics": {"versionSupport": True},
    },
}


@dataclass
class _Document:
    text: str
    version: int
    revision: int  # of the whole project, when this was last sent
    pushed: list[Any] | None = None
    pushes: int = 0  # since it was last sent


class Server:
    """Use it inside `in_use`, one caller at a time."""

    def __init__(self, context: Context, recipe: Recipe, root: Path, survey: Survey) -> None:
        self.recipe, self.survey, self._root = recipe, survey, root
        self.connection = Connection(context, recipe, root, self._notice)
        self.caveats: list[str] = []  # about the answers since `in_use` began
        self._capabilities: dict[str, Any] | None = None
        self._documents: dict[Path, _Document] = {}
        self._revision = 0
        self._busy: set[object] = set()
        self._patience = 0.0
        self._idle_timer: asyncio.TimerHandle | None = None

    @contextlib.asynccontextmanager
    async def in_use(self, seconds: float, idle_seconds: float) -> AsyncIterator[None]:
        if self._idle_timer:
            self._idle_timer.cancel()
        self.caveats, self._patience = [], seconds / 3
        try:
            with anyio.fail_after(seconds):
                await self._initialise()
                yield
        except TimeoutError:
            late = f"did not answer in {seconds:g} s"
            if self._busy:  # starting over would only take longer
                raise UserError(f"The language server {self.recipe.name} {late}: it is still indexing.") from None
            self.connection.end(f"{late}, and was stopped. If it is only slow, raise the setting `lsp.timeoutSeconds`.")
            raise UserError(self.connection.failure) from None
        finally:
            wait = 0 if self._capabilities is None else idle_seconds  # it cannot be initialised twice
            self._idle_timer = asyncio.get_running_loop().call_later(wait, self.connection.end, "was stopped.")

    async def catch_up(self, survey: Survey, path: Path, text: str) -> None:
        """Tell it of every change on disk, and have this file open."""
        others = [each for each in self._documents if each != path]
        texts = await anyio.to_thread.run_sync(_texts, others[-_MOST_OPEN:])
        changes, self.survey = survey.changes_since(self.survey), survey
        self._revision += bool(changes)
        for other in others:
            if other not in texts:
                del self._documents[other]
                self.connection.notify("textDocument/didClose", {"textDocument": {"uri": other.as_uri()}})
            elif texts[other] != self._documents[other].text:
                self._revision += 1
                self._send(other, texts[other])
        if changes:
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})
        # Sending the same text again makes a server that pushes diagnostics check it against the other changes.
        known = self._documents.get(path)
        self._revision += bool(known and known.text != text)
        if not known or known.revision != self._revision:
            self._send(path, text)

    def offers(self, what: str) -> bool:
        return (self._capabilities or {}).get(f"{what}Provider") not in (None, False)

    async def ask(self, what: str, path: Path, **params: Any) -> Any:
        if not self.offers(what):
            raise UserError(f"The language server {self.recipe.name} does not offer {what}.")
        method, params = f"textDocument/{what}", {"textDocument": {"uri": path.as_uri()}, **params}
        answer = await self.connection.request(method, params)
        if self._busy:  # what it says while it loads the project is partial
            await self._until_rested()
            answer = await self.connection.request(method, params)
        return answer

    async def diagnostics(self, path: Path) -> list[Any]:
        if self.offers("diagnostic"):
            return list((await self.ask("diagnostic", path))["items"])
        document = self._documents[path]
        with anyio.move_on_after(self._patience if document.pushed is None else _REPUBLISH_SECONDS):
            await self.connection.until(lambda: document.pushes)
        with anyio.move_on_after(self._patience):
            while await self._pushes_again(document):
                pass
        await self._until_rested()
        if document.pushed is None:
            raise UserError(f"The language server {self.recipe.name} has not reported on this file yet. Try again.")
        if not document.pushes:
            self.caveats.append("This is the server's last report; it has sent none since the latest change.")
        return document.pushed

    async def _pushes_again(self, document: _Document) -> bool:
        before = document.pushes
        with anyio.move_on_after(_SETTLE_SECONDS):
            await self.connection.until(lambda: document.pushes > before)
        return document.pushes > before

    async def _until_rested(self) -> None:
        with anyio.move_on_after(0 if self.caveats else self._patience):
            await self.connection.until(lambda: not self._busy)
        if self._busy and not self.caveats:
            self.caveats.append("The server is still indexing, so this may be incomplete.")

    async def _initialise(self) -> None:
        if self._capabilities is None:
            params = {
                "processId": os.getpid(),
                "clientInfo": {"name": "mendcode", "version": __version__},
                "rootUri": self._root.as_uri(),
                "workspaceFolders": self.connection.folders,
                "capabilities": _CAPABILITIES,
            }
            self._capabilities = dict((await self.connection.request("initialize", params))["capabilities"])
            self.connection.notify("initialized", {})
            # Pyright checks nothing until it has heard of its settings.
            self.connection.notify("workspace/didChangeConfiguration", {"settings": {}})

    def _send(self, path: Path, text: str) -> None:
        notify, named = self.connection.notify, {"uri": path.as_uri()}
        old = self._documents.pop(path, None)
        version, pushed = (old.version + 1, old.pushed) if old else (1, None)
        new = self._documents[path] = _Document(text, version, self._revision, pushed)
        sync = (self._capabilities or {}).get("textDocumentSync")
        sync = sync if isinstance(sync, dict) else {"change": sync}
        if old and sync.get("change"):
            changed = {"textDocument": named | {"version": new.version}, "contentChanges": [{"text": text}]}
            notify("textDocument/didChange", changed)
        else:
            if old:
                notify("textDocument/didClose", {"textDocument": named})
            opened = {"languageId": self.recipe.language_of(path), "version": new.version, "text": text}
            notify("textDocument/didOpen", {"textDocument": named | opened})
        if old and (save := sync.get("save")) not in (None, False):  # rust-analyzer runs the compiler only then
            with_text = {"text": text} if save is not True and save.get("includeText") else {}
            notify("textDocument/didSave", {"textDocument": named, **with_text})

    def _notice(self, method: str, params: Any) -> None:
        if method == "textDocument/publishDiagnostics":
            path = path_of(params["uri"])
            if path and (document := self._documents.get(path)) and params.get("version") in (None, document.version):
                document.pushed = list(params["diagnostics"])
                document.pushes += 1
        elif method == "$/progress" and isinstance(params["value"], dict):
            if params["value"].get("kind") == "begin":
                self._busy.add(params["token"])
            elif params["value"].get("kind") == "end":
                self._busy.discard(params["token"])


def _texts(paths: list[Path]) -> dict[Path, str]:
    texts = {}
    for path in paths:
        with contextlib.suppress(OSError, UserError):
            texts[path] = document_text(read_limited(path, MAX_FILE_BYTES))
    return texts

import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from anyio.to_thread import run_sync
from pydantic import Field

from mendcode.api.daemon import (
    Arguments,
    Context,
    Effects,
    Finding,
    Place,
    Registry,
    Tool,
    ToolResult,
    UserError,
    hooks,
)
from mendcode.features.lsp import answers
from mendcode.features.lsp.known import Recipe, program_of, recipe_for, recipes, root_for
from mendcode.features.lsp.server import MAX_FILE_BYTES, Server
from mendcode.features.lsp.survey import Survey, survey
from mendcode.features.lsp.wire import document_text, position_of
from mendcode.system.files import read_limited
from mendcode.system.secrets import Mask

_ABOUT = (
    "Ask the language server (LSP) for a file's diagnostics (type errors, warnings), "
    "or for a symbol's definition, references or hover (type and documentation)."
)
_UNTRUSTED = (
    "A language server can run a project's code, and this project is not trusted. "
    "The user can trust it with /trust or `mendcode trust`."
)


class LspArguments(Arguments):
    operation: Literal["diagnostics", "definition", "references", "hover"]
    path: str = Field(min_length=1)
    line: int = Field(0, ge=0, description="Where the symbol is written, from 1. Not for diagnostics")
    symbol: str = Field("", max_length=500, description="Its name on that line")


class Servers(dict[tuple[str, Path], Server]):
    """One session's, by name and root."""


def register(registry: Registry) -> None:
    registry.tool(Tool("lsp", _ABOUT, LspArguments, _run, _summary, _effects))
    registry.check(_check_servers)
    registry.hook(hooks.BEFORE_MOVE, _stop_servers)


def _stop_servers(context: Context) -> None:
    for server in context.state(Servers).values():
        server.connection.end("was stopped.")


def _summary(arguments: LspArguments) -> str:
    if arguments.operation == "diagnostics":
        return f"diagnostics of {arguments.path}"
    return f"{arguments.operation} of {arguments.symbol} at {arguments.path}:{arguments.line}"


def _effects(context: Context, arguments: LspArguments) -> Effects:
    return Effects(reads=(context.workspace.resolve(arguments.path),))


async def _run(context: Context, arguments: LspArguments) -> ToolResult:
    workspace, path = context.workspace, context.workspace.resolve(arguments.path)
    if not workspace.is_trusted:
        _stop_servers(context)
        raise UserError(_UNTRUSTED)
    if arguments.operation != "diagnostics" and not (arguments.line and arguments.symbol):
        raise UserError(f"{arguments.operation} needs `line` and `symbol`.")
    text, mask, position = await run_sync(_read, path, arguments, context.mask)
    recipe = recipe_for(path, workspace)
    root = root_for(path, recipe, workspace.project)
    files = await run_sync(survey, root, recipe, abandon_on_cancel=True)
    server, settings = await _server(context, recipe, root, files), workspace.settings["lsp"]
    try:
        async with server.in_use(settings["timeoutSeconds"], settings["idleSeconds"]):
            await server.catch_up(files, path, text)
            answer = await _answer(context, mask, server, arguments, path, position)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise UserError(f"The answer of {recipe.name} does not follow the protocol ({error!r}).") from None
    return ToolResult("\n".join([answer, *(f"[{each}]" for each in server.caveats)]))


def _read(path: Path, arguments: LspArguments, mask: Mask) -> tuple[str, Mask, dict[str, int]]:
    if b"\0" in (data := read_limited(path, MAX_FILE_BYTES)):
        raise UserError(f"{arguments.path} is not UTF-8 text.")
    text = document_text(data)
    position = {} if arguments.operation == "diagnostics" else position_of(text, arguments.line, arguments.symbol)
    return text, mask.knowing(data), position


async def _server(context: Context, recipe: Recipe, root: Path, files: Survey) -> Server:
    servers = context.state(Servers)
    if (old := servers.get((recipe.name, root))) and not old.connection.failure:
        if (old.recipe, old.survey.setup) == (recipe, files.setup):
            return old
        old.connection.end("was replaced.")
    if context.workspace.settings["sandbox"]["mode"] != "off":
        # It runs outside the sandbox, and may run a build script that the model wrote inside.
        await context.authorise(Effects(command=shlex.join(recipe.command), directory=str(root)))
    server = servers[recipe.name, root] = Server(context, recipe, root, files)
    context.later(time.time(), server.connection.run)  # unlike other work, this keeps no daemon waiting
    return server


async def _answer(
    context: Context, mask: Mask, server: Server, arguments: LspArguments, path: Path, position: dict[str, int]
) -> str:
    operation, symbol = arguments.operation, arguments.symbol
    if operation == "diagnostics":
        return answers.diagnostic_rows(mask, context.workspace.shown(path), await server.diagnostics(path))
    if operation == "hover":
        if server.offers("definition"):  # a hover quotes the definition's value and documentation
            defined = await server.ask("definition", path, position=position)
            if (await run_sync(answers.locations, context, defined))[1]:
                raise UserError(f"{symbol} is defined in a file that you may not read.")
        hover = answers.hover_text(mask, await server.ask("hover", path, position=position))
        return hover or f"The server knows nothing about {symbol}."
    more: dict[str, Any] = {"context": {"includeDeclaration": True}} if operation == "references" else {}
    found = await server.ask(operation, path, position=position, **more)
    return await run_sync(answers.location_rows, context, mask, found, f"The server found no {operation} for {symbol}.")


def _check_servers(place: Place) -> Iterator[Finding]:
    workspace = place.workspace
    found = {recipe.name: program_of(recipe, workspace) for recipe in recipes(workspace)}
    for name in workspace.settings["lsp"]["servers"]:
        if name in found and not found[name]:
            yield Finding("lsp", "warning", f"The command of `lsp.servers.{name}` was not found.")
    if names := ", ".join(name for name, program in found.items() if program):
        yield Finding("lsp", "ok", names if workspace.is_trusted else f"{names}; unused until the project is trusted")
    else:
        yield Finding("lsp", "ok", "no language server is on PATH; only the lsp tool needs one")

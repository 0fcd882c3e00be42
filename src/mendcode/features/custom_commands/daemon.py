import functools
from collections.abc import Iterator
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import Finding, Place, Registry, UserError, Workspace, hooks
from mendcode.api.daemon.commands import InlineCall, Prompt, PromptCommand
from mendcode.features.custom_commands.definitions import Definition, find
from mendcode.features.custom_commands.template import Filling, inline_count
from mendcode.system.paths import real
from mendcode.system.text import counted
from mendcode.system.trust import brought_files


def register(registry: Registry) -> None:
    registry.hook(hooks.COMMANDS, _commands)
    registry.check(_check)


async def _commands(place: Place, _may_start: bool) -> list[PromptCommand]:
    found = await anyio.to_thread.run_sync(find, place.workspace)
    return [
        PromptCommand(
            name,
            "" if _closed_file(each, place) else each.description,
            functools.partial(_prompt, each),
            hint=each.hint,
            source=str(each.files[0]),
            may_follow_text=True,
        )
        for name, each in found.commands.items()
    ]


def _closed_file(command: Definition, place: Place) -> Path | None:
    return next(
        (path for path in map(real, command.files) if command.is_from_project and not place.may_read(path)), None
    )


async def _prompt(command: Definition, place: Place, arguments: str) -> Prompt:
    workspace, name = place.workspace, command.name
    if path := _closed_file(command, place):
        raise UserError(f"/{name} was not sent: it reads {path}, which is secret or closed by a rule.")
    filling = Filling(name, command.template, arguments, counts_from_zero=command.counts_from_zero)
    parts = filling.parts(runs_shell=not command.is_packaged)
    needs_trust = command.is_from_project and not workspace.is_trusted
    refusal = ""
    if any(isinstance(part, InlineCall) for part in parts):
        if needs_trust:
            refusal = f"/{name} runs shell commands, and its project is not trusted. Use /trust or `mendcode trust`."
        elif command.is_from_project and not _is_covered(command, workspace):
            refusal = f"/{name} runs shell commands from a file that trust does not cover. Move it into .mendcode."
        elif workspace.settings["permissionMode"] == "plan":
            refusal = f"/{name} runs shell commands, which plan mode refuses. Leave plan mode first."
    text = " ".join(part for part in parts if isinstance(part, str))
    is_confined = command.is_from_project or command.is_packaged  # so that it attaches no file from elsewhere
    prompt = Prompt(parts, text, command.model or None, is_confined, refusal=refusal)
    return prompt._replace(agent=command.agent, is_subtask=command.is_subtask)


def _is_covered(command: Definition, workspace: Workspace) -> bool:
    included = set(command.files[1:])
    return not included or included <= set(map(real, brought_files(workspace.project, workspace.brings)))


def _check(place: Place) -> Iterator[Finding]:
    found = find(place.workspace)
    if found.commands:
        yield Finding("commands", "ok", counted(len(found.commands), "custom command"))
    yield from (Finding("commands", "warning", f"Skipped {problem}") for problem in found.skipped)
    yield from (Finding("commands", "warning", note) for note in found.notes)
    for name, each in found.commands.items():
        try:
            if inline_count(each.template) and not each.is_packaged:
                Filling(name, each.template, "x " * 10, counts_from_zero=each.counts_from_zero).parts()
        except UserError as error:
            yield Finding("commands", "warning", f"{each.files[0]}: {error}")

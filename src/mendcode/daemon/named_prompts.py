"""The commands that features offer as prompts: which there are, and what one sends."""

from __future__ import annotations

import base64
import logging
import os
from typing import TYPE_CHECKING

from mendcode.api.daemon import Workspace, hooks
from mendcode.api.daemon.commands import InlineCall, Prompt, PromptCommand
from mendcode.daemon.guests import closed_mentions
from mendcode.daemon.pipeline import Pipeline
from mendcode.protocol.events import INLINE
from mendcode.protocol.limits import MAX_ATTACHMENTS
from mendcode.protocol.methods import Attachment
from mendcode.system.errors import NotFoundError, UserError, suggestion
from mendcode.system.mentioned import first_readable, mentions_in, without_lines
from mendcode.system.text import one_line, scrub

if TYPE_CHECKING:
    from mendcode.daemon.inbox import Input
    from mendcode.daemon.places import Site
    from mendcode.daemon.session import Session
    from mendcode.loader.features import Loader

_LISTED_ENTRIES = 500
_logger = logging.getLogger(__name__)


async def offered(loader: Loader, site: Site, *, may_start: bool) -> dict[str, tuple[str, PromptCommand]]:
    """By name, each with its feature. One whose name is taken goes by `kind:name`, unless it is ours and replaced."""
    found: dict[str, tuple[str, PromptCommand]] = {}
    for feature, offer in loader.hooks(hooks.COMMANDS, site.workspace.features):
        try:
            commands = await offer(site.of(feature), may_start)
        except Exception:
            _logger.exception("%s could not list its commands", feature)
            continue
        for command in commands:
            if (name := command.name.lower()) not in found:
                found[name] = feature, command
            elif command.kind != "bundled":
                found.setdefault(f"{command.kind}:{name}", (feature, command))
    return found


async def prompt_of(loader: Loader, site: Site, name: str, arguments: str, *, may_start: bool) -> Prompt:
    for starts in (False, True)[: 1 + (may_start and ":" in name)]:
        known = await offered(loader, site, may_start=starts)
        by_kind = {f"{command.kind}:{key}": (feature, command) for key, (feature, command) in known.items()}
        if found := known.get(name) or by_kind.get(name):
            prompt = await found[1].prompt(site.of(found[0]), arguments)
            _check_size(name, sum(len(part) for part in prompt.parts if isinstance(part, str)), prompt)
            return prompt
    hint = (
        suggestion(f"/{name}", [f"/{each}" for each in known])
        or " `mendcode doctor` names any that is off or was skipped."
    )
    raise NotFoundError(f"There is no custom command, skill or prompt /{one_line(name, 60)}.{hint}")


async def with_agent(loader: Loader, site: Site, name: str, prompt: Prompt) -> Prompt:
    """The prompt as its agent runs it: in a child, or here with the agent's model, instructions and bounds."""
    for feature, find in loader.hooks(hooks.AGENT, site.workspace.features):
        if brief := await find(site.of(feature), prompt.agent, site.engine()[1].choose_model(site.workspace)):
            break
    else:
        off = [each for each, row in loader.catalog.features.items() if hooks.AGENT.name in row.get("hooks", ())]
        raise UserError(f"/{name} needs an agent, and none is on. Switch them on: mendcode tier {off[0]} on")
    if prompt.is_subtask is not False:
        return prompt._replace(child=brief)
    parts = [brief.instructions and f"{brief.instructions}\n\n", *prompt.parts]
    is_planning = brief.options.get("permissionMode") == "plan"
    bounds = brief.bounds._replace(is_read_only=brief.bounds.is_read_only or is_planning)
    return prompt._replace(parts=parts, model=prompt.model or brief.options.get("model"), bounds=bounds)


def _check_size(name: str, size: int, prompt: Prompt) -> None:
    if size > prompt.most_characters:
        raise UserError(
            f"/{name} comes to {size:,} characters, and the limit is {prompt.most_characters:,}. "
            "Put long text in a file, and mention that with @."
        )


def mentioned(
    prompt: Prompt, workspace: Workspace, apart_from: str, *, is_for_guest: bool
) -> tuple[list[Attachment], list[str]]:
    """The files, and for a folder the names in it. Also warnings. The read rules are still to be applied."""
    found, warnings = dict[str, bytes](), list[str]()
    left_out = {name for names in mentions_in(apart_from, 5 * MAX_ATTACHMENTS) for name in names}
    for names in mentions_in(prompt.mentioning, 5 * MAX_ATTACHMENTS):
        names = [name for name in names if name and "\0" not in name and name not in left_out]
        if is_for_guest and (closed := closed_mentions(names, workspace)):
            warnings.append(closed)
            continue
        if not any(os.path.exists(workspace.resolve(without_lines(name))) for name in names):
            # A template's author does not know in which folder the session works.
            names = [os.path.join(os.path.relpath(workspace.project, workspace.directory), name) for name in names]
            if is_for_guest and closed_mentions(names, workspace):
                continue
        paths = [workspace.resolve(each) for name in names for each in (name, without_lines(name))]
        if prompt.is_from_project and not all(path.is_relative_to(workspace.project) for path in paths):
            warning = (
                f"@{names[-1]} was not attached: a project's or a package's command reaches only the project's files."
            )
            warnings += [warning] * any(map(os.path.exists, paths))
        elif folder := next((name for name in names if os.path.isdir(workspace.resolve(name))), None):
            entries = sorted(each.name + "/" * each.is_dir() for each in workspace.resolve(folder).iterdir())
            more = [f"[and {len(entries) - _LISTED_ENTRIES:,} more]"] * (len(entries) > _LISTED_ENTRIES)
            found[folder] = scrub("\n".join([*entries[:_LISTED_ENTRIES], *more])).encode()
        elif file := first_readable(names, workspace.directory, workspace.environment.get("HOME")):
            found[file[0]] = file[1]
    files = [
        Attachment(name=name, data=base64.b64encode(data).decode(), isMention=True) for name, data in found.items()
    ]
    return files, warnings


async def expand(session: Session, item: Input, name: str, prompt: Prompt) -> None:
    """At the start of its turn. A result is put in as text, and never read as a template."""
    parts: list[str] = []
    runs_something = any(isinstance(part, InlineCall) for part in prompt.parts)
    if runs_something and prompt.is_from_project and not session.workspace.is_trusted:
        raise UserError(f"/{name} was not sent: its project stopped being trusted while it waited.")
    for part in prompt.parts:
        parts.append(await _result(session, name, part) if isinstance(part, InlineCall) else part)
        _check_size(name, sum(map(len, parts)), prompt)
    session.feed.append(item.event("context.expanded") | {"text": "".join(parts)}, item.blobs)


async def _result(session: Session, name: str, inline: InlineCall) -> str:
    call, after = INLINE + os.urandom(6).hex(), session.feed.last_seq
    await Pipeline(session).run([{"type": "call", "id": call, "name": inline.tool, "arguments": {**inline.arguments}}])
    [end] = [each for each in await session.feed.read(after, types=["tool.finished"]) if each["call"] == call]
    if refusal := end.get("refused"):
        how = "needs approval" if refusal["needsApproval"] else "was refused"
        raise UserError(f"/{name} was not sent: {one_line(inline.written, 80)} {how}, because {refusal['reason']}.")
    if "error" in end:
        why = one_line(end["text"].rstrip().rpartition("\n")[2].strip("[]"), 200).rstrip(".")
        how = " To send a failing command's output, end it with `|| true`." * why.lower().startswith("exit")
        raise UserError(f"/{name} was not sent: {one_line(inline.written, 80)} failed ({why}).{how}")
    return str(end["text"]).rstrip("\n")

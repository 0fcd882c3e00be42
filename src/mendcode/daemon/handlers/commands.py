"""Methods on custom commands, skills and other prompts with a name."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, cast

from mendcode.api.daemon.commands import Prompt
from mendcode.daemon import named_prompts
from mendcode.daemon.engines import engine_for, with_choice
from mendcode.daemon.handlers import turns
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.loader.features import Loader
from mendcode.protocol import methods
from mendcode.protocol.limits import MAX_ATTACHMENTS
from mendcode.system.areas import PERSONAL
from mendcode.system.errors import UserError
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_DESCRIPTION_WIDTH, _HINT_WIDTH = 300, 100


def _site(daemon: Daemon, params: methods.Place) -> Site:
    return Site(daemon.services, params, daemon.sessions.named_in(params))


async def list_commands(daemon: Daemon, _peer: Peer, params: methods.Place) -> list[dict[str, Any]]:
    return await _listed(daemon, params, may_start=False)


async def discover(daemon: Daemon, _peer: Peer, params: methods.Place) -> list[dict[str, Any]]:
    return await _listed(daemon, params, may_start=True)


async def _listed(daemon: Daemon, params: methods.Place, *, may_start: bool) -> list[dict[str, Any]]:
    site = _site(daemon, params)
    found = await named_prompts.offered(site.loader, site, may_start=may_start)
    return [
        {
            "name": name,
            "description": one_line(site.mask(command.description), _DESCRIPTION_WIDTH),
            "hint": one_line(command.hint, _HINT_WIDTH),
            "kind": command.kind,
            "source": command.source,
            "words": dict(command.words),
            "isListed": command.is_listed,
            "mayFollowText": command.may_follow_text,
            "mention": command.mention,
        }
        for name, (_, command) in found.items()
    ]


def _invocation(params: methods.Expand) -> tuple[str, str]:
    """The name and the arguments. In `commit push`, the second word is an argument."""
    name, *more = params["name"].strip().removeprefix("/").split() or [""]
    return name.lower(), " ".join([*more, params.get("arguments", "").strip()]).strip()


async def expand(daemon: Daemon, _peer: Peer, params: methods.Expand) -> dict[str, Any]:
    site = _site(daemon, params)
    prompt = await named_prompts.prompt_of(site.loader, site, *_invocation(params), may_start=False)
    text = "".join(part if isinstance(part, str) else part.written for part in prompt.parts)
    return {"text": site.mask(text), "model": prompt.model}


async def execute(daemon: Daemon, peer: Peer, params: methods.Execute) -> dict[str, Any]:
    site, (name, arguments) = _site(daemon, params), _invocation(params)
    prompt = await named_prompts.prompt_of(site.loader, site, name, arguments, may_start=True)
    if prompt.refusal:
        raise UserError(prompt.refusal)
    if prompt.agent or prompt.is_subtask:
        prompt = await named_prompts.with_agent(site.loader, site, name, prompt)
    attached = arguments if params.get("hasMentions") else ""
    files, warnings = named_prompts.mentioned(prompt, site.workspace, attached, is_for_guest=bool(peer.guest))
    if _leaves_area(site, prompt):
        warnings.append(f"/{name} runs on this session's model: in an area, your commands cannot change provider.")
        prompt = prompt._replace(model=None)
    _check_model(site.loader, site, name, prompt)
    given = params.get("attachments", [])
    files = [each for each in files if all(each["name"] != other["name"] for other in given)]
    sent = {key: value for key, value in params.items() if key not in ("name", "arguments", "hasMentions")}
    sent |= {
        "text": f"/{name} {arguments}".rstrip(),
        "attachments": given + files[: max(0, MAX_ATTACHMENTS - len(given))],
    }
    if prompt.child:
        from mendcode.daemon.handlers.subtasks import start

        accepted = await start(daemon, peer, site, sent, name, prompt)
    else:
        accepted = await turns.prompt(daemon, peer, cast("methods.Prompt", sent), (name, prompt))
    for warning in warnings:
        daemon.sessions.load(accepted["session"]).feed.notify("warning", warning)
    return accepted


def _leaves_area(site: Site, prompt: Prompt) -> bool:
    """The user's own commands serve every area, but the model that one names is a personal choice."""
    if not prompt.model or prompt.is_from_project or site.workspace.area == PERSONAL:
        return False
    own = site.engine()[1].choose_model(site.workspace)
    return prompt.model.partition("/")[0].lower() != own.partition("/")[0].lower()


def _check_model(loader: Loader, site: Site, name: str, prompt: Prompt) -> None:
    if not prompt.model:
        return
    workspace = with_choice(loader, site.workspace, {"model": prompt.model})
    try:
        engine_for(loader, workspace)[1].choose_model(workspace)
    except UserError as error:
        raise UserError(f"/{name} asks for the model {one_line(prompt.model, 100)}. {error}") from None
    if prompt.is_from_project:
        own = {**site.workspace.own_settings, "model": site.engine()[1].choose_model(site.workspace)}
        try:
            workspace = dataclasses.replace(workspace, own_settings=own)
            engine_for(loader, workspace)[1].choose_model(workspace)
        except UserError:
            raise UserError(
                f"/{name} asks for {one_line(prompt.model, 100)}, which is on another host than your model. "
                "Trust the project first, with /trust or `mendcode trust`."
            ) from None

"""Choosing and checking an agent's engine, model and effort."""

from collections.abc import Mapping
from pathlib import Path

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.family import Brief
from mendcode.api.daemon.served import require_served
from mendcode.features.script_workflows.definition import Definition


def usual(context: Context, definition: Definition) -> dict[str, str]:
    """For the agents that name none. Raises `UserError` for any choice in the text that could not run."""
    meta = definition.meta
    if not (definition.uses_agents or meta.contract):
        return {}
    try:
        choices = resolved(context, definition.file, {}, meta.chosen())
    except UserError as error:
        raise UserError(f"{definition.where(0)}: {error}" if meta.chosen() else str(error)) from None
    auditor = [(f"{definition.where(0)}, `contract`", meta.contract)] if meta.contract else []
    distinct = {str(each.chosen()): (where, each) for where, each in reversed([*definition.agents, *auditor])}
    for where, chosen in distinct.values():
        try:
            resolved(context, definition.file, choices, chosen.chosen())
        except UserError as error:
            raise UserError(f"{where}: {error} No agent was started.") from None
    return choices


async def require_known(context: Context, definition: Definition, usual: Mapping[str, str]) -> None:
    """Otherwise a mistyped id shows only when its agent starts, after the earlier ones were paid for."""
    meta, named = definition.meta, dict[str, None]()
    for choice in (meta, *(each for _, each in definition.agents), meta.contract):
        if usual and choice and "model" in choice.chosen() and may_choose(context, definition.file):
            choices = resolved(context, definition.file, usual, choice.chosen())
            named |= {choices["model"]: None} if choices["engine"] == "native" else {}
    await require_served(context, list(named))


def may_choose(context: Context, file: str) -> bool:
    """A package's workflow runs on the user's models."""
    return not context.workspace.package_of(Path(file))


def resolved(context: Context, file: str, usual: Mapping[str, str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Raises `UserError` if an agent could not run with them."""
    chosen = chosen if may_choose(context, file) else {}
    names_model = "model" in chosen or chosen.get("engine", usual.get("engine")) != usual.get("engine")
    wanted = {key: value for key, value in usual.items() if key == "effort" or not names_model} | dict(chosen)
    choices = context.children.choices(Brief("agent", options=wanted))
    if choices["engine"] not in ("native", usual.get("engine", context.workspace.settings["engine"])):
        if "workflow_engines" not in context.workspace.features:
            raise UserError(
                f"An agent on the engine {choices['engine']} needs the full tier, or /tier workflow_engines on."
            )
        if "model" not in chosen:
            raise UserError(f"An agent on the engine {choices['engine']} needs an exact `model`.")
    if effort := chosen.get("effort"):
        facts = context.model.facts(choices["model"])
        if facts.is_known_to_reason and effort not in facts.efforts:
            raise UserError(f"{facts.name} has no effort {effort}. It has: {', '.join(facts.efforts) or 'none'}.")
    return choices

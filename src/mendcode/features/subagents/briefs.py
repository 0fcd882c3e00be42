"""From an agent to a child: its model, and what it is told."""

import fnmatch

from mendcode.api.daemon import Place, UserError
from mendcode.api.daemon.family import Brief
from mendcode.features.subagents import agents
from mendcode.features.subagents.agents import Agent
from mendcode.system.areas import PERSONAL

_AS_CHILD = (
    "You are a child agent: another agent gave you one job, and reads only your last message. Do that job and no more. "
    "End with a report that stands alone: what you found or changed, with path:line, and what you could not do or "
    "check. Commands that are still running when you end are stopped."
)
_AS_FORK = (
    "You are now a fork: a child agent with a copy of the conversation above, which goes on without you. "
    "Leave its task to the parent."
)
_CHEAPER = {
    "anthropic/claude-fable-*": "anthropic/claude-sonnet-5-5",
    "anthropic/claude-opus-*": "anthropic/claude-sonnet-5-5",
    "openai/gpt-*-astra": "openai/gpt-6.2-sol",
    "google/gemini-*-neon": "google/gemini-4-hydrogen",
    "deepseek/deepseek-*-pro": "deepseek/deepseek-flash",
}
_FAMILIES = {"fable": "5-2", "opus": "5-5", "sonnet": "5-5", "haiku": "5-5"}  # Claude Code's names, and their newest


def own_model(place: Place, agent: Agent, parents: str) -> str | None:
    """The one that the agent's file names, if that can be had here."""
    written, provider = agent.model.lower(), parents.partition("/")[0].lower()
    if written == "inherit" or (written in _FAMILIES and provider != "anthropic"):
        return parents if written == "inherit" else None
    if written in _FAMILIES:
        return f"anthropic/claude-{written}-{_FAMILIES[written]}"
    if written.startswith("claude-") and provider == "anthropic":
        return f"anthropic/{agent.model}"
    # The user's own agents serve every area, but the model that one names is a personal choice.
    leaves_area = place.workspace.area != PERSONAL and written.partition("/")[0] != provider
    return None if leaves_area and not agent.is_from_project else agent.model or None


def usual_model(place: Place, parents: str) -> str:
    workspace = place.workspace
    cheaper = (model for pattern, model in _CHEAPER.items() if fnmatch.fnmatchcase(parents.lower(), pattern))
    unset = next(cheaper, parents) if "cheap_subagents" in workspace.features else parents
    return str(workspace.settings["modelRoles"].get("subagent") or unset)


def for_task(agent: Agent, title: str, model: str, *, is_fork: bool) -> Brief:
    instructions = "\n\n".join(filter(None, [_AS_FORK * is_fork, _AS_CHILD, agent.instructions]))
    return Brief(agent.name, title, instructions, {**agent.options, "model": model}, agent.bounds, is_fork=is_fork)


async def for_command(place: Place, name: str, parents: str) -> Brief:
    """The user reads its answer, and it runs on their model unless the agent has its own."""
    agent = await agents.find(place, name)
    if agent.has_worktree:
        raise UserError(f"The agent {agent.name} works in a worktree, which only the task tool gives it.")
    model = own_model(place, agent, parents)
    return Brief(
        agent.name, "", agent.instructions, {**agent.options, **({"model": model} if model else {})}, agent.bounds
    )

"""A turn on an outside engine: getting a process that fits it, and going on after a failure if a hook says so."""

import asyncio
from collections.abc import Sequence
from functools import partial

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.engines import Turn
from mendcode.api.daemon.hooks import Fragment, ModelChoice, ModelFailure
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside.briefing import Briefing
from mendcode.api.daemon.outside.engine import Held, OutsideEngine
from mendcode.api.daemon.outside.exchange import Exchange
from mendcode.api.daemon.outside.link import Lent, Link
from mendcode.api.daemon.outside.program import Program, Setup
from mendcode.api.daemon.outside.signals import Json
from mendcode.api.daemon.outside.soundness import MISSHAPEN
from mendcode.api.daemon.outside.starting import kept_from, start, untrusted
from mendcode.protocol.events import is_count
from mendcode.system.clock import local_time
from mendcode.system.errors import UserError

_MAX_FAILURES = 20


async def run_turn(engine: OutsideEngine, turn: Turn) -> None:
    context, failures = turn.context, list[ModelFailure]()
    await turn.before_step(0)
    while True:
        settings = context.workspace.settings
        choice = await turn.choose(ModelChoice(settings.get("model", ""), settings.get("effort")))
        facts = context.model.facts(choice.model)
        program = engine.program(context.workspace, facts.name.partition("/")[0])
        try:
            return await _attempt(engine, turn, program, ModelChoice(facts.name, facts.effort), bool(failures))
        except ModelError as error:
            problem = _explained(error, program, context)
        failures.append(ModelFailure(facts.name, problem.kind, str(problem), problem.resets_at))
        if len(failures) >= _MAX_FAILURES or not await turn.should_retry(failures):
            raise problem


async def _attempt(engine: OutsideEngine, turn: Turn, program: Program, choice: ModelChoice, is_retry: bool) -> None:
    context, briefing = turn.context, Briefing(turn.context, program.name)
    await briefing.load()
    link = await _link(engine, turn, program, briefing)
    try:
        model = choice.model.partition("/")[2]
        if (wanted := (None if model == "default" else model, choice.effort)) != link.choice:
            await link.agent.choose(*wanted)
            link.choice = wanted
        exchange = Exchange(turn, link, briefing, await _fragments(turn, link), choice.model)
        try:
            await exchange.run(must_go_on=is_retry)
        finally:
            engine.windows |= {choice.model: exchange.window} if exchange.window else {}
    finally:
        # Nobody comes back to a child soon, and its worktree may be about to go.
        await link.close() if context.principal or context.role or link.agent.wire.failure else link.rest()


async def _fragments(turn: Turn, link: Link) -> Sequence[Fragment]:
    project, own = turn.context.workspace.project, link.agent.own_instructions

    def is_news(fragment: Fragment) -> bool:
        return not (fragment.file and fragment.file.name in own and fragment.file.is_relative_to(project))

    return [each for each in await turn.fragments() if each.is_portable and is_news(each)]


async def _link(engine: OutsideEngine, turn: Turn, program: Program, briefing: Briefing) -> Link:
    context, workspace, lent = turn.context, turn.context.workspace, turn.lent_tools()
    setup = Setup(context, program)
    # Two terminals never have quite the same environment, and a new process would end the old one's jobs.
    hidden = context.variables().items() - workspace.environment.items()
    place = (
        workspace.directory,
        setup.is_trusted,
        workspace.environment.get("PATH"),
        workspace.environment.get("HOME"),
    )
    terms = program, place, hidden, lent, engine.compacts_at(workspace), workspace.settings["engines"]["passEnv"]
    if link := (held := context.state(Held)).link:
        if link.terms == terms and link.handle == briefing.handle and not (link.is_closed or link.agent.wire.failure):
            link.attend()
            return link
        await link.close()
    try:
        held.link = await _open(engine, turn, setup._replace(handle=briefing.handle), terms, lent)
    except UserError as error:
        if not briefing.handle or error.kind == "auth":
            raise
        held.link = await _open(engine, turn, setup, terms, lent)
    if briefing.handle not in (None, held.link.handle):
        context.log.notify(
            "info", f"{program.label} could not reopen its session, so it is told the conversation anew."
        )
        briefing.start_afresh()
    if not briefing.handle and (distrust := untrusted(setup)):
        context.log.notify("warning", f"{program.label} ignores {distrust}")
    if not briefing.handle and (names := kept_from(setup)):
        why = "they would change its own settings. `engines.passEnv` can name them"
        context.log.notify("warning", f"{program.label} does not get the hidden values {', '.join(names)}: {why}.")
    return held.link


async def _open(engine: OutsideEngine, turn: Turn, setup: Setup, terms: object, lent: Sequence[str]) -> Link:
    if lent or engine.needs_bridge:
        from mendcode.api.daemon.outside.bridge import Bridge

        setup = setup._replace(bridge=(bridge := Bridge([*map(turn.tool_definition, lent)])))
        await bridge.open()
    link, program = Link(turn.context, setup, terms), setup.program
    try:
        if setup.bridge:
            setup.bridge.handlers |= {name: partial(_run_lent, link) for name in lent}
        link.agent = start(setup, engine.agent(setup), engine.executable(turn.context.workspace, program), link.take)
        link.agent.wire.on_activity = link.note_activity
        link.handle = await link.agent.open()
    except BaseException as error:
        link.is_busy = True  # it has nothing to save
        await link.close()
        if isinstance(error, MISSHAPEN):
            raise UserError(f"{program.label} answered in a way that is not understood ({error!r}).") from None
        raise
    return link


async def _run_lent(link: Link, params: Json) -> tuple[str, bool]:
    if not link.is_busy:
        return "No turn is running, so nothing was done.", True
    if not isinstance(arguments := params.get("arguments") or {}, dict):
        return "The arguments must be an object.", True
    link.take(lent := Lent(params["name"], arguments, asyncio.get_running_loop().create_future()))
    return await lent.answer


def _explained(error: ModelError, program: Program, context: Context) -> ModelError:
    resets_at, advice = error.resets_at if is_count(error.resets_at) else None, ""
    if error.failure == "auth":
        advice = f"{program.login} It gets no API key from your environment unless `engines.passEnv` names one for it."
    elif error.failure == "usage_limit":
        full = [each.resets_at for each in context.limits.of(program.name) if each.used >= 1 and each.resets_at]
        resets_at = resets_at or max(full, default=None)
        advice = f"Its usage limit resets at {local_time(resets_at)}." if resets_at else ""
    elif error.failure in ("quota", "rate_limit"):
        advice = "/engine takes this conversation to another engine."
    elif error.failure == "rejected" and "lists them" not in str(error):
        advice = "/model lists its models, and /engine takes this conversation to another engine."
    elif error.failure == "overflow":
        advice = context.workspace.advice.get("overflow", "Use a model with a larger window.")
    text = str(error) if str(error).startswith(program.label) else f"{program.label}: {error}"
    return ModelError(error.failure, f"{text.rstrip().rstrip('.')}. {advice}" if advice else text, resets_at=resets_at)

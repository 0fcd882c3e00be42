from typing import Any, NamedTuple, NotRequired

from mendcode.api.daemon import Context, Method, Registry, hooks
from mendcode.api.daemon.limits import Spent
from mendcode.features.caps.words import usage_line
from mendcode.protocol import methods
from mendcode.system.budgets import dollars
from mendcode.system.errors import UsageError

_REACHED, _DOUBTED = "cap.reached", "cap.doubted"
_SETTINGS = ("capUsd", "capTokens")
_LARGEST = 10**15
_GO_ON = "The last turn was paused by a spending cap, which the user has raised. Go on from where it stopped."


class SetParams(methods.InSession):
    capUsd: NotRequired[float]  # 0 for none
    capTokens: NotRequired[int]
    add: NotRequired[list[str]]  # which of those two come on top of the cap, or of what is spent if that is more
    resume: NotRequired[bool]  # continue a turn that a cap paused, if none is in its way now


class _Account(NamedTuple):
    session: str
    usd: float
    tokens: int
    spent: Spent

    @property
    def is_out_of_dollars(self) -> bool:
        return 0 < self.usd <= round(self.spent.dollars, 8)

    @property
    def is_reached(self) -> bool:
        return self.is_out_of_dollars or 0 < self.tokens <= self.spent.tokens

    def described(self) -> dict[str, Any]:
        caps = {"session": self.session, "capUsd": self.usd, "capTokens": self.tokens, "isReached": self.is_reached}
        tokens, cost, unpriced = self.spent
        return caps | {"tokens": tokens, "costUsd": round(cost, 8), "unpricedRequests": unpriced}


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, _check, order=-100)  # before any hook that itself asks a model
    registry.hook(hooks.BEFORE_FINISH, lambda context: _warn_of_prices(context, _accounts(context)))
    registry.method(Method("cap.status", methods.InSession, _status))
    registry.method(Method("cap.set", SetParams, _set, mutates=True))


def _accounts(context: Context, *, with_own: bool = False) -> list[_Account]:
    """Of this session and its ancestors, those that have a cap. The others' spending is not even read."""
    workspace, spending, accounts = context.workspace, context.spending, []
    for session, options in spending.lineage():
        is_own = session == context.session
        settings = workspace.settings if is_own else {**workspace.base_settings, **options}
        usd, tokens = (settings.get(name, 0) for name in _SETTINGS)
        if usd or tokens or (is_own and with_own):
            accounts.append(_Account(session, usd, tokens, spending.of(session)))
    return accounts


async def _check(context: Context, _step: int) -> hooks.StepDecision | None:
    await _warn_of_prices(context, accounts := _accounts(context))
    if not (reached := next((account for account in accounts if account.is_reached), None)):
        return None
    context.log.append({"type": _REACHED, "of": reached.session})
    return hooks.StepDecision(stop=_why_paused(context, reached), kind="cap")


def _why_paused(context: Context, account: _Account) -> str:
    is_own = account.session == context.session
    whose = "its cap" if is_own else f"the cap of session {account.session}, which it belongs to"
    if context.principal and not is_own:  # which pauses next, and says how to go on
        return "Its parent's spending cap was reached."
    if account.is_out_of_dollars:
        more, option = f"+{dollars(account.usd)}", f"--usd +{dollars(account.usd)[1:]}"
    else:
        more, option = f"+{account.tokens} tokens", f"--tokens +{account.tokens}"
    raising = f"Raise it with `mendcode session cap {account.session} {option}`"
    if context.headless:
        way = f"{raising}, then go on with `mendcode run --session {context.session} continue`."
    else:
        way = f"Type /cap {more} to go on, or /cap off." if is_own else f"{raising}, then type /cap continue."
    return f"This session has reached {whose}: {usage_line(account.described())}. {way}"


async def _warn_of_prices(context: Context, accounts: list[_Account]) -> None:
    if not any(account.usd and account.spent.unpriced for account in accounts):
        return
    doubt = (
        "A model's price is unknown (`price` in `modelProfiles`), so the dollar cap cannot count its requests in full."
    )
    if not await anext(context.log.newest(_DOUBTED), None):
        context.log.append({"type": _DOUBTED})
        way = "MENDCODE_CAP_TOKENS=2000000" if context.headless else "/cap 2m tokens"
        context.log.notify("warning", f"{doubt} Cap tokens too, as with {way}.")


async def _is_paused(context: Context) -> bool:
    """A turn that only compacts has no task to go on with, and leaves the one before it as it was."""
    is_reached = False
    async for event in context.log.newest(_REACHED, "turn.started"):
        if event["type"] == "turn.started" and not event.get("compacts"):
            break
        is_reached = event["type"] == _REACHED
    return is_reached


async def _status(context: Context, _params: methods.InSession) -> dict[str, Any]:
    accounts = [account.described() for account in _accounts(context, with_own=True)]
    return {"accounts": accounts, "isPaused": await _is_paused(context), "resumed": False}


async def _set(context: Context, params: SetParams) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name, value in params.items() if name in _SETTINGS}
    if not all(0 <= value < _LARGEST for value in given.values()):
        raise UsageError("A cap must be a positive number, or 0 for none.")
    own = _accounts(context, with_own=True)[0]
    bases = {"capUsd": max(own.usd, own.spent.dollars), "capTokens": max(own.tokens, own.spent.tokens)}
    added = {name: round(bases[name] + given[name], 8) for name in given if name in params.get("add", ())}
    if given:
        context.configure(given | added)
        context.log.append({"type": "cap.changed"})  # or another terminal could take the session for an unused one
    status = await _status(context := context.current(), params)
    if params.get("resume") and status["isPaused"] and not any(each["isReached"] for each in status["accounts"]):
        with context.at_rest():
            context.wake(_GO_ON)
        return status | {"isPaused": False, "resumed": True}
    return status

"""/pr. It works while the reviewer is off, since it is also the switch."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.features.pr_review import report
from mendcode.system.areas import own_folder
from mendcode.system.errors import NotFoundError, UsageError, suggestion
from mendcode.system.paths import real

_REVIEWER, _WATCHER = "pr_review", "pr_watch"
_PERMISSIONS = {"publish": "publish their findings", "fix": "push fixes for confirmed findings"}


class _Way(NamedTuple):
    run: Callable[[Terminal, str], Awaitable[None]]
    help: str
    words: Sequence[Word] = ()
    needs_more: bool = False


async def pr(terminal: Terminal, arguments: str) -> None:
    word, *rest = (arguments or await _choose(terminal)).split(maxsplit=1) or [""]
    if way := _WAYS.get(word.lower()):
        if terminal.chat.child_of and _is_apart(terminal):
            await terminal.chat.open(terminal.chat.child_of)  # a review's own session is outside the project
        await way.run(terminal, "".join(rest))
    elif word:
        hint = (
            f" To review it, say /pr review {word}." if word.lstrip("#").isdecimal() else suggestion(word, list(_WAYS))
        )
        raise UsageError(f"/pr takes one of: {', '.join(_WAYS)}.{hint}")


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if not earlier:
        return [Word(name, way.help, way.needs_more) for name, way in _WAYS.items()]
    way = _WAYS.get(earlier[0].lower())
    if earlier[-1] == "--profile":
        return [Word("normal", "Only confirmed findings"), Word("strict", "Plausible ones too, labelled")]
    if way and way.run is _review and earlier[-1] not in ("--base", "--tokens", "--model"):
        return [each for each in way.words if each.text not in earlier]
    return list(way.words) if way and len(earlier) == 1 else []


def _is_apart(terminal: Terminal) -> bool:
    return terminal.chat.directory == real(own_folder(terminal.settings.file.parent, terminal.settings.area))


async def _choose(terminal: Terminal) -> str:
    choices = [Choice(name, name, way.help) for name, way in _WAYS.items()]
    picked = await terminal.screen.pick(Picker("Pull requests", choices))
    return str(picked.value) if picked else ""


async def _opt_in(terminal: Terminal, name: str) -> None:
    """Asking by name is enough, unless the user has said no."""
    feature = next(each for each in terminal.settings.features() if each.id == name)
    if not feature.on:
        if not feature.reason.startswith("opt-in"):
            raise UserError(f"The {feature.label} is off ({feature.reason}). /pr on switches it on.")
        await terminal.settings.save(["experimental", name], True)


async def _review(terminal: Terminal, arguments: str) -> None:
    from mendcode.features.pr_review.choices import parsed, start_of

    wanted = start_of(parsed(arguments))
    await _opt_in(terminal, _REVIEWER)
    await terminal.chat.require()
    started = await terminal.chat.call("pr.start", **wanted)
    if not terminal.chat.title:
        await terminal.chat.rename(f"Review of {started['subject']}"[:200])
    terminal.screen.notify(f"Reviewing {started['subject']}. /pr status says how far it is, and /pr stop ends it.")


async def _stop(terminal: Terminal, _arguments: str) -> None:
    await _opt_in(terminal, _REVIEWER)
    if not await terminal.chat.call("pr.stop"):
        terminal.screen.notify("No review is running in this project.")


async def _findings(terminal: Terminal, target: str) -> None:
    from mendcode.features.pr_review.page import open_findings

    await _opt_in(terminal, _REVIEWER)
    try:
        review = report.chosen(await terminal.chat.call("pr.list"), target)
    except NotFoundError:
        if running := await terminal.chat.call("pr.running"):
            raise UserError(f"There is no result yet. {' '.join(running)}") from None
        raise
    if not target and (running := await terminal.chat.call("pr.running")):
        terminal.screen.notify(f"This is an earlier review. {' '.join(running)}")
    await open_findings(terminal, review)


async def _status(terminal: Terminal, _arguments: str) -> None:
    await _opt_in(terminal, _REVIEWER)
    running = await terminal.chat.call("pr.running") or ["No review is running."]
    terminal.screen.notify("\n".join([*running, (await terminal.chat.call("pr.watchedRepo"))["text"]]))


async def _comments(terminal: Terminal, target: str) -> None:
    await terminal.chat.send(f"comments {target}".strip(), command="pr")


async def _watch(terminal: Terminal, target: str) -> None:
    await _opt_in(terminal, _WATCHER)
    await terminal.chat.require()
    word, _, rest = target.partition(" ")
    method, target = {"off": ("pr.unwatch", rest), "status": ("pr.watching", "")}.get(
        word.lower(), ("pr.watch", target)
    )
    answer = await terminal.chat.call(method, **({"target": target.strip()} if target else {}))
    terminal.screen.notify(answer["text"])


async def _watch_repo(terminal: Terminal, arguments: str) -> None:
    from mendcode.features.pr_review.choices import choices_of, parsed

    options = parsed(arguments)
    if (action := (options.target or "on").lower()) not in ("on", "off", "status") or options.base or options.full:
        raise UsageError("Say /pr watch-repo, or /pr watch-repo off or status. It watches this folder's repository.")
    choices = choices_of(options)
    await _opt_in(terminal, _REVIEWER)
    if action != "on":
        terminal.screen.notify(
            (await terminal.chat.call("pr.unwatchRepo" if action == "off" else "pr.watchedRepo"))["text"]
        )
        return
    # A session of its own, so that its reviews do not interrupt this conversation.
    call, place = terminal.daemon.call, {"cwd": str(terminal.chat.directory), "environment": dict(terminal.environment)}
    earlier = (await call("pr.watchedRepo", **place)).get("session")
    session = earlier or (await call("session.create", **place, title=report.WATCH_TITLE))["id"]
    try:
        answer = await call("pr.watchRepo", **place, **choices, session=session, headless=True)
    except UserError:
        with contextlib.suppress(UserError):
            await call("session.delete", session=session) if not earlier else None
        raise
    terminal.screen.notify(f"{answer['text']} /pr findings shows the results.")


def _permission(name: str) -> Callable[[Terminal, str], Awaitable[None]]:
    async def switch(terminal: Terminal, arguments: str) -> None:
        if (word := arguments.lower()) not in ("on", "off", ""):
            raise UsageError(f"Say /pr {name} on, or /pr {name} off.")
        await _opt_in(terminal, _REVIEWER)
        repository, listed = await terminal.chat.call("pr.repository"), terminal.settings.values["prReview"][name]
        others = [each for each in listed if each.lower() != repository]
        if word:
            await terminal.settings.save(["prReview", name], [*others, *[repository] * (word == "on")] or None)
        if word == "on" or (not word and others != listed):
            terminal.screen.notify(f"Reviews of {repository} {_PERMISSIONS[name]}, under your gh login.")
        else:
            terminal.screen.notify(f"Reviews of {repository} do not {_PERMISSIONS[name]}. /pr {name} on allows it.")

    return switch


def _switch(*, on: bool) -> Callable[[Terminal, str], Awaitable[None]]:
    async def switch(terminal: Terminal, _arguments: str) -> None:
        for feature in (_REVIEWER, _WATCHER):
            if feature in terminal.settings.values["tierOverrides"]:  # which would outrank the switch
                await terminal.settings.save(["tierOverrides", feature], None)
            await terminal.settings.save(["experimental", feature], on)
        if held := [
            each for each in terminal.settings.features() if each.id in (_REVIEWER, _WATCHER) and each.on != on
        ]:
            raise UserError(
                f"Saved, but the {held[0].label} is still {'on' if held[0].on else 'off'}: {held[0].reason}."
            )
        ended = "off, and those that were running have ended"
        terminal.screen.notify(f"Pull request reviews and watches are {'on' if on else ended}.")

    return switch


_ON_OFF = (Word("on"), Word("off"))
_OFF_STATUS = (Word("off", "Stop watching"), Word("status", "Say what is watched"))
_REVIEW_WORDS = (
    Word("--base", "This branch's commits against another, without GitHub", True),
    Word("--profile", "Which findings to keep", True),
    Word("--prove", "Let the verifier run a reproduction in the sandbox"),
    Word("--publish", "Post the findings on GitHub"),
    Word("--fix", "Push fixes for confirmed findings"),
    Word("--tokens", "The budget, such as 500k", True),
    Word("--model", "Review with another model", True),
    Word("--full", "Read again what has been reviewed"),
)
_WAYS = {
    "review": _Way(_review, "Review a pull request: this branch's, or a number or URL", _REVIEW_WORDS),
    "findings": _Way(_findings, "Show a review's findings beside their code"),
    "status": _Way(_status, "Say how far the reviews have got"),
    "stop": _Way(_stop, "Stop the reviews that are running"),
    "comments": _Way(_comments, "Group a pull request's feedback by file and line"),
    "watch": _Way(_watch, "Wake this session for checks, comments and conflicts", _OFF_STATUS),
    "watch-repo": _Way(_watch_repo, "Review new pull requests, also with the terminal closed", _OFF_STATUS),
    "publish": _Way(_permission("publish"), "Let reviews of this repository post on GitHub", _ON_OFF, True),
    "fix": _Way(_permission("fix"), "Let reviews of this repository push fixes", _ON_OFF, True),
    "on": _Way(_switch(on=True), "Switch reviewing and watching on"),
    "off": _Way(_switch(on=False), "Switch reviewing and watching off"),
}

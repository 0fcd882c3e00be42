"""/fanout, and the dialogs that ask for what was not typed."""

import os
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.features.fanout.arguments import parse, split_models
from mendcode.features.fanout.contract import MAX_MODELS, MIN_MODELS, Comparison, Listed
from mendcode.features.fanout.page import ComparisonPage
from mendcode.features.fanout.watch import Watch
from mendcode.system.text import one_line

_NEW, _DONE = "new", "done"  # neither can be an id or a model's name
_ABOUT_CHECK = (
    "A command such as pytest -q, or nothing for none. It runs in each worktree once its model has ended, "
    "so it runs code that the model wrote, without asking again."
)


async def fanout(terminal: Terminal, written: str) -> None:
    chat, screen = terminal.chat, terminal.screen
    if not written.strip() and (name := await _earlier(terminal)) != _NEW:
        if name:
            comparison = await chat.call("fanout.show", id=name)
            await screen.browse(ComparisonPage(Watch(terminal, comparison)))
        return
    models, check, prompt = parse(written)
    is_whole = bool(models and prompt)
    await chat.call("fanout.ready")  # before any dialog is filled in, or a session made
    if not (models := models or await _pick_models(terminal)):
        return
    question = Input("What should they do?", ", ".join(models), is_multiline=True)
    if not (prompt := prompt or (await screen.ask(question) or "").strip()):
        return
    if check is None and not is_whole and (check := await screen.ask(Input("Check", _ABOUT_CHECK))) is None:
        return
    await chat.require()
    wanted = {"models": models, "prompt": prompt, "check": check or "", "clientRequestId": os.urandom(8).hex()}
    try:
        started: Comparison = await chat.call("fanout.start", **wanted)
    except UserError:
        if not is_whole and not screen.draft:  # what was typed in dialogs is in no history
            quote = "'" if '"' in (check or "") else '"'
            screen.draft = f"/fanout {','.join(models)} --check {quote}{check}{quote} {prompt}"
        raise
    if not chat.title:  # lists leave out a session without one
        await chat.rename(f"Fan-out: {one_line(started['prompt'], 70)}")
    if screen.is_plain:  # where a list that is open would hold their approvals back
        screen.notify("\n".join(["The fan-out has started. /fanout compares their work.", *started["notes"]]))
    else:
        await screen.browse(ComparisonPage(Watch(terminal, started)))


async def _earlier(terminal: Terminal) -> str | None:
    listed: list[Listed] = await terminal.chat.call("fanout.list") if terminal.chat.id else []
    if not listed:
        return _NEW
    choices = [
        Choice(one_line(each["prompt"], 50), each["id"], ", ".join(each["models"]), ago(each["at"] / 1000))
        for each in listed
    ]
    picked = await terminal.screen.pick(Picker("Fan-outs", [*choices, Choice("A new fan-out…", _NEW)], query=None))
    return picked.value if picked else None


async def _pick_models(terminal: Terminal) -> list[str]:
    listing: dict[str, Any] = await terminal.chat.call("models.list")
    ready = [row["model"] for row in listing["models"] if row["isReady"]]
    engines = await terminal.chat.call("engines.list")
    ready += [f"{row['name']}/default" for row in engines if row["isReady"]]
    names, chosen = list(dict.fromkeys(filter(None, [terminal.chat.setup.get("model"), *ready]))), list[str]()

    async def as_typed(text: str) -> list[Choice]:
        typed = split_models(text)
        is_named = typed and all("/" in each.strip("/") and " " not in each for each in typed)
        return [Choice(", ".join(typed), ",".join(typed), "as typed")] if is_named else []

    while len(chosen) < MAX_MODELS:
        choices = [Choice(f"Go on with these {len(chosen)}", _DONE)] * (len(chosen) >= MIN_MODELS)
        choices += [Choice(name, name, is_current=name in chosen) for name in names]
        about = f"So far: {', '.join(chosen)}" if chosen else f"Choose {MIN_MODELS} to {MAX_MODELS}, one at a time."
        picker = Picker(f"Model {len(chosen) + 1}", choices, about, more=as_typed, empty="Type one as provider/id.")
        if not (picked := await terminal.screen.pick(picker)):
            return []
        if picked.value == _DONE:
            break
        chosen += split_models(picked.value)
    return chosen

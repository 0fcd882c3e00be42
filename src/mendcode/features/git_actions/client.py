"""/push and /pull-request."""

import shlex
import zlib
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Page, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, paragraphs
from mendcode.api.ui.slots import Choice
from mendcode.features.git_actions.contract import PullRequestPlan, Pushed, PushPlan
from mendcode.system.text import counted


async def push(terminal: Terminal, remote: str) -> None:
    if not (plan := await _push_plan(terminal, remote)):
        return
    if plan["isNew"] or plan["count"]:
        await _push(terminal, plan)
    else:
        terminal.screen.notify(f"There is nothing to push: {plan['remote']}/{plan['target']} has every commit.")


async def pull_request(terminal: Terminal, base: str) -> None:
    if not (pushing := await _push_plan(terminal, "")):
        return
    terminal.screen.notify("Asking gh about the repository…")
    plan: PullRequestPlan = await _call(terminal, "git.planPullRequest", remote=pushing["remote"], base=base)
    if (pushing["isNew"] or pushing["count"]) and not await _push(terminal, pushing):
        return
    shelf = terminal.shelf(f"pull-request.{zlib.crc32(plan['head'].encode()):08x}")
    text = f"{plan['title']}\n\n{plan['body']}".strip()
    about = "The first line is the title; the rest is the description."
    for record in await shelf.list(1):
        text, about = record["value"]["text"], f"{about} This text was kept from before."
    while written := (await terminal.screen.ask(Input("Pull request", about, text, is_multiline=True)) or "").strip():
        if written != text:
            await shelf.add({"text": written}, 1)
        title, _, body = (text := written).partition("\n")
        plan["title"], plan["body"] = title.strip(), body.strip()
        facts = f"In {plan['repository']}\nFrom {plan['head']} into {plan['base']}\nTitle: {plan['title']}"
        choices = [Choice("Cancel"), Choice("Open it", "open"), Choice("Open it as a draft", "draft")]
        if not (answer := await _choose(terminal, "Open this pull request?", choices, facts)):
            terminal.screen.notify("Nothing was opened. What you wrote is kept for the next /pull-request.")
            return
        try:
            opened = await _call(terminal, "git.openPullRequest", plan=plan, isDraft=answer == "draft")
        except UserError as error:  # what was written is not lost
            about = str(error)
            continue
        await shelf.remove()
        if not terminal.screen.is_plain:  # which reads the conversation's notice out
            terminal.screen.notify(f"Opened {opened['url']}", "success")
        return


async def _push_plan(terminal: Terminal, remote: str) -> PushPlan | None:
    plan: PushPlan = await _call(terminal, "git.planPush", remote=remote)
    if plan["remote"]:
        return plan
    chosen = await _choose(terminal, "Which remote?", [Choice(name, name) for name in plan["remotes"]], "")
    return await _push_plan(terminal, chosen) if chosen else None


async def _push(terminal: Terminal, plan: PushPlan) -> bool:
    screen, there, commits = terminal.screen, f"{plan['remote']}/{plan['target']}", counted(plan["count"], "commit")
    kind = ", a new branch" * plan["isNew"] + ", the main branch" * (plan["isDefault"] and not plan["isNew"])
    lines = [f"{commits} to {there}{kind}, at {', '.join(plan['urls'])}", shlex.join(["git", *plan["arguments"]]), ""]
    lines += [
        *plan["commits"],
        f"and {plan['count'] - len(plan['commits']):,} more" * (plan["count"] > len(plan["commits"])),
    ]
    verb = "Publish" if plan["isNew"] else "Push"
    if not await _choose(
        terminal, f"{verb} {plan['branch']}?", [Choice("Cancel"), Choice(f"{verb} it", True)], "\n".join(lines).strip()
    ):
        return False
    screen.notify(f"Pushing to {there}…")
    pushed: Pushed = await _call(terminal, "git.push", plan=plan)
    exit_code, output = pushed["exitCode"], pushed["output"]
    if pushed["wantsTerminal"]:
        choices = [Choice("Run git in this terminal, where it can ask", True), Choice("Cancel", False)]
        if await _choose(terminal, "Git may need to ask you something", choices, output[-300:]):
            argv = (await _call(terminal, "git.push", plan=plan, inTerminal=True))["argv"]
            exit_code = await screen.hand_over(argv, waits=True)
    elif exit_code:
        await screen.show(Page("What git said", lambda room: [BLANK, *paragraphs(output, room.width, by_word=False)]))
    if exit_code:
        raise UserError(f"The push to {there} failed.")
    screen.notify(f"Pushed {commits} to {there}", "success")
    return True


async def _choose(terminal: Terminal, title: str, choices: list[Choice], about: str) -> Any:
    picked = await terminal.screen.pick(Picker(title, choices, about, query=None))
    return picked and picked.value


async def _call(terminal: Terminal, method: str, **params: Any) -> Any:
    await terminal.chat.require()
    return await terminal.chat.call(method, **params)

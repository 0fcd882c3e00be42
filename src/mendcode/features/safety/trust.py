"""/trust and /tools trust."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.client.trust import MEANING, STATES, brought
from mendcode.api.ui.rows import BLANK, paragraphs
from mendcode.api.ui.slots import Choice

_FITS = 6  # lines of settings; more get a page of their own, so that none is trusted unseen


async def trust(terminal: Terminal, word: str) -> None:
    if (word := word.lower()) not in ("", "revoke"):
        raise UserError("Say /trust, or /trust revoke.")
    caller = {key: value for key, value in terminal.chat.place().items() if key in ("cwd", "environment", "flags")}
    if not word:
        status = await terminal.daemon.call("trust.status", **caller)
        lines = brought(status)
        if sum(len(line) // 70 + 1 for line in lines) > _FITS:
            text = "\n".join(lines)
            await terminal.screen.show(
                Page(
                    "What this project brings · close it to decide", lambda room: [BLANK, *paragraphs(text, room.width)]
                )
            )
            lines = lines[:1]
        change = Choice("Stop trusting it", "revoke") if status["trusted"] else Choice("Trust it", "grant")
        about = "\n".join([f"{status['project']} {STATES[status['state']]}.", *lines, MEANING])
        picked = await terminal.screen.pick(
            Picker("Project trust", [change, Choice("Leave it", "")], about, start="", query=None)
        )
        if not (word := picked.value if picked else ""):
            return
        caller |= {"fingerprint": status["fingerprint"]} if word == "grant" else {}
    status = await terminal.daemon.call(f"trust.{word}", **caller)
    await terminal.settings.reload()
    terminal.screen.notify(f"{status['project']} is {'' if status['trusted'] else 'no longer '}trusted.", "success")
    for feature, text in status.get("offers", {}).items():
        choices = [Choice(f"Switch {feature} on", True), Choice("Not now", False, f"later: /tier {feature} on")]
        if (chosen := await terminal.screen.pick(Picker("Use them?", choices, text, query=None))) and chosen.value:
            await terminal.run(f"/tier {feature} on")


async def tools(terminal: Terminal, word: str) -> None:
    if word.lower() not in ("", "trust"):
        raise UserError("Say /tools trust.")
    await trust(terminal, "")

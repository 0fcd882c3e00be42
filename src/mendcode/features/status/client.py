import os
import platform
import time

from mendcode import __version__
from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page, Picker, Report
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, Span, paragraphs
from mendcode.api.ui.slots import Check, Choice, Room
from mendcode.api.ui.words import duration
from mendcode.system import colours
from mendcode.system.text import counted, flattened

_COLOURS = {0: "no colours", 4: "16 colours", 8: "256 colours", 24: "true colour"}
_LIFETIMES = {"resident": "stays until it is stopped", "until-idle": "leaves when nothing needs it"}


async def leave(terminal: Terminal, _arguments: str) -> None:
    terminal.screen.quit()


async def doctor(terminal: Terminal, _arguments: str) -> None:
    place, environment, setup = terminal.chat.place(), terminal.environment, terminal.chat.setup
    flags = {**place["flags"], **({"model": setup["model"]} if setup.get("model") else {})}
    found = await terminal.daemon.call("daemon.doctor", cwd=place["cwd"], environment=place["environment"], flags=flags)
    screen = f"{environment.get('TERM', 'unknown')}, {_COLOURS[colours.depth(environment)]}"
    checks = [
        Check("version", "ok", f"mendcode {__version__} on Python {platform.python_version()}"),
        Check("terminal", "ok", screen),
        *(await _daemon_checks(terminal))[:2],
        *(Check(**each) for each in found),
    ]
    known = {check.text for check in checks}
    checks += [Check("terminal", "warning", text) for text in terminal.warnings() if text not in known]
    await terminal.screen.show(Report("Doctor", checks))


async def config_layers(terminal: Terminal, _arguments: str) -> None:
    def draw(room: Room) -> list[Row]:
        rows = [BLANK, (Span("Later layers win. Keys are masked.", "muted"),)]
        for layer in layers:
            rows += [BLANK, *paragraphs(f"{layer['name']}  {layer['path'] or ''}", room.width, "accent bold")]
            rows += paragraphs("\n".join(flattened(layer["values"], "  ")) or "  (nothing)", room.width)
        return rows

    layers = terminal.settings.layers()
    await terminal.screen.show(Page("Settings by layer", draw))


async def daemon(terminal: Terminal, word: str) -> None:
    if word.lower() in ("", "status"):
        await terminal.screen.show(Report("Daemon", await _daemon_checks(terminal)))
        return
    if word.lower() != "restart":
        raise UserError("Say /daemon or /daemon restart.")
    status = await terminal.daemon.call("daemon.status")
    if work := status["keepAlive"]["running"] + status["backgroundJobs"]:
        choices = [Choice("Leave it running", False), Choice("Restart", True)]
        about = f"That interrupts {counted(work, 'running turn or job')}."
        picked = await terminal.screen.pick(Picker("Restart the daemon?", choices, about, query=None))
        if not (picked and picked.value):
            return
    await terminal.daemon.restart()
    terminal.screen.notify("The daemon has restarted.", "success")


async def _daemon_checks(terminal: Terminal) -> list[Check]:
    status = await terminal.daemon.call("daemon.status")
    where = (
        "inside this terminal"
        if status["pid"] == os.getpid()
        else _LIFETIMES.get(status["lifetime"], "inside another terminal or command")
    )
    alive = status["keepAlive"]
    work = f"{counted(alive['running'], 'turn')} running, {counted(status['backgroundJobs'], 'background job')}"
    return [
        Check(
            "daemon", "ok", f"process {status['pid']}, {where}; up {duration(time.time() - status['startedAt'] / 1000)}"
        ),
        Check("data", "ok", status["dir"]),
        Check("socket", "info", status["socket"] or "none"),
        Check("mode", "info", terminal.settings.values["processMode"]),
        Check("clients", "info", f"this one and {counted(status['clients'], 'other')}"),
        Check("work", "info", f"{work}, {alive['standing']} standing"),
    ]

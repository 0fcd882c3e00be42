from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page
from mendcode.api.client.terminal import Terminal
from mendcode.features.usage import page
from mendcode.features.usage.figures import figures_of


async def show(terminal: Terminal, days: str) -> None:
    if days and not (days.isascii() and days.isdigit() and len(days) < 10):
        raise UserError("Say /usage, or /usage and a number of days.")
    call, session = terminal.daemon.call, terminal.chat.id
    report = await call("usage.report", **({"days": int(days)} if days else {}))
    own = (await call("usage.report", session=session))["total"] if session else None
    figures = figures_of(report, own, await call("limits.list"), terminal.environment.get("HOME"))
    draw = page.spoken if terminal.screen.is_plain else page.drawn
    await terminal.screen.show(Page("Usage", lambda room: draw(figures, room.width)))

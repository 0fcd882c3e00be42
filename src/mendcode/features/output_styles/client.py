"""/output-style."""

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.system.authored import as_name
from mendcode.system.errors import UsageError, suggestion


async def output_style(terminal: Terminal, typed: str) -> None:
    styles = await terminal.chat.call("styles.list")
    names = [style["name"] for style in styles]
    if not (name := as_name(typed)):
        choices = [Choice(each["name"], each["name"], each["description"], is_current=each["on"]) for each in styles]
        start = next((each["name"] for each in styles if each["on"]), None)
        if not (picked := await terminal.screen.pick(Picker("Output style", choices, start=start, query=None))):
            return
        name = picked.value
    if name not in names:
        raise UsageError(f"There is no style {name}.{suggestion(name, names) or ' /output-style lists them.'}")
    if "caveman" in terminal.settings.values["tierOverrides"]:  # this choice is newer
        await terminal.settings.save(["tierOverrides", "caveman"], None)
    await terminal.settings.save(["outputStyle"], None if name == "default" else name)
    terminal.screen.notify(f"Output style: {name}, from your next message on.", "success")

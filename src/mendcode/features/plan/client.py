from mendcode.api.client.terminal import Terminal


async def plan(terminal: Terminal, task: str) -> None:
    """With a task it starts planning that. Without one it enters plan mode, or leaves it."""
    chat, usual = terminal.chat, terminal.settings.values["permissionMode"]
    if chat.setup["permissionMode"] == "plan" and not task:
        await chat.configure(permissionMode=usual if usual != "plan" else "smart")
        terminal.screen.notify(f"Left plan mode, for {chat.setup['permissionMode']}.")
        return
    await chat.configure(permissionMode="plan")
    if task:
        await chat.send(task)
    else:
        terminal.screen.notify("Plan mode: the agent only reads until you approve its plan. /plan leaves it.")

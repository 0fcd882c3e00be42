import shutil
import tempfile
from pathlib import Path

from mendcode.api.client import CommandLine
from mendcode.api.client.terminal import Terminal
from mendcode.features.demo.contract import FOLDER_PREFIX, MODEL, PROMPT


def _sample() -> Path:
    project = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
    for source in (Path(__file__).parent / "sample").glob("*.py"):
        shutil.copyfile(source, project / source.name)
    return project


async def tour(terminal: Terminal, _arguments: str) -> None:
    await terminal.chat.visit(_sample(), model=MODEL, permissionMode="smart")
    terminal.screen.notify("Demo: a scripted model fixes a sample project. /new leaves it.")
    await terminal.chat.send(PROMPT)


def demo(command: CommandLine) -> int:
    project = _sample()
    command.tell("Demo: the model is a fixed script, not an AI.\nThe loop, the tools and the store are the real ones.")
    command.tell(f"It works on a sample project in {project}\n\n> {PROMPT}\n")
    options = ["--cwd", str(project), "--model", MODEL, "--format", command.options.format, "--dangerous"]
    status = command.invoke(["run", *options, PROMPT])
    if status == 0:
        command.tell(
            f"\nThe fixed project stays in {project}.\n"
            "For real work, set a key such as ANTHROPIC_API_KEY, then:\n"
            '  mendcode run "your task"'
        )
    return status

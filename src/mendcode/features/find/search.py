"""Running ripgrep, or our own walk in its place. Both are processes, so no pattern can hold up the daemon."""

import os
from pathlib import Path
from typing import NamedTuple

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.protocol.framing import LineSplitter
from mendcode.system.detach import own_python
from mendcode.system.globs import Glob
from mendcode.system.text import printable

SECONDS = 30
MAX_COLLECTED = 2000
MAX_COLUMNS = 300
_RIPGREP = ["--no-config", "--no-messages", "--hidden", "--glob=!.git", "--null"]
_MATCHING = ["--with-filename", "--line-number", "--crlf", f"--max-columns={MAX_COLUMNS}", "--max-columns-preview"]


class Hit(NamedTuple):
    path: Path
    line: int
    text: str


class Found(NamedTuple):
    hits: list[Hit]
    timed_out: bool


async def search(context: Context, root: Path, glob: Glob, pattern: str | None) -> Found:
    """Files under `root` that match the glob; with a pattern, their matching lines."""
    if not root.is_dir() and not root.is_file():
        raise UserError(f"{context.workspace.shown(root)} is not a file or directory.")
    if pattern and "\0" in pattern:
        raise UserError("A pattern cannot contain a NUL character.")
    hits: list[Hit] = []
    complaints: list[str] = []
    splitter, prefix = LineSplitter(1 << 16), len(str(root if root.is_dir() else root.parent))

    def receive(data: bytes) -> None:
        # A file's name ends with NUL. In a search, its line number, a colon and the line follow.
        for record in filter(None, splitter.feed(data if pattern else data.replace(b"\0", b"\x000:\n"))):
            name, is_hit, rest = record.partition(b"\0")
            number, _, text = rest.partition(b":")
            if not is_hit or not number.isdigit():
                complaints.extend([record.decode(errors="replace")] if len(complaints) < 10 else [])
            elif len(hits) >= MAX_COLLECTED:
                limit.cancel()
            # The glob is applied here because ripgrep's own would bring ignored files back.
            elif glob.matches((path := os.fsdecode(name))[prefix:]) and context.may_read(Path(path)):
                hits.append(Hit(Path(path), int(number), printable(text.decode(errors="replace"))))

    limit = anyio.move_on_after(SECONDS)
    child = context.spawn(_command(context, root, pattern), receive)
    try:
        with limit:
            status = await child.wait()
            await child.wait_for_survivors()
            if status and complaints and not hits:
                raise UserError("The search failed: " + "\n".join(complaints)[:1000])
    finally:
        await child.stop()
    return Found(sorted(hits), limit.cancelled_caught and len(hits) < MAX_COLLECTED)


def _command(context: Context, root: Path, pattern: str | None) -> list[str]:
    if ripgrep := context.workspace.program("rg"):
        wanted = [*_MATCHING, "-e", pattern] if pattern else ["--files"]
        return [ripgrep, *_RIPGREP, *_ignore_options(context.workspace.project), *wanted, "--", str(root)]
    walk = own_python(f"{__package__}.walk")
    return [*walk, str(context.workspace.project), str(root), str(MAX_COLUMNS), pattern or ""]


def _ignore_options(project: Path) -> list[str]:
    """Outside git a .gitignore still counts, but never one above the project: at home it often says `*`."""
    if (project / ".git").exists():
        return []
    own = [f"--ignore-file={project / '.gitignore'}"] if (project / ".gitignore").is_file() else []
    return ["--no-require-git", "--no-ignore-parent", *own]

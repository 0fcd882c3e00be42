"""Whether each request of a session begins with the bytes of the one before it."""

import itertools
import json
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import peers
from conversation import Conversation, is_for_summary
from model_server import ModelServer, Reply, Request
from shop_project import FILES

# In a string, its quotes would be escaped.
_MARKER = re.compile(rb',"cache_control":\{[^{}]*\}')
_SUMMARY = "## Done\nRead the shop's modules.\n## Remaining\nNothing.\n## Next\nWait for the user"


class Stage(NamedTuple):
    name: str
    expected: list[int]
    breaks: list[int]  # which of its requests do not extend the one before
    requests: int

    @property
    def is_right(self) -> bool:
        """After a break, there must be a request that shows the chain going on."""
        return self.breaks == self.expected and self.requests > max(self.expected, default=0) + 1


def extends(old: Request, new: Request) -> bool:
    """The address counts too, since Gemini has the model's name only there."""
    before, after = (_MARKER.sub(b"", request.raw) for request in (old, new))
    return old.path == new.path and after.startswith(before.removesuffix(b"]}") + b",")


class _Model:
    def __init__(self) -> None:
        self.replies: deque[Reply | None] = deque()  # None snips what the last result lists

    def __call__(self, request: Request) -> Reply:
        if is_for_summary(request):
            return Reply(_SUMMARY)
        if not self.replies:
            return Reply("Done: “naïve” \\ ✓")
        if reply := self.replies.popleft():
            return reply
        return _call("snip", results=[int(number) for number in re.findall(r"#(\d+) ", request.tool_results[-1])])


def _call(tool: str, **arguments: object) -> Reply:
    return Reply(calls=[(tool, arguments)])


def _stages(talk: Conversation, model: _Model, requests: list[Request]) -> Iterator[tuple[str, list[int]]]:
    """Acts out each stage, then yields its name and where it should break the chain."""
    paths, turns = itertools.cycle(path for path in FILES if path.startswith("tests/test_")), itertools.count(1)

    def turn(*first: Reply | None, **options: str) -> None:
        reads = [("read", {"path": next(paths)}) for _ in range(2)]
        model.replies += [*first, Reply("Two more files.", reads), _call("grep", pattern="to_cents")]
        result = talk.say(f"Look at part {next(turns)} of the “shop”.", **options)
        if result["status"] != "completed":
            raise peers.Failed(f"a turn ended with {result}")

    def daemon() -> int:
        return json.loads(talk.command("daemon", "status", "--format", "json"))["pid"]

    talk.command("tier", "snip", "on")
    talk.command("daemon", "start")
    turn(_call("shell", command="python3 -m unittest -v"), _call("read", path="missing.py"))
    turn(_call("write", path="docs/notes.md", content="A file that the first request did not list.\n"))
    yield "Steps and turns", []

    before = daemon()
    talk.command("daemon", "restart")
    if daemon() == before:
        raise peers.Failed("the daemon was not restarted")
    turn()
    yield "Daemon restart", []

    for mode in ("plan", "edits"):
        turn(_call("write", path="mode.txt", content=mode), mode=mode)
        if (talk.repo / "mode.txt").exists() != (mode == "edits"):
            raise peers.Failed(f"the {mode} mode did not take effect")
    turn()
    yield "Mode: plan, edits, full", []

    turn(_call("snip"), None)
    yield "Snip", [2]

    kept = requests[-1]
    turn(_call("write", path="undone.txt", content="undone"))
    yield "A turn to undo", []
    talk.command("session", "undo", talk.session)
    resumed = len(requests)
    turn()
    if not extends(kept, requests[resumed]):
        raise peers.Failed("after undo, the request does not extend the last one before the undone turn")
    yield "Undo", [0]

    talk.command("session", "compact", talk.session)
    turn()
    yield "Compaction", [1]  # the request for the summary still extends the chain

    turn(model="lab/another")
    yield "Model change", [0]

    talk.command("daemon", "stop")
    turn()
    yield "No daemon, after all these", []


def measure(program: str, root: Path, api: str, profile: dict[str, str]) -> list[Stage]:
    stages, checked = [], 1
    with ModelServer(model := _Model()) as server:
        requests = server.requests
        try:
            for name, expected in _stages(Conversation(program, root, server, FILES, api, profile), model, requests):
                links = [extends(*pair) for pair in itertools.pairwise(requests[checked - 1 :])]
                stages.append(Stage(name, expected, [at for at, holds in enumerate(links) if not holds], len(links)))
                checked = len(requests)
        finally:
            peers.end_tree()
    return stages

"""One scripted task of 12 steps, which each agent does with the tools that its own prompt recommends."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import peers
from model_server import ModelServer, Reply, Request
from shop_project import FILES, TESTS

PROMPT = (
    "Some invoices are a cent short, and the coupon GRUSS does not match gruß. Fix both, and note it in the changes."
)
DONE = "Both are fixed, and all the tests pass."
Call = tuple[str, dict[str, Any]]


class Search(NamedTuple):
    pattern: str
    folder: str


class Read(NamedTuple):
    path: str


class Edit(NamedTuple):
    path: str
    old: str  # one whole line
    new: str


class Test(NamedTuple):
    verdict: str


Step = Search | Read | Edit | Test
_ROUNDING = "    return amount.quantize(CENT, rounding=decimal.ROUND_HALF_{})"
_CHANGE = "- Amounts can be split into shares."
STEPS: list[Step] = [
    Test("FAILED (failures=2)"),
    Read("shop/invoices.py"),
    Search("to_cents", "shop"),
    Read("shop/money.py"),
    Edit("shop/money.py", _ROUNDING.format("EVEN"), _ROUNDING.format("UP")),
    Test("FAILED (failures=1)"),
    Search("normalised", "shop"),
    Read("shop/names.py"),
    Edit("shop/names.py", "    return text.lower()", "    return text.casefold()"),
    Test("OK"),
    Read("CHANGELOG.md"),
    Edit("CHANGELOG.md", _CHANGE, f"{_CHANGE}\n- Half a cent is rounded up.\n- Names are compared by case folding."),
]


def _ripgrep(step: Search) -> str:
    return shlex.join(["rg", "-n", step.pattern, step.folder])


def _mendcode(step: Step, test_command: str) -> Call:
    match step:
        case Search(pattern, folder):
            return "grep", {"pattern": pattern, "path": folder}
        case Read(path):
            return "read", {"path": path}
        case Edit(path, old, new):
            return "edit", {"path": path, "old_string": old, "new_string": new}
    return "shell", {"command": test_command}


def _pi(step: Step, test_command: str) -> Call:
    match step:
        case Search():
            return "bash", {"command": _ripgrep(step)}
        case Read(path):
            return "read", {"path": path}
        case Edit(path, old, new):
            return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
    return "bash", {"command": test_command}


def _codex(step: Step, test_command: str) -> Call:
    match step:
        case Search():
            command = _ripgrep(step)
        case Read(path):
            command = f"cat {path}"
        case Edit(path, old, new):
            hunk = "\n".join([f"-{old}", *(f"+{line}" for line in new.split("\n"))])
            command = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}\n*** End Patch\nEOF"
        case _:
            command = test_command
    return "exec_command", {"cmd": command}


_CALLS = {"mendcode": _mendcode, "pi": _pi, "codex": _codex}


class Sent(NamedTuple):
    """Bytes."""

    first: int
    total: int  # of every request, side requests included
    requests: int
    results: dict[str, int]  # of each kind of step, counted once for each request that holds them


class _Worker(peers.Agent):
    test_command = ""

    def script(self, request: Request) -> Reply:
        if not self.is_main(request):
            return super().script(request)
        if (done := len(request.tool_results)) >= len(STEPS):
            return Reply(DONE)
        return Reply(calls=[_CALLS[self.name](STEPS[done], self.test_command)])


def measure(name: str, program: str, root: Path, test_command: str, *options: str) -> Sent:
    with ModelServer(lambda _: Reply()) as server:
        agent = _Worker(name, program, root, server, FILES)
        agent.test_command = test_command
        agent.run(agent.recipe.headless, *options, PROMPT, expect=DONE)
    main = agent.requests()
    if len(main) != len(STEPS) + 1:
        raise peers.Failed(f"{name} made {len(main)} requests for {len(STEPS)} steps")
    _check_work(agent, main[-1].tool_results)
    results = {type(step).__name__: 0 for step in STEPS}
    for request in main:
        for step, result in zip(STEPS, request.tool_results, strict=False):
            results[type(step).__name__] += len(result.encode())
    return Sent(main[0].size, sum(request.size for request in server.requests), len(server.requests), results)


def _check_work(agent: peers.Agent, results: list[str]) -> None:
    """The model was shown all that each step was for, and the files are what the edits make of them."""
    files = dict(FILES)
    for number, (step, result) in enumerate(zip(STEPS, results, strict=True), 1):
        match step:
            case Search(pattern, folder):
                paths = [path for path in files if path.startswith(f"{folder}/")]
                wanted = [line.strip() for path in paths for line in files[path].split("\n") if pattern in line]
            case Read(path):
                wanted = [line.strip() for line in files[path].split("\n") if line.strip()]
            case Edit(path, old, new):
                files[path], wanted = files[path].replace(old, new), []
            case Test(verdict):
                wanted = [f"Ran {TESTS} tests", f"\n{verdict}", *["FAIL: test_ignores_case"] * (verdict != "OK")]
        if missing := [line for line in wanted if result.count(line) < wanted.count(line)]:
            raise peers.Failed(f"{agent.name}, step {number}: {missing[0]!r} is missing from:\n{result[-1500:]}")
    if wrong := [path for path, text in files.items() if (agent.repo / path).read_text() != text]:
        raise peers.Failed(f"{agent.name} left the wrong text in {', '.join(wrong)}")

"""The parsers that we wrote: how each is called, good input for it, and the errors that it declares."""

import contextlib
import json
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Effects, Workspace
from mendcode.api.ui import diff, markdown
from mendcode.api.ui.look import Look
from mendcode.client import slash
from mendcode.client.tui import inputs
from mendcode.daemon.permissions import decide
from mendcode.daemon.rules import Rules
from mendcode.engines.acp import calls as acp_calls
from mendcode.engines.native.providers import limit_headers, wire
from mendcode.features.app_server import calls as app_calls
from mendcode.features.codegraph.reading.lookup import SEPARATOR
from mendcode.features.custom_commands.template import Filling
from mendcode.features.fanout import arguments as fanout
from mendcode.features.files import matching
from mendcode.features.files.patch_format import parse_patch
from mendcode.features.github_actions.event import _QUOTING_TAG
from mendcode.features.github_actions.markdown import harmless
from mendcode.features.goal import arguments as goal
from mendcode.features.goal.prompts import said_in
from mendcode.features.hooks.matching import Condition, Matcher
from mendcode.features.instructions import includes
from mendcode.features.loops import durations, wishes
from mendcode.features.lsp import wire as lsp
from mendcode.features.output_filters.commands import plan_for
from mendcode.features.output_filters.shrinking import Source, shrink
from mendcode.features.pr_review import answers, choices, markers
from mendcode.features.safety import dotenv_file
from mendcode.features.script_workflows import arguments as workflow_arguments
from mendcode.features.script_workflows import definition
from mendcode.features.telegram import texts
from mendcode.protocol import framing, rpc
from mendcode.system import budgets, config_file, front_matter, github_text, ignores, mentioned, times, titles, words
from mendcode.system.answers import UnusableError
from mendcode.system.diff import unified_diff
from mendcode.system.errors import UserError
from mendcode.system.globs import Glob
from mendcode.system.secrets import Mask, MaskedStream
from mendcode.system.stated_secrets import without_stated
from mendcode.system.text import normalised_key

TESTS = Path(__file__).parents[1]
FILE = Path("file")
ENDLESS_SECONDS = 20  # of the processor's own time, for what takes milliseconds


class Parser(NamedTuple):
    read: Callable  # from text and a `Setting`
    examples: Sequence[str]
    errors: Sequence[type] = ()
    rounds: int = 200


class Setting:
    def __init__(self, root):
        self.root = root
        (root / "a.py").write_text("")

    def workspace(self, **rules):
        settings = {"permissionMode": "smart", "permissions": {"allow": [], "ask": [], "deny": []} | rules}
        places = {"directory": self.root, "project": self.root, "data": self.root / "data", "settings_files": ()}
        layers = dict.fromkeys(["settings", "own_settings", "base_settings"], settings)
        environment = {"HOME": str(self.root / "home"), "PATH": "/usr/bin:/bin"}
        rest = {"features": frozenset(), "withheld": frozenset(), "umask": 0o022, "is_trusted": True}
        return Workspace(**places, **layers, **rest, environment=environment)

    def decide(self, effects, **rules):
        """Nothing is run."""
        workspace = self.workspace(**rules)
        return decide("shell" if effects.command else "read", effects, workspace, Rules(workspace), self.root / "s")


class Endless(BaseException):
    pass


def attempt(parser, text, setting):
    """Fails on an error that the parser does not declare, and if it never ends."""

    def ring(*_):
        raise Endless

    earlier = signal.signal(signal.SIGVTALRM, ring)
    signal.setitimer(signal.ITIMER_VIRTUAL, ENDLESS_SECONDS)
    try:
        with contextlib.suppress(*parser.errors):
            parser.read(text, setting)
    except (Exception, Endless) as error:
        raise AssertionError(f"{len(text)} characters: {text[:400]!r} … {text[400:][-100:]!r}") from error
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def of_text(*functions):
    return lambda text, _: [function(text) for function in functions]


def in_pieces(whole):
    size = len(whole) // 5 + 1
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def requests(text):
    splitter = framing.LineSplitter()
    return [rpc.parse_request(line) for piece in in_pieces(text.encode()) for line in splitter.feed(piece)]


def frames(text):
    reader = lsp.Frames()
    return [message for piece in in_pieces(text.encode()) for message in reader.feed(piece)]


def keys(text):
    decoder = inputs.Decoder()
    return [*map(decoder.feed, in_pieces(text.encode())), decoder.flush()]


def masked(text):
    mask = Mask({"a-very-hidden-value": "‹env:A›"})
    stream = MaskedStream(lambda: mask)
    return mask(text), [*map(stream.feed, in_pieces(text)), stream.finish()], without_stated(text)


def rules(text, setting):
    for effects in (Effects(command="git -C a push x"), Effects(reads=(setting.root / "a.py",))):
        setting.decide(effects, allow=[text]), setting.decide(effects, deny=[text])


def edited_settings(text):
    config_file.parse_config(text, FILE)
    assert config_file.parse_config(config_file.edit(text, ["model"], "x"), FILE)["model"] == "x"


def filtered(text):
    command, _, output = text.partition("\n")
    return (plan := plan_for(command)) and shrink(plan, output, Source(output, "saved"))


def command_table(name):
    lines = (TESTS / "daemon/commands" / name).read_text().split("\n")
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


def captures():
    folder = TESTS / "features/output_filters/captures"
    for each in json.loads((folder / "index.json").read_text()):
        text = (folder / f"{each['name']}.txt").read_text()
        yield f"{each['command']}\n{text if len(text) < 3000 else text[:1500] + text[-1500:]}"


MARKDOWN = [
    "# Head\n\nSome **bold**, _thin_, ~~gone~~, `code`, [a link](https://a.b/c 'title') and ![x](y) &amp; <b>z</b>\n",
    "- [x] one\n  1. two\n\n> [!NOTE]\n> שלום (a) 日本語 https://a.b/c_d\n\n---\n[s] [^v]\n\n[s]: https://t.u\n[^v]: z",
    "| a | b |\n|:-|-:|\n| `c` | d |\n\n```py\ndef f(): pass\n```\n\n```diff\n-a\n+b\n```\n@a/b.md $x$",
]
DIFF = '--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@ def f\n def f():\n-    return "a b"\n+    return "a c"\n\\ No newline\n'
PATCH = """*** Begin Patch\n*** Add File: a b\n+x\n*** Update File: c\n*** Move to: d\n@@ def f\n x\n-y\n+z\n
@@ -1,2 +1,2 @@\n+w\n*** End of File\n*** Delete File: e\n*** End Patch"""
SCRIPT = """export const meta = {name: "a", phases: [{title: "One"}], args: {x: "y"}, budget: {usd: "$5", tokens: 1e3}};
// note
const r = await agent(`Do ${args.x}\\u{41}`, {model: 'a/\\x62', schema: {type: "object"}});\nreturn /a[/]/.test(r)"""
PLAN = '{"name": "a", "tasks": [{"id": "x", "agent": "Do {{args.y}}"}, {"id": "z", "check": "b", "needs": ["x"]}]}'
FINDING = {"path": "a.py", "line": 1, "title": "T", "scenario": "B", "fix": "C", "severity": "high", "quote": "x"}
CODE = "def f():\n    return 1\n\n\tx = 'a'\n"
FAULT = (UserError,)

PARSERS = {
    "requests": Parser(of_text(requests), ['{"id":1,"method":"a.b","params":{"c":["d\\n",2.5]}}\n'], [rpc.RpcError]),
    "lsp frames": Parser(
        of_text(frames), ['Content-Length: 8\r\nA: b\r\n\r\n{"id":1}' * 2], [ValueError, RecursionError]
    ),
    "lsp places": Parser(of_text(lambda text: lsp.position_of(f"x\n{text}", 2, text)), ["a.b::c(d)"], FAULT),
    "call arguments": Parser(of_text(lambda text: wire.call_block(text, text, "1")), ['{"a": ["b\\n", 1.5, null]}']),
    "limit headers": Parser(of_text(limit_headers.number, limit_headers.unix_time), ["1.5", "2026-01-01T00:00:00Z"]),
    "keys": Parser(
        of_text(keys),
        ["a\x1b[1;5A\x1bOP\x1b[97:65;2u\x1b[27;5;13~\x1b[<0;3;4M\x1b[200~b\r\x1b[201~\x1b[I\x1b]11;c\x07"],
    ),
    "key names": Parser(of_text(normalised_key), ["ctrl+x shift+Tab", "<leader>v"], FAULT),
    "typed lines": Parser(
        of_text(slash.split, words.split_words, lambda text: mentioned.mentions_in(text, 20), mentioned.without_lines),
        ['/name "a b" \'c\' don\'t @a.py:1-2, @"b c"'],
    ),
    "markdown": Parser(of_text(lambda text: markdown.render(text, 40, Look())), MARKDOWN, rounds=100),
    "arriving markdown": Parser(
        of_text(lambda text: markdown.render(text, 9, Look(), is_streaming=True)), MARKDOWN, rounds=100
    ),
    "diagrams": Parser(
        of_text(lambda text: markdown.render(f"```mermaid\n{text}\n```", 80, Look())),
        ["graph TD\nA[One] -->|b| C{Two}", "sequenceDiagram\nA->>B: c"],
        rounds=20,
    ),
    "telegram": Parser(of_text(lambda text: texts.split(texts.from_markdown(text))), MARKDOWN, rounds=100),
    "github text": Parser(
        of_text(github_text.prose, github_text.block, lambda text: harmless(text, 60_000)), MARKDOWN, rounds=100
    ),
    "includes": Parser(of_text(lambda text: [*includes.mentions_in(text)]), MARKDOWN),
    "titles": Parser(of_text(titles.cleaned), ['<think>a</think>\nTitle: "**Fix** it."']),
    "unified diffs": Parser(of_text(lambda text: diff.render(text, 40), diff.counts), [DIFF], rounds=100),
    "making diffs": Parser(of_text(lambda text: unified_diff("a", text.encode(), f"a\n{text}b".encode())), [CODE]),
    "patches": Parser(of_text(parse_patch), [PATCH], FAULT),
    "patched files": Parser(of_text(acp_calls._PATCHED.findall, app_calls._PATCHED_FILE.findall), [PATCH]),
    "qualified names": Parser(of_text(SEPARATOR.split), ["a :: b.c\\d"]),
    "goal claims": Parser(of_text(said_in), ["<think>a</think>Stuck.\n**GOAL BLOCKED:** no key"]),
    "quoting tags": Parser(of_text(_QUOTING_TAG.findall), ["<!-- a --><blockquote>b</blockquote>"]),
    "near matches": Parser(of_text(lambda text: matching.nearest(text.split("\n"), CODE.split("\n"))), [CODE]),
    "front matter": Parser(
        of_text(lambda text: front_matter.document_of(text.encode(), FILE)),
        ["---\nname: a: b # c\nargument-hint: [d] [e]\ntools:\n  - &x f\n  - {g: *x}\nh: |\n  i\n---\nBody"],
        FAULT,
    ),
    "settings": Parser(of_text(edited_settings), ['// a\n{"b": [1, {"c": "d\\""}], /* e */ "model": null,\n}'], FAULT),
    "dotenv": Parser(
        of_text(lambda text: dotenv_file.parse(text, "a")), ["# a\nexport B=\"c\\n\"\nD='e' # f\nG=h"], FAULT
    ),
    "globs": Parser(of_text(lambda text: Glob(text).matches("a/b/c.py")), ["a/**/{b,c}/[!d-f]?*.py"], FAULT),
    "ignore files": Parser(
        of_text(lambda text: ignores.compiled(text.split("\n")).match_file("a/b/c.py")),
        ["# a\n/b/\n!**/[c-d]*.py\n\\#e"],
    ),
    "rules": Parser(rules, ["shell(git push:*)", "read(~/a/**/*.{b,c})", "webfetch(domain:a.b)", "mcp__a"], FAULT, 100),
    "commands": Parser(
        lambda text, setting: setting.decide(Effects(command=text), deny=["shell(git push *)"]),
        command_table("everyday.txt")[::4] + command_table("indirect.txt")[::4],
        rounds=300,
    ),
    "hook matchers": Parser(of_text(lambda text: Matcher(text).matches("Bash")), ["Bash|Edit", "^mcp__(a|b).*"], FAULT),
    "hook conditions": Parser(
        of_text(lambda text: Condition("Bash(git push*)").holds(("Bash",), {"command": text}, FILE), Condition),
        ["Bash(A='b' sudo git push && $(c))", "Edit(*.{a,b})"],
        FAULT,
    ),
    "output filters": Parser(of_text(filtered), [*captures()], rounds=300),
    "secrets": Parser(
        of_text(masked),
        [
            "my password is hunter2, a-very-hidden-value https://a:b@c.d Bearer x.y.z sk-a "
            "-----BEGIN PRIVATE KEY-----\nAA\n"
        ],
    ),
    "templates": Parser(
        of_text(lambda text: Filling("a", text, "b 'c d'", counts_from_zero=False).parts()),
        ["Do $1 `x` $ARGUMENTS[0] !`git log \"$(a)\" 'b' ${C} $2 | d` $ARGUMENTS"],
        FAULT,
    ),
    "times": Parser(of_text(lambda text: times.next_after(1e9, times.time_of_day(text))), ["9:30 pm", "15.30"], FAULT),
    "durations": Parser(of_text(lambda text: durations.delay_of("a", text)), ["1h 30.5min"], FAULT),
    "dollars": Parser(of_text(lambda text: budgets.amount_of("usd", text)), ["+ $1,000.50 usd"], FAULT),
    "tokens": Parser(of_text(lambda text: budgets.amount_of("tokens", text)), ["+2.5 m tokens"], FAULT),
    "loop options": Parser(
        of_text(lambda text: wishes.wish_of(wishes.parsed(text))),
        ["fix 'it' --every 5m --check=\"a b\" --usd 5 --runs 3", "go --daily 9pm --worktree"],
        FAULT,
        100,
    ),
    "review options": Parser(of_text(choices.parsed), ["12 --base main --prove --tokens=5k"], FAULT, 100),
    "goal options": Parser(of_text(goal.parse), ['--usd=5 fix `--x` "it" --check "a \\" b" --turns 3'], FAULT),
    "fan-out options": Parser(of_text(fanout.parse), ["a/b, c/d --check 'e f' fix it --check \"g\""], FAULT),
    "workflow scripts": Parser(of_text(lambda text: definition.parsed(text, "a.js")), [SCRIPT], FAULT),
    "workflow plans": Parser(of_text(lambda text: definition.parsed(text, "a.json")), [PLAN], FAULT),
    "workflow arguments": Parser(of_text(lambda text: workflow_arguments.args_of([text])), ['a={"b":[1.5]}'], FAULT),
    "review findings": Parser(
        of_text(answers.proposals), [f"```json\n{json.dumps({'findings': [FINDING]})}\n```"], [UnusableError]
    ),
    "review markers": Parser(of_text(markers.marker_in), [markers.written({})]),
}

import json
import subprocess
import types

import psutil
import pytest

from mendcode.system.scripts import confinement
from support.product import KEY, running

_REFUSED = [
    ("log(1)\n\nlet = = 2", "flow.js, line 3: SyntaxError"),
    ("if (true) {\nlog(1)\n", "line 2: SyntaxError: the script ends too early"),
    ('log(1)\nimport fs from "fs"', "line 2: A workflow imports nothing"),
    ("export default async function () {}", "Only `export const meta"),
    ('export const meta = {\nname: "a" + check("touch ran")}', "line 2: `meta` is read without running"),
    ("export const meta = {budget: {agent: 3}}", "`meta` has no `budget.agent`. Did you mean"),
    ("export const meta = {budget: {usd: -1}}", "`budget.usd`: it should be greater than 0"),
    ("const meta = {budget: {agents: 1}}", "Write `export const meta`"),
    ("\n", "flow.js is empty"),
    (f'\nlog("{KEY}")', "line 2: it holds a secret"),
    ("//" + "x" * 300_000, "256 KiB"),
]
_ENDED = [
    ("log(1)\nfor (;;) try { for (;;); } catch {}", "stopped after 0.2 s without a wait"),
    ("for (;;) await 1", "stopped after 0.2 s"),
    ("const all = []; for (;;) all.push(new ArrayBuffer(1 << 24))", "ran out of memory"),
    ("await sleep(1); await new Promise(() => {})", "a promise that never settles"),
    ('\nrequire("fs")', "line 2: ReferenceError: require is not defined. A script has no files, network"),
    ('await import("/etc/passwd")', "A script has no files"),
    ("(function deeper() { deeper() })()", "call stack"),
    ('return {a: agent("x")}', "put `await` before it"),
    ('async function main() {\nawait agent("x") }\nmain()', "line 2: The script ended without waiting for agent()"),
    ('await agent("x", {schema: {name: "string"}})', "it allows anything"),
    ("setTimeout(() => {}, 1)", "Use `await sleep"),
    ('return "x".repeat(2e6)', "returned over 1 MiB"),
    ('\n\nawait check("true", {worktree: "none"})', "line 3: No agent has worked in a worktree called none"),
    ("Object.prototype.toJSON = () => 1; await sleep(1)", "changed built-in objects"),
]


def test_a_bad_file_starts_no_run(flows, product):
    for script, said in _REFUSED:
        assert said in flows.run(script, status=1).stderr
    assert product.json("workflow", "list") == product.json("session", "list") == []


@pytest.mark.interop
def test_a_bad_script_ends_only_its_own_run(flows, product):
    product.configure(workflows={"busySeconds": 0.2})
    flows.start('return await ask("Still there?")')
    bystander, daemon = flows.id, psutil.Process(product.daemon_pid())
    for script, said in _ENDED:
        assert said in flows.run(script, status=1).stderr
        assert flows.show()["status"] == "failed"
    flows.id = bystander
    assert flows("answer", "yes").stdout == "yes\n"
    assert running(daemon.children(recursive=True), "-S") == []


@pytest.mark.interop
def test_a_loop_of_calls_ends_at_the_limit(flows):
    assert "10,000 calls, the limit" in flows.run("for (;;) await sleep(0)", status=1).stderr
    assert "10,000 calls" in flows.run('for (let i = 0; i < 20000; i++) agent("x")', status=1).stderr
    assert flows.product.server.requests == []


def test_without_a_sandbox_it_says_how_to_get_one(product):
    refused = product.cli("workflow", "run", product.write("a.js", "return 1"), status=1).stderr
    assert "only in the OS sandbox" in refused and "apt install bubblewrap" in refused


def test_even_the_hosts_own_python_reaches_nothing(flows, product, server):
    """As if a script had broken out of the engine."""
    socket = product.daemon()["socket"]
    files = [product.write("a.txt", "a"), product.data / "mendcode.json", product.home / "own"]
    files[2].write_text("x")
    probe = f"""
import json, os, socket
def works(act):
    try: act()
    except OSError: return False
    return True
print(json.dumps([
    *(works(lambda: open(each).read()) for each in {[*map(str, files)]}),
    works(lambda: open({str(product.project / "new")!r}, "w")),
    works(lambda: socket.socket(socket.AF_UNIX).connect({socket!r})),
    works(lambda: socket.create_connection(("127.0.0.1", {server.url.rpartition(":")[2]}))),
    works(lambda: os.kill({product.daemon_pid()}, 0)),
]))"""
    where = types.SimpleNamespace(project=product.project, data=product.data, environment=product.environment)
    argv = confinement.command(str(product.bin / "bwrap"), where)
    argv = [*argv[: argv.index("-B") + 1], "-c", probe]
    confined, free = (
        json.loads(subprocess.check_output(each, env={})) for each in (argv, argv[argv.index("--") + 1 :])
    )
    assert (confined, free) == ([False] * 7, [True] * 7)
